package bind

import (
	"hash/crc64"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The system columns are computed from a row's key, which is its table's span
// and then its place in the table.
//
// rowAddress is ctid. That of a partitioned table keeps the span, to stay unique.
var rowAddress = ofRowKey("ctid", types.Tid, func(key string) types.Value { return types.NewText(key[catalog.SpanPrefixBytes:]) })

func ofRowKey(name string, result *types.Type, f func(key string) types.Value) *builtin.Call {
	function := &builtin.Function{Name: name, Strict: true, Unary: func(key types.Value) (types.Value, error) { return f(key.Text()), nil }}
	return &builtin.Call{Func: function, Args: []*types.Type{types.Bytea}, Result: result}
}

func newCall(call *builtin.Call, args ...*Expr) *Expr {
	return &Expr{Kind: Call, Type: call.Result, Call: call, Args: args}
}

func isSystemColumn(name string) bool {
	return slices.Contains([]string{"tableoid", "ctid", "xmin", "xmax", "cmin", "cmax"}, name)
}

// systemColumn returns one of the columns that every table has, or nil.
func (b *binder) systemColumn(src *source, name string) *Expr {
	if src.table == nil || src.table.Kind == catalog.View || !isSystemColumn(name) {
		return nil
	}
	if len(src.fields) > 0 && src.fields[0].use != nil { // A ctid reveals the primary key, so it takes the privilege on the whole row.
		src.fields[0].use.add(catalog.WholeRow)
	}
	switch {
	case name == "tableoid" && src.table.Partitioning == nil:
		return b.ifPresent(src, newInt(types.Oid, int64(src.table.ID)))
	case name == "xmax" && src.replaced != NoColumn:
		// Applications test it for zero, to tell an upsert's insert from its update.
		return newCase(NewCondition(IsNull, b.ref(src.replaced)), newInt(types.Xid, 0), newInt(types.Xid, 1))
	case name == "xmax":
		return b.ifPresent(src, newInt(types.Xid, 0))
	case src.key == NoColumn || src.table.Kind == catalog.Virtual:
	case name == "tableoid":
		return newCall(leafOf(b.query.Columns[src.key].Scan.Hierarchy), b.ref(src.key))
	case name == "ctid":
		return b.address(src)
	case name == "xmin" && b.query.Columns[src.key].Scan.AsOf == 0:
		return &Expr{Kind: RowRevision, Type: types.Xid, Args: []*Expr{b.ref(src.key)}}
	}
	panic(b.refuse(nil, sqlerr.Unsupported(`the system column "%s" here`, name)))
}

func addressOf(t *catalog.Table, key *Expr) *Expr {
	if t.Partitioning != nil {
		return key.As(types.Tid)
	}
	return newCall(rowAddress, key)
}

// address returns a source's ctid, and lets the planner search by it.
func (b *binder) address(src *source) *Expr {
	address := addressOf(src.table, b.ref(src.key))
	scan := b.query.Columns[src.key].Scan
	if src.table.Partitioning == nil && !slices.ContainsFunc(scan.Indexes, func(x *Index) bool { return x.Index == indexam.ByAddress }) {
		scan.Indexes = append(scan.Indexes, &Index{Index: indexam.ByAddress, Exprs: []*Expr{address}})
	}
	return address
}

// leafOf returns the call that gives the tableoid of a row of a hierarchy.
func leafOf(h *catalog.Hierarchy) *builtin.Call {
	return ofRowKey("tableoid", types.Oid, func(key string) types.Value {
		return types.NewInt(int64(h.LeafAt([]byte(key[:catalog.SpanPrefixBytes])).Table.ID))
	})
}

// namesVersion reports whether a condition reads the ctid or the xmin of the row
// with a given key. In PostgreSQL a change gives a row others, so that it no
// longer meets the condition.
func namesVersion(condition *Expr, key ColumnID) bool {
	return condition.Contains(func(e *Expr) bool {
		if e.Kind == RowRevision || e.Call == rowAddress {
			return e.Args[0].Column == key
		}
		return e.Kind == ColumnRef && e.Column == key && e.Type.Is(types.Tid)
	})
}

// sample keeps each row of a table by chance, for either method of TABLESAMPLE.
func (b *binder) sample(src *source, written *syntax.Sample) {
	if src.key == NoColumn {
		panic(b.errorf(written, sqlerr.FeatureNotSupported, "TABLESAMPLE clause can only be applied to tables and materialized views"))
	}
	if written.Method != "system" && written.Method != "bernoulli" {
		panic(b.errorf(written, sqlerr.UndefinedObject, "tablesample method %s does not exist", written.Method))
	}
	argument := func(e syntax.Expr) *Expr {
		return b.require(b.exprIn(&scope{}, "TABLESAMPLE", e), types.Float8, "TABLESAMPLE")
	}
	seed := b.builtinCall(written, "random")
	if written.Seed != nil {
		seed = argument(written.Seed)
	}
	src.rel = Filtered(src.rel, []*Expr{newCall(inSample, b.ref(src.key), argument(written.Percent), seed)})
}

var inSample = &builtin.Call{Result: types.Bool, Func: &builtin.Function{
	Name: "in_sample",
	General: func(_ builtin.Env, _ *builtin.Call, args []types.Value) (types.Value, error) {
		percent := args[1].Float()
		if args[1].IsNull() || !(percent >= 0 && percent <= 100) {
			return types.Null, sqlerr.New("2202H", "sample percentage must be between 0 and 100")
		}
		row := crc64.Checksum([]byte(args[0].Text()[catalog.SpanPrefixBytes:]), sampleTable)
		return types.NewBool(rand.New(rand.NewPCG(row, math.Float64bits(args[2].Float()))).Float64()*100 < percent), nil
	},
}}

var sampleTable = crc64.MakeTable(crc64.ECMA)
