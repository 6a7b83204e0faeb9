package definition

import (
	"reflect"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// This file is the stored format. Each string in it is on users' disks, and testdata/format.txt
// lists them. A new node, field or word needs a new string. Nothing is ever renamed or
// given another meaning.

// fields points at the fields of a struct, under the keys that they are stored by.
type fields map[string]any

// A shape says how one type of struct is stored.
type shape struct {
	tag    string // empty for a struct that is no node, and is stored inside its parent
	fields func(pointer any) fields
}

var (
	shapes     = map[reflect.Type]shape{}
	typesByTag = map[string]reflect.Type{}
	// words gives the stored word for each value of an enumeration.
	words = map[reflect.Type]map[uint64]string{}
)

func node[T any](tag string, list func(*T) fields) {
	shapes[reflect.TypeFor[T]()] = shape{tag, func(pointer any) fields { return list(pointer.(*T)) }}
	if tag != "" {
		typesByTag[tag] = reflect.TypeFor[T]()
	}
}

func part[T any](list func(*T) fields) { node("", list) }

func enumeration[T ~uint8](byValue map[T]string) {
	words[reflect.TypeFor[T]()] = map[uint64]string{}
	for value, word := range byValue {
		words[reflect.TypeFor[T]()][uint64(value)] = word
	}
}

func init() {
	declareOperands()
	declareOperations()
	declareCalls()
	declareQueries()
	declareFromItems()
	declareChanges()
}

func declareOperands() {
	part(func(n *syntax.Name) fields { return fields{"id": &n.ID, "schema": &n.Schema, "name": &n.Name} })
	node("type", func(n *syntax.TypeName) fields {
		return fields{"of": &n.Name, "modifiers": &n.Modifiers, "array": &n.Array}
	})
	part(func(n *syntax.ColumnKey) fields {
		return fields{"item": &n.Item, "part": &n.Part, "slot": &n.Slot, "name": &n.Name}
	})
	node("column", func(n *syntax.Column) fields { return fields{"key": &n.ColumnKey} })
	// The columns of a bare VALUES list, which have fixed names and belong to no FROM item.
	node("name", func(n *syntax.ColumnRef) fields { return fields{"path": &n.Names, "star": &n.Star} })
	node("constant", func(n *syntax.Constant) fields { return fields{"type": &n.Type, "value": &n.Value} })
	// A literal that has no type, such as an argument of concat.
	node("literal", func(n *syntax.Literal) fields { return fields{"kind": &n.Kind, "text": &n.Text} })
	enumeration(map[syntax.LiteralKind]string{
		syntax.NullLiteral: "null", syntax.BoolLiteral: "boolean", syntax.IntegerLiteral: "integer",
		syntax.NumericLiteral: "numeric", syntax.StringLiteral: "string", syntax.BitLiteral: "bits",
	})
	node("parameter", func(n *syntax.Param) fields { return fields{"number": &n.Number} })
	node("output", func(n *syntax.Output) fields { return fields{"index": &n.Index} })
	node("default", func(*syntax.Default) fields { return nil })
	node("current of", func(n *syntax.CurrentOf) fields { return fields{"cursor": &n.Cursor} })
	node("session value", func(n *syntax.SessionValue) fields { return fields{"name": &n.Name, "precision": &n.Precision} })
	node("invalid", func(n *syntax.Invalid) fields {
		return fields{"text": &n.Text, "reason": &n.Reason, "uses": &n.Uses, "slots": &n.Slots}
	})
	node("subquery", func(n *syntax.Subquery) fields { return fields{"query": &n.Query} })
	node("exists", func(n *syntax.Exists) fields { return fields{"query": &n.Query} })
	node("array", func(n *syntax.Array) fields { return fields{"elements": &n.Elements, "query": &n.Query} })
	node("row", func(n *syntax.Row) fields { return fields{"fields": &n.Fields, "type": &n.Type, "slots": &n.Slots} })
}

func declareOperations() {
	node("operator", func(n *syntax.Operator) fields {
		return fields{"symbol": &n.Name, "left": &n.Left, "right": &n.Right, "extension": &n.Extension}
	})
	node("quantified", func(n *syntax.Quantified) fields {
		return fields{"symbol": &n.Operator, "left": &n.Left, "all": &n.All, "array": &n.Array, "query": &n.Query, "extension": &n.Extension}
	})
	node("and", func(n *syntax.And) fields { return fields{"terms": &n.Terms} })
	node("or", func(n *syntax.Or) fields { return fields{"terms": &n.Terms} })
	node("not", func(n *syntax.Not) fields { return fields{"operand": &n.Expr} })
	node("is", func(n *syntax.Is) fields { return fields{"operand": &n.Expr, "test": &n.Test, "not": &n.Not} })
	enumeration(map[syntax.IsTest]string{syntax.IsNull: "null", syntax.IsTrue: "true", syntax.IsFalse: "false", syntax.IsUnknown: "unknown"})
	node("distinct", func(n *syntax.IsDistinct) fields { return fields{"left": &n.Left, "right": &n.Right, "not": &n.Not} })
	node("between", func(n *syntax.Between) fields {
		return fields{"operand": &n.Expr, "low": &n.Low, "high": &n.High, "not": &n.Not, "symmetric": &n.Symmetric}
	})
	node("in", func(n *syntax.In) fields {
		return fields{"operand": &n.Expr, "list": &n.List, "query": &n.Query, "not": &n.Not}
	})
	node("case", func(n *syntax.Case) fields { return fields{"operand": &n.Operand, "whens": &n.Whens, "else": &n.Else} })
	part(func(n *syntax.When) fields { return fields{"when": &n.Condition, "then": &n.Result} })
	node("cast", func(n *syntax.Cast) fields { return fields{"operand": &n.Expr, "to": &n.Type} })
	node("collate", func(n *syntax.Collate) fields { return fields{"operand": &n.Expr, "collation": &n.Collation} })
	node("subscript", func(n *syntax.Subscript) fields { return fields{"operand": &n.Expr, "indexes": &n.Indexes} })
	part(func(n *syntax.Index) fields { return fields{"lower": &n.Lower, "upper": &n.Upper, "slice": &n.Slice} })
	node("field", func(n *syntax.Field) fields {
		return fields{"operand": &n.Expr, "type": &n.Type, "slot": &n.Slot, "name": &n.Name}
	})
}

func declareCalls() {
	node("call", func(n *syntax.Call) fields {
		return fields{
			"function": &n.Name, "callee": &n.Callee, "arguments": &n.Args, "names": &n.ArgNames, "keywords": &n.Keywords,
			"star": &n.Star, "distinct": &n.Distinct, "variadic": &n.Variadic, "order": &n.OrderBy,
			"within group": &n.WithinGroup, "filter": &n.Filter, "over": &n.Over,
		}
	})
	part(func(n *syntax.Callee) fields {
		return fields{"declared": &n.Declared, "extension": &n.Extension, "passed": &n.Passed}
	})
	node("conditional", func(n *syntax.Conditional) fields { return fields{"name": &n.Name, "arguments": &n.Args} })
	node("grouping", func(n *syntax.Grouping) fields { return fields{"arguments": &n.Args} })
	node("json", func(n *syntax.JSONCall) fields {
		return fields{
			"name": &n.Name, "arguments": &n.Args, "passing": &n.Passing, "returning": &n.Returning, "absent on null": &n.AbsentOnNull,
			"form": &n.Form, "omit quotes": &n.OmitQuotes, "on empty": &n.OnEmpty, "on error": &n.OnError,
		}
	})
	part(func(n *syntax.JSONBehavior) fields { return fields{"words": &n.Words, "default": &n.Default} })
	node("window", func(n *syntax.Window) fields {
		return fields{"name": &n.Name, "base": &n.Base, "bare": &n.Bare, "partition": &n.PartitionBy, "order": &n.OrderBy, "frame": &n.Frame}
	})
	part(func(n *syntax.Frame) fields {
		return fields{"unit": &n.Unit, "start": &n.Start, "end": &n.End, "exclude": &n.Exclude}
	})
	enumeration(map[syntax.FrameUnit]string{syntax.FrameRange: "range", syntax.FrameRows: "rows", syntax.FrameGroups: "groups"})
	enumeration(map[syntax.Exclusion]string{
		syntax.ExcludeNothing: "no others", syntax.ExcludeCurrentRow: "current row", syntax.ExcludeGroup: "group", syntax.ExcludeTies: "ties",
	})
	part(func(n *syntax.FrameBound) fields { return fields{"kind": &n.Kind, "offset": &n.Offset} })
	enumeration(map[syntax.BoundKind]string{
		syntax.UnboundedPreceding: "unbounded preceding", syntax.Preceding: "preceding", syntax.CurrentRow: "current row",
		syntax.Following: "following", syntax.UnboundedFollowing: "unbounded following",
	})
	part(func(n *syntax.OrderItem) fields {
		return fields{"key": &n.Expr, "descending": &n.Descending, "nulls first": &n.NullsFirst}
	})
}

func declareQueries() {
	node("body", func(n *syntax.StandardBody) fields { return fields{"atomic": &n.Atomic, "steps": &n.Steps} })
	node("query", func(n *syntax.Query) fields {
		return fields{
			"with": &n.With, "body": &n.Body, "order": &n.OrderBy, "limit": &n.Limit, "offset": &n.Offset,
			"with ties": &n.WithTies, "locking": &n.Locking,
		}
	})
	node("select", func(n *syntax.Select) fields {
		return fields{
			"distinct": &n.Distinct, "distinct on": &n.DistinctOn, "targets": &n.Targets, "from": &n.From, "where": &n.Where,
			"group": &n.GroupBy, "group distinct": &n.GroupDistinct, "having": &n.Having, "windows": &n.Windows, "keys": &n.Keys,
		}
	})
	part(func(n *syntax.Target) fields { return fields{"value": &n.Expr, "name": &n.Alias} })
	node("grouping set", func(n *syntax.GroupingSet) fields { return fields{"kind": &n.Kind, "items": &n.Items} })
	enumeration(map[syntax.GroupingKind]string{syntax.EmptyGroup: "empty", syntax.Rollup: "rollup", syntax.Cube: "cube", syntax.GroupingSets: "sets"})
	node("values", func(n *syntax.Values) fields { return fields{"rows": &n.Rows} })
	node("set operation", func(n *syntax.SetOperation) fields {
		return fields{"operator": &n.Operator, "all": &n.All, "left": &n.Left, "right": &n.Right}
	})
	enumeration(map[syntax.SetOperator]string{syntax.Union: "union", syntax.Intersect: "intersect", syntax.Except: "except"})
	node("with", func(n *syntax.With) fields { return fields{"recursive": &n.Recursive, "tables": &n.Tables} })
	node("common table", func(n *syntax.CommonTable) fields {
		return fields{
			"name": &n.Name, "columns": &n.Columns, "materialized": &n.Materialized, "not materialized": &n.NotMaterialized,
			"statement": &n.Statement, "search": &n.Search, "cycle": &n.Cycle,
		}
	})
	part(func(n *syntax.Search) fields {
		return fields{"breadth first": &n.BreadthFirst, "columns": &n.Columns, "sequence": &n.Sequence}
	})
	part(func(n *syntax.Cycle) fields {
		return fields{"columns": &n.Columns, "mark": &n.Mark, "path": &n.Path, "marked": &n.Marked, "unmarked": &n.Unmarked}
	})
	part(func(n *syntax.Locking) fields {
		return fields{"strength": &n.Strength, "items": &n.Items, "wait": &n.Wait}
	})
	enumeration(map[syntax.LockStrength]string{
		syntax.ForKeyShare: "key share", syntax.ForShare: "share", syntax.ForNoKeyUpdate: "no key update", syntax.ForUpdate: "update",
	})
	enumeration(map[syntax.LockWait]string{syntax.Wait: "wait", syntax.SkipLocked: "skip locked", syntax.NoWait: "nowait"})
}

func declareFromItems() {
	part(func(n *syntax.Alias) fields {
		return fields{"number": &n.Number, "name": &n.Name, "columns": &n.Columns, "renamed": &n.Renamed}
	})
	part(func(n *syntax.ColumnAlias) fields { return fields{"column": &n.Column, "name": &n.Name} })
	node("table", func(n *syntax.Table) fields {
		return fields{"relation": &n.Name, "only": &n.Only, "alias": &n.Alias, "sample": &n.Sample}
	})
	node("sample", func(n *syntax.Sample) fields {
		return fields{"method": &n.Method, "percent": &n.Percent, "seed": &n.Seed}
	})
	node("derived table", func(n *syntax.DerivedTable) fields {
		return fields{"query": &n.Query, "lateral": &n.Lateral, "alias": &n.Alias}
	})
	node("function table", func(n *syntax.FunctionTable) fields {
		return fields{"functions": &n.Functions, "ordinality": &n.Ordinality, "alias": &n.Alias}
	})
	part(func(n *syntax.TableFunction) fields {
		return fields{"call": &n.Call, "columns": &n.Columns, "row type": &n.RowType, "names": &n.Names}
	})
	part(func(n *syntax.TypedName) fields { return fields{"name": &n.Name, "type": &n.Type} })
	node("join", func(n *syntax.Join) fields {
		return fields{
			"kind": &n.Kind, "left": &n.Left, "right": &n.Right, "on": &n.On, "using": &n.Using, "pairs": &n.Pairs,
			"using alias": &n.UsingAlias, "alias": &n.Alias,
		}
	})
	part(func(n *syntax.UsingPair) fields {
		return fields{"left": &n.Left, "right": &n.Right, "merged": &n.Merged}
	})
	enumeration(map[syntax.JoinKind]string{
		syntax.InnerJoin: "inner", syntax.LeftJoin: "left", syntax.RightJoin: "right", syntax.FullJoin: "full", syntax.CrossJoin: "cross",
	})
}

func declareChanges() {
	node("insert", func(n *syntax.Insert) fields {
		return fields{
			"with": &n.With, "table": &n.Table, "columns": &n.Columns, "overriding": &n.Overriding, "source": &n.Source,
			"on conflict": &n.OnConflict, "returning": &n.Returning,
		}
	})
	enumeration(map[syntax.Overriding]string{
		syntax.OverridingNothing: "nothing", syntax.OverridingSystemValue: "system value", syntax.OverridingUserValue: "user value",
	})
	node("on conflict", func(n *syntax.OnConflict) fields {
		return fields{"keys": &n.Keys, "key where": &n.KeyWhere, "constraint": &n.ConstraintID, "set": &n.Set, "where": &n.Where}
	})
	part(func(n *syntax.IndexKey) fields {
		return fields{"item": &n.OrderItem, "collation": &n.Collation, "operator class": &n.OperatorClass}
	})
	node("update", func(n *syntax.Update) fields {
		return fields{"with": &n.With, "table": &n.Table, "set": &n.Set, "from": &n.From, "where": &n.Where, "returning": &n.Returning}
	})
	node("delete", func(n *syntax.Delete) fields {
		return fields{"with": &n.With, "table": &n.Table, "using": &n.Using, "where": &n.Where, "returning": &n.Returning}
	})
	node("merge", func(n *syntax.Merge) fields {
		return fields{"with": &n.With, "table": &n.Table, "source": &n.Source, "on": &n.On, "whens": &n.Whens, "returning": &n.Returning}
	})
	node("merge when", func(n *syntax.MergeWhen) fields {
		return fields{
			"match": &n.Match, "condition": &n.Condition, "action": &n.Action, "set": &n.Set, "columns": &n.Columns,
			"overriding": &n.Overriding, "values": &n.Values,
		}
	})
	enumeration(map[syntax.MergeMatch]string{
		syntax.Matched: "matched", syntax.NotMatchedByTarget: "not by target", syntax.NotMatchedBySource: "not by source",
	})
	enumeration(map[syntax.MergeAction]string{
		syntax.MergeNothing: "nothing", syntax.MergeInsert: "insert", syntax.MergeUpdate: "update", syntax.MergeDelete: "delete",
	})
	part(func(n *syntax.Assignment) fields {
		return fields{"targets": &n.Targets, "multiple": &n.Multiple, "value": &n.Value}
	})
	part(func(n *syntax.ColumnTarget) fields {
		return fields{"attnum": &n.Attnum, "name": &n.Name, "path": &n.Path}
	})
	part(func(n *syntax.PathStep) fields { return fields{"type": &n.Type, "slot": &n.Slot, "index": &n.Index} })
	part(func(n *syntax.Returning) fields {
		return fields{"targets": &n.Targets, "old": &n.OldAlias, "new": &n.NewAlias}
	})
}
