package pgcatalog

import (
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	builtin.Define("satisfies_hash_partition(oid, int4, int4, variadic any) bool", withLookup(func(_ *lookup, args []types.Value) types.Value {
		modulus := uint64(args[1].Int())
		remainder := uint64(args[2].Int())
		return types.NewBool(modulus > 0 && types.PartitionHash(args[3:])%modulus == remainder)
	}), builtin.CalledOnNull)
	defineText("pg_get_partition_constraintdef(oid)", func(l *lookup, args []types.Value) (string, bool) {
		var terms []syntax.Expr
		for _, id := range slices.Backward(l.ancestors(idOf(args[0]))) {
			if t := l.table(id); t.ID == id && t.Partition != nil {
				switch condition := l.partitionCondition(t).(type) {
				case nil:
				case *syntax.And:
					terms = append(terms, condition.Terms...)
				default:
					terms = append(terms, condition)
				}
			}
		}
		if terms == nil {
			return "", false
		}
		return syntax.FormatExpr(allOf(terms...)), true
	})
}

// partitionCondition returns what holds for the rows of a partition, or nil if it takes any.
func (l *lookup) partitionCondition(t *catalog.Table) syntax.Expr {
	parent := l.table(t.Partition.Parent)
	if parent == nil {
		return nil
	}
	tables := []*catalog.Table{t}
	if t.Partition.Default {
		tables = l.partitionsOf(parent)
	}
	var bounds []*syntax.PartitionBound
	for _, t := range tables {
		if !t.Partition.Default {
			bound, err := syntax.ParsePartitionBound(l.boundText(t))
			l.note(err)
			if err == nil {
				bounds = append(bounds, bound)
			}
		}
	}
	if bounds == nil {
		return nil
	}
	keys := partitionKeys{lookup: l}
	for _, slot := range t.Partition.Keys {
		keys.columns = append(keys.columns, t.Columns[slot])
	}
	if p := t.Partition; p.Modulus > 0 {
		call := fmt.Sprintf("satisfies_hash_partition('%d'::oid, %d, %d, %s)", p.Parent, p.Modulus, p.Remainder, columnList(t, p.Keys))
		condition, err := syntax.ParseExpr(call)
		l.note(err)
		return condition
	}
	var condition syntax.Expr
	if parent.Partitioning.Strategy == syntax.ByList {
		condition = keys.inLists(bounds)
	} else {
		condition = keys.inRanges(bounds)
	}
	if t.Partition.Default {
		return &syntax.Not{Expr: condition}
	}
	return condition
}

type partitionKeys struct {
	*lookup
	columns []*catalog.Column
}

func (k partitionKeys) column(i int) syntax.Expr {
	return &syntax.ColumnRef{Names: []string{k.columns[i].Name}}
}

func (k partitionKeys) typed(i int, value syntax.Expr) syntax.Expr {
	if l, ok := value.(*syntax.Literal); !ok || l.Kind != syntax.StringLiteral {
		return value
	}
	name, err := syntax.ParseType(k.formatType(k.columns[i].Type.Base(), (*types.Type).Format))
	k.note(err)
	if err != nil {
		return value
	}
	return &syntax.Cast{Expr: value, Type: name}
}

func (k partitionKeys) compare(i int, operator string, value syntax.Expr) syntax.Expr {
	return &syntax.Operator{Name: operator, Left: k.column(i), Right: k.typed(i, value)}
}

func allOf(terms ...syntax.Expr) syntax.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &syntax.And{Terms: terms}
}

func anyOf(terms ...syntax.Expr) syntax.Expr {
	if len(terms) == 1 {
		return terms[0]
	}
	return &syntax.Or{Terms: terms}
}

func (k partitionKeys) inLists(bounds []*syntax.PartitionBound) syntax.Expr {
	var listed []syntax.Expr
	for _, b := range bounds {
		listed = append(listed, b.In...)
	}
	values := slices.DeleteFunc(slices.Clone(listed), func(e syntax.Expr) bool { return syntax.FormatExpr(e) == "NULL" })
	takesNull := len(values) < len(listed)
	terms := []syntax.Expr{&syntax.Is{Expr: k.column(0), Not: !takesNull}}
	if len(values) == 1 || len(values) > 1 && k.columns[0].Type.Base().IsArray() { // There is no array of arrays for ANY.
		var equalities []syntax.Expr
		for _, value := range values {
			equalities = append(equalities, k.compare(0, "=", value))
		}
		terms = append(terms, anyOf(equalities...))
	} else if len(values) > 1 {
		array := new(syntax.Array)
		for _, value := range values {
			array.Elements = append(array.Elements, k.typed(0, value))
		}
		terms = append(terms, &syntax.Quantified{Left: k.column(0), Operator: "=", Array: array})
	}
	if takesNull {
		return anyOf(terms...)
	}
	return allOf(terms...)
}

func (k partitionKeys) inRanges(bounds []*syntax.PartitionBound) syntax.Expr {
	var terms, ranges []syntax.Expr
	for i := range k.columns {
		terms = append(terms, &syntax.Is{Expr: k.column(i), Not: true})
	}
	for _, b := range bounds {
		ends := slices.Concat(k.beyond(b.From, ">", "minvalue"), k.beyond(b.To, "<", "maxvalue"))
		if len(bounds) == 1 {
			return allOf(append(terms, ends...)...)
		} else if ends != nil {
			ranges = append(ranges, allOf(ends...))
		}
	}
	return allOf(append(terms, anyOf(ranges...))...)
}

// beyond returns the condition, if any, that a key is on the inner side of one end of a range. The
// word open stands for no limit on that side.
func (k partitionKeys) beyond(end []syntax.Expr, inward, open string) []syntax.Expr {
	var arms, equal []syntax.Expr
	for i, value := range end {
		if _, unbounded := value.(*syntax.ColumnRef); unbounded {
			break
		}
		operator := inward
		if inclusive := i+1 == len(end) && inward == ">" || i+1 < len(end) && syntax.FormatExpr(end[i+1]) == open; inclusive {
			operator += "="
		}
		arms = append(arms, allOf(append(slices.Clone(equal), k.compare(i, operator, value))...))
		equal = append(equal, k.compare(i, "=", value))
	}
	if arms == nil {
		return nil
	}
	return []syntax.Expr{anyOf(arms...)}
}
