package syntax

// Walk calls visit for n and then, if that returns true, walks each of n's
// parts. It enters expressions, queries and changes of rows, and also visits
// each [*TypeName], [*CommonTable] and [*Window] in them.
func Walk(n Node, visit func(Node) bool) { walker(visit).node(n) }

type walker func(Node) bool

func (w walker) node(n Node) {
	if n == nil || !w(n) {
		return
	}
	switch n := n.(type) {
	case Expr:
		w.expr(n)
	case TableExpr:
		w.tableExpr(n)
	case *Window:
		w.exprs(n.PartitionBy...)
		w.order(n.OrderBy)
		if n.Frame != nil {
			w.exprs(n.Frame.Start.Offset, n.Frame.End.Offset)
		}
	case *CommonTable:
		w.node(n.Statement)
		if n.Cycle != nil {
			w.exprs(n.Cycle.Marked, n.Cycle.Unmarked)
		}
	case *Query:
		w.with(n.With)
		w.node(n.Body)
		w.order(n.OrderBy)
		w.exprs(n.Limit, n.Offset)
	case *Select:
		w.exprs(n.DistinctOn...)
		w.targets(n.Targets)
		walkAll(w, n.From)
		w.exprs(n.Where)
		w.exprs(n.GroupBy...)
		w.exprs(n.Having)
		walkAll(w, n.Windows)
	case *Values:
		for _, row := range n.Rows {
			w.exprs(row...)
		}
	case *SetOperation:
		w.node(n.Left)
		w.node(n.Right)
	case Statement:
		w.change(n)
	}
}

func walkAll[T Node](w walker, nodes []T) {
	for _, n := range nodes {
		w.node(n)
	}
}

func (w walker) exprs(exprs ...Expr) { walkAll(w, exprs) }

func (w walker) query(q *Query) {
	if q != nil {
		w.node(q)
	}
}

func (w walker) with(with *With) {
	if with != nil {
		walkAll(w, with.Tables)
	}
}

func (w walker) order(items []OrderItem) {
	for _, item := range items {
		w.node(item.Expr)
	}
}

func (w walker) targets(targets []Target) {
	for _, t := range targets {
		w.node(t.Expr)
	}
}

func (w walker) expr(e Expr) {
	switch e := e.(type) {
	case *Operator:
		w.exprs(e.Left, e.Right)
	case *And:
		w.exprs(e.Terms...)
	case *Or:
		w.exprs(e.Terms...)
	case *Not:
		w.node(e.Expr)
	case *Is:
		w.node(e.Expr)
	case *IsDistinct:
		w.exprs(e.Left, e.Right)
	case *Between:
		w.exprs(e.Expr, e.Low, e.High)
	case *In:
		w.node(e.Expr)
		w.exprs(e.List...)
		w.query(e.Query)
	case *Quantified:
		w.exprs(e.Left, e.Array)
		w.query(e.Query)
	case *Subquery:
		w.node(e.Query)
	case *Exists:
		w.node(e.Query)
	case *Array:
		w.exprs(e.Elements...)
		w.query(e.Query)
	case *Row:
		w.exprs(e.Fields...)
	case *Case:
		w.node(e.Operand)
		for _, when := range e.Whens {
			w.exprs(when.Condition, when.Result)
		}
		w.node(e.Else)
	case *Cast:
		w.node(e.Expr)
		w.node(e.Type)
	case *Collate:
		w.node(e.Expr)
	case *Subscript:
		w.node(e.Expr)
		for _, i := range e.Indexes {
			w.exprs(i.Lower, i.Upper)
		}
	case *Field:
		w.node(e.Expr)
	case *Call:
		w.exprs(e.Args...)
		w.order(e.OrderBy)
		w.node(e.Filter)
		if e.Over != nil {
			w.node(e.Over)
		}
	case *JSONCall:
		w.exprs(e.Args...)
		w.exprs(e.OnEmpty.Default, e.OnError.Default)
		if e.Returning != nil {
			w.node(e.Returning)
		}
	case *Conditional:
		w.exprs(e.Args...)
	case *Grouping:
		w.exprs(e.Args...)
	case *GroupingSet:
		w.exprs(e.Items...)
	}
}

func (w walker) tableExpr(t TableExpr) {
	switch t := t.(type) {
	case *Table:
		w.node(t.AsOf)
		if t.Sample != nil {
			w.exprs(t.Sample.Percent, t.Sample.Seed)
		}
	case *DerivedTable:
		w.node(t.Query)
	case *FunctionTable:
		for _, f := range t.Functions {
			w.node(f.Call)
			for _, c := range f.Columns {
				w.node(c.Type)
			}
		}
	case *Join:
		w.node(t.Left)
		w.node(t.Right)
		w.node(t.On)
	}
}

func (w walker) change(s Statement) {
	switch s := s.(type) {
	case *Insert:
		w.with(s.With)
		w.node(s.Table)
		w.columns(s.Columns)
		w.query(s.Source)
		if c := s.OnConflict; c != nil {
			for _, k := range c.Keys {
				w.node(k.Expr)
			}
			w.assignments(c.Set)
			w.exprs(c.KeyWhere, c.Where)
		}
	case *Update:
		w.with(s.With)
		w.node(s.Table)
		w.assignments(s.Set)
		walkAll(w, s.From)
		w.node(s.Where)
	case *Delete:
		w.with(s.With)
		w.node(s.Table)
		walkAll(w, s.Using)
		w.node(s.Where)
	case *Merge:
		w.with(s.With)
		w.node(s.Table)
		w.node(s.Source)
		w.node(s.On)
		for _, when := range s.Whens {
			w.node(when.Condition)
			w.assignments(when.Set)
			w.columns(when.Columns)
			w.exprs(when.Values...)
		}
	}
	if returning := ReturningOf(s); returning != nil {
		w.targets(returning.Targets)
	}
}

func (w walker) assignments(set []Assignment) {
	for _, a := range set {
		w.columns(a.Targets)
		w.node(a.Value)
	}
}

func (w walker) columns(targets []ColumnTarget) {
	for _, t := range targets {
		for _, step := range t.Path {
			w.exprs(step.Index.Lower, step.Index.Upper)
		}
	}
}
