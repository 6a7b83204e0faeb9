package plan

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// ExplainOptions say what EXPLAIN shows.
type ExplainOptions struct {
	Costs, Timing, Verbose bool
	// Needed holds the columns that are read from each node that runs.
	Needed map[*Node]bind.ColumnSet
	// Actual holds what each node did, if the plan was run.
	Actual map[*Node]*Actual
}

// Actual is what a node did, over all the times that it ran.
type Actual struct {
	Loops, Rows  int64
	Elapsed      time.Duration
	SpilledBytes int64
}

type explainer struct {
	*Plan
	ExplainOptions
	env types.Env
	// computed holds the expression behind each computed column.
	computed map[bind.ColumnID]*bind.Expr
	subplans []*bind.Subquery // numbered from 1, in order of mention
	qualify  bool
}

// Explain describes the plan, in the manner of PostgreSQL.
func (p *Plan) Explain(env types.Env, options ExplainOptions) *Explanation {
	x := &explainer{Plan: p, ExplainOptions: options, env: env, computed: map[bind.ColumnID]*bind.Expr{}}
	var relations []string
	for _, c := range p.Query.Columns {
		if c.Relation != "" && !slices.Contains(relations, c.Relation) {
			relations = append(relations, c.Relation)
		}
	}
	x.qualify = len(relations) > 1 || options.Verbose
	for n := range options.Needed {
		if project, ok := n.Op.(*bind.Project); ok {
			for _, d := range project.Definitions {
				x.computed[d.Column] = d.Expr
			}
		}
	}
	return &Explanation{root: x.node(p.Root, "")}
}

// node describes a node. Filters and projections are shown as details of the node below them.
func (x *explainer) node(top *Node, subplan string) *step {
	mentioned := len(x.subplans)
	n := top
	var attached []string
	var spilledBytes int64
	for described := true; described; {
		if actual := x.Actual[n]; actual != nil {
			spilledBytes += actual.SpilledBytes
		}
		switch op := n.Op.(type) {
		case *bind.Filter:
			attached = append(attached, x.removed(n)...)
			attached = append(attached, x.conditions("Filter", op.Conditions)...)
		case *OneTimeFilter:
			attached = append(attached, x.conditions("One-Time Filter", op.Conditions)...)
		case *bind.Project:
			attached = append(attached, x.projection(n, op)...)
		default:
			described = false
			continue
		}
		n = n.Inputs[0]
	}
	slices.Reverse(attached)
	title, details := x.describe(n)
	if spilledBytes > 0 {
		details = append(details, fmt.Sprintf("Spilled to Disk: %d kB", spilledBytes>>10))
	}
	s := &step{subplan: subplan, title: title, figures: x.figures(top), facts: x.facts(title, top, n), details: append(details, attached...)}
	for i, q := range x.subplans[mentioned:] {
		s.children = append(s.children, x.node(x.Subplans[q], x.subplanName(mentioned+i)))
	}
	if with, ok := n.Op.(*bind.With); ok {
		for _, t := range with.Tables {
			s.children = append(s.children, x.node(x.Common[t], "CTE "+t.Name))
		}
	}
	for _, input := range x.shownInputs(n) {
		s.children = append(s.children, x.node(input, ""))
	}
	return s
}

// facts gives what the title and the figures of a node say, one by one.
func (x *explainer) facts(title string, top, n *Node) []Property {
	title, _, _ = strings.Cut(title, " using ")
	title, _, _ = strings.Cut(title, " on ")
	facts := []Property{{"Node Type", strings.TrimSuffix(title, " Backward")}}
	if scan, ok := n.Op.(*Scan); ok {
		if scan.Index != nil {
			facts = append(facts, Property{"Index Name", scan.Index.Name})
		}
		facts = append(facts, Property{"Relation Name", scan.Table.Name}, Property{"Alias", scan.Alias})
	}
	if x.Costs {
		facts = append(facts, Property{"Startup Cost", min(top.Startup, top.Cost)}, Property{"Total Cost", top.Cost}, Property{"Plan Rows", math.Round(top.Rows)})
	}
	if x.Actual != nil {
		actual := cmp.Or(x.Actual[top], &Actual{})
		loops := float64(max(actual.Loops, 1))
		if x.Timing {
			facts = append(facts, Property{"Actual Total Time", actual.Elapsed.Seconds() * 1000 / loops})
		}
		facts = append(facts, Property{"Actual Rows", float64(actual.Rows) / loops}, Property{"Actual Loops", actual.Loops})
	}
	return facts
}

func (x *explainer) figures(n *Node) string {
	var s string
	if x.Costs {
		s = fmt.Sprintf("  (cost=%.2f..%.2f rows=%.0f)", min(n.Startup, n.Cost), n.Cost, n.Rows)
	}
	actual := x.Actual[n]
	switch {
	case x.Actual == nil:
		return s
	case actual == nil || actual.Loops == 0:
		return s + " (never executed)"
	}
	s += " (actual "
	loops := float64(actual.Loops)
	if x.Timing {
		s += fmt.Sprintf("time=%.3f ms ", actual.Elapsed.Seconds()*1000/loops)
	}
	return s + fmt.Sprintf("rows=%.2f loops=%d)", float64(actual.Rows)/loops, actual.Loops)
}

func (x *explainer) removed(filter *Node) []string {
	out, in := x.Actual[filter], x.Actual[filter.Inputs[0]]
	if out == nil || in == nil || in.Rows == out.Rows {
		return nil
	}
	return []string{fmt.Sprintf("Rows Removed by Filter: %d", (in.Rows-out.Rows)/out.Loops)}
}

// projection shows the computed columns that have a plan of their own, or all if verbose.
func (x *explainer) projection(n *Node, op *bind.Project) []string {
	var shown []*bind.Expr
	for _, d := range op.Definitions {
		if x.Needed[n].Has(d.Column) && (x.Verbose || d.Expr.HasSubquery()) {
			shown = append(shown, d.Expr)
		}
	}
	return labelled("Compute", x.list(shown))
}

func labelled(label, text string) []string {
	if text == "" {
		return nil
	}
	return []string{label + ": " + text}
}

func (x *explainer) conditions(label string, conditions []*bind.Expr) []string {
	if len(conditions) == 0 {
		return nil
	}
	return labelled(label, x.expr(bind.NewCondition(bind.And, conditions...)))
}

func (x *explainer) describe(n *Node) (title string, details []string) {
	switch op := n.Op.(type) {
	case *Scan:
		return x.scanTitle(n, op), x.conditions("Index Cond", op.Conditions)
	case *Append:
		return x.describeAppend(n, op)
	case *IndexUnion:
		return "Index Union", nil
	case *NestedLoop:
		title = "Nested Loop"
		if op.Kind != bind.InnerJoin {
			title += joinName(op.Kind, false) + " Join"
		}
		return title, x.conditions("Join Filter", op.Conditions)
	case *HashJoin:
		var keys []string
		for i, key := range op.ProbeKeys {
			keys = append(keys, "("+x.expr(key)+" = "+x.expr(op.BuildKeys[i])+")")
		}
		return "Hash" + joinName(op.Kind, op.Flipped) + " Join",
			append(labelled("Hash Cond", strings.Join(keys, " AND ")), x.conditions("Join Filter", op.Conditions)...)
	case *Materialize:
		return "Materialize", nil
	case *SortedAggregate:
		return "GroupAggregate", x.groupKeys(op.Aggregate)
	case *bind.Aggregate:
		if len(op.GroupBy) == 0 {
			return "Aggregate", x.groupKeys(op)
		}
		return "HashAggregate", x.groupKeys(op)
	case *TopSort:
		return "Top-N Sort", labelled("Sort Key", x.sortKeys(op.Keys))
	case *bind.Sort:
		return "Sort", labelled("Sort Key", x.sortKeys(op.Keys))
	case *bind.Window:
		return "WindowAgg", append(labelled("Partition Key", x.sortKeys(op.PartitionBy)), labelled("Order Key", x.sortKeys(op.OrderBy))...)
	case *bind.Values:
		if len(op.Columns) == 0 {
			return "Result", nil
		}
		return "Values Scan", nil
	case *bind.ProjectSet:
		var calls []*bind.Expr
		for _, call := range op.Calls {
			calls = append(calls, call.Expr)
		}
		return "Function Scan", labelled("Function Call", x.list(calls))
	case *bind.CommonScan:
		if op.Table.Rel == nil {
			return "WorkTable Scan on " + op.Table.Name, nil
		}
		return "CTE Scan on " + op.Table.Name, nil
	case *bind.Recursive:
		return "Recursive Union", nil
	case *bind.Lock:
		return "LockRows", nil
	case *bind.Modify:
		return x.describeModify(op)
	}
	return strings.TrimPrefix(fmt.Sprintf("%T", n.Op), "*bind."), nil // Append, Limit, Unique, With
}

func (x *explainer) describeAppend(n *Node, op *Append) (title string, details []string) {
	title = "Append"
	if len(op.Leaves) == 0 {
		return "Result", labelled("One-Time Filter", "false")
	}
	if op.MergeKeys != nil {
		title = "Merge Append"
		details = labelled("Sort Key", x.sortKeys(op.MergeKeys))
	}
	if removed := len(n.Inputs) - len(x.shownInputs(n)); removed > 0 {
		details = append(details, fmt.Sprintf("Subplans Removed: %d", removed))
	}
	return title, details
}

// shownInputs leaves out the partitions that the statement's parameters rule out.
func (x *explainer) shownInputs(n *Node) []*Node {
	op, isAppend := n.Op.(*Append)
	if !isAppend {
		return n.Inputs
	}
	var shown []*Node
	for i, input := range n.Inputs {
		ran := x.Actual[input] != nil && x.Actual[input].Loops > 0
		if op.Leaves[i].Expected || ran {
			shown = append(shown, input)
		}
	}
	return shown
}

func joinName(kind bind.JoinKind, flipped bool) string {
	if flipped {
		return [...]string{"", " Right", " Full", " Right Semi", " Right Anti"}[kind]
	}
	return [...]string{"", " Left", " Full", " Semi", " Anti"}[kind]
}

func (x *explainer) scanTitle(n *Node, op *Scan) string {
	on := " on " + syntax.QuoteIdent(op.Table.Name)
	if op.Alias != op.Table.Name {
		on += " " + syntax.QuoteIdent(op.Alias)
	}
	if op.AsOf != 0 {
		on += fmt.Sprintf(" as of revision %d", op.AsOf)
	}
	if op.Index == nil {
		return "Seq Scan" + on
	}
	method := op.Method.Capabilities()
	title := method.ScanName
	if !method.Named {
		return title + on
	}
	if op.IndexOnly(op.Row.Slots(x.Needed[n])) {
		title = "Index Only Scan"
	}
	if op.Reverse {
		title += " Backward"
	}
	return title + " using " + syntax.QuoteIdent(op.Index.Name) + on
}

func (x *explainer) describeModify(op *bind.Modify) (title string, details []string) {
	title = string(op.Command[:1]) + strings.ToLower(string(op.Command[1:])) + " on " + syntax.QuoteIdent(op.Table.Name)
	var computed []*bind.Expr
	for _, action := range op.Actions {
		for _, d := range action.Set {
			if x.Verbose || d.Expr.HasSubquery() {
				computed = append(computed, d.Expr)
			}
		}
	}
	details = labelled("Compute", x.list(computed))
	if op.Conflict == nil {
		return title, details
	}
	resolution := "NOTHING"
	if op.Conflict.Action.Do == syntax.MergeUpdate {
		resolution = "UPDATE"
	}
	var arbiters []string
	for _, index := range op.Conflict.Arbiters {
		arbiters = append(arbiters, syntax.QuoteIdent(index.Name))
	}
	return title, slices.Concat(details, labelled("Conflict Resolution", resolution), labelled("Conflict Arbiter Indexes", strings.Join(arbiters, ", ")))
}

func (x *explainer) groupKeys(op *bind.Aggregate) []string {
	names := func(columns []bind.ColumnID) string {
		texts := make([]string, len(columns))
		for i, c := range columns {
			texts[i] = x.column(c)
		}
		return strings.Join(texts, ", ")
	}
	if op.Sets == nil {
		return labelled("Group Key", names(op.GroupBy))
	}
	var details []string
	for _, set := range op.Sets {
		details = append(details, "Group Key: ("+names(set.List())+")")
	}
	return details
}

func (x *explainer) sortKeys(keys []bind.SortKey) string {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = x.expr(key.Expr)
		if key.Order.Desc {
			texts[i] += " DESC"
		}
		if key.Order.NullsFirst != key.Order.Desc {
			texts[i] += map[bool]string{true: " NULLS FIRST", false: " NULLS LAST"}[key.Order.NullsFirst]
		}
	}
	return strings.Join(texts, ", ")
}
