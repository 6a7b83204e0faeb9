package bind

import (
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/definition"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// This file binds the nodes that only a stored definition has.

// identify gives a source and its fields the keys by which a resolved tree refers to them. The
// items of an ordinary statement have no numbers, and need no keys.
func (src *source) identify(item int) *source {
	if item == 0 {
		return src
	}
	src.row = wholeRowKey(item, 0)
	for i := range src.fields {
		f := &src.fields[i]
		switch {
		case src.table == nil:
			f.key = syntax.ColumnKey{Item: item, Slot: i}
		case src.table.Kind == catalog.Virtual:
			f.key = syntax.ColumnKey{Item: item, Name: f.name}
		default:
			f.key = syntax.ColumnKey{Item: item, Slot: f.attnum - 1}
		}
	}
	return src
}

// asVersion marks a source as another version of its item's row, such as OLD.
func (src *source) asVersion(part int) *source {
	src.row.Part = part
	for i := range src.fields {
		src.fields[i].key.Part = part
	}
	return src
}

func wholeRowKey(item, part int) syntax.ColumnKey {
	return syntax.ColumnKey{Item: item, Part: part, Slot: syntax.WholeRow}
}

// isResolved reports whether a source is part of a resolved tree, where its name means nothing.
func (b *binder) isResolved(src *source) bool { return src.row.Item != 0 && b.record == nil }

// ownRow returns the source for the table that a check, an index or a trigger belongs to.
func (b *binder) ownRow(t *catalog.Table, name string, row Row) *source {
	return b.tableSource(t, name, row).identify(syntax.OwnRow)
}

func indexOfKey(fields []field, key syntax.ColumnKey) int {
	return slices.IndexFunc(fields, func(f field) bool { return f.key == key })
}

func (s *scope) fieldByKey(key syntax.ColumnKey) (field, bool) {
	for ; s != nil; s = s.parent {
		for _, src := range s.sources {
			if i := indexOfKey(src.fields, key); i >= 0 {
				return src.fields[i], true
			}
		}
	}
	return field{}, false
}

func (b *binder) resolvedColumn(s *scope, key syntax.ColumnKey) *Expr {
	if f, ok := s.fieldByKey(key); ok {
		return b.read(f)
	}
	for ; s != nil; s = s.parent {
		for _, src := range s.sources {
			if src.row == key {
				return b.wholeRow(src)
			}
			if src.row == wholeRowKey(key.Item, key.Part) && isSystemColumn(key.Name) {
				return b.systemColumn(src, key.Name)
			}
		}
	}
	panic(b.missingColumn())
}

func (b *binder) missingColumn() sqlerr.Refusal {
	return b.errorf(nil, sqlerr.DataCorrupted, "a stored definition refers to a column that does not exist")
}

func (b *binder) names() definition.Names { return b.env.Catalog.Names.DefinitionNames() }

func (b *binder) constant(e *syntax.Constant) *Expr {
	t := b.names().Type(e.Type)
	return NewConst(t, sqlerr.Must(definition.ValueOf(e, t, b.names().Slots)))
}

// rowFields returns the expressions of a row constructor, for the fields that its type has now.
func (b *binder) rowFields(e *syntax.Row) []syntax.Expr {
	if e.Type == 0 {
		return e.Fields
	}
	return definition.FieldsNow(e, b.names().Type(e.Type), b.names().Slots)
}

func (b *binder) fieldName(e *syntax.Field) string {
	if e.Type == 0 {
		return e.Name
	}
	return definition.FieldName(b.names(), e.Type, e.Slot)
}

// withTargetNames returns a change of rows in which the columns that it assigns to have today's
// names. Within one table, those tell columns apart as well as their slots do.
func withTargetNames[S syntax.Statement](b *binder, stmt S, table *syntax.Table) S {
	if table.ID == 0 {
		return stmt
	}
	stmt = syntax.Clone(stmt)
	definition.NameTargets(b.names(), stmt)
	return stmt
}

func (b *binder) invalid(e *syntax.Invalid) sqlerr.Refusal {
	if e.Reason == "" {
		return b.refuse(nil, sqlerr.Unsupported("using a definition as it was before the upgrade of the stored format").
			WithDetail("The definition is: %s", e.Text).WithHint("Read the tables themselves, or choose a later time."))
	}
	return b.refuse(nil, sqlerr.New(sqlerr.InvalidObjectDefinition, "a definition from an earlier release has no meaning: %s", e.Reason).
		WithDetail("The definition is: %s", e.Text).WithHint("Drop it, and create it again."))
}

// identifyResults is identify for the columns of one function in FROM. rowType is set if they are its fields.
func (b *binder) identifyResults(fields []field, f syntax.TableFunction, rowType *types.Type, key syntax.ColumnKey) {
	if key.Item == 0 {
		return
	}
	var slots []int
	if rowType != nil {
		slots = b.names().Slots(rowType)
	}
	for i := range fields {
		key.Slot = i
		if rowType != nil {
			key.Slot = slots[i]
		}
		fields[i].key = key
		if i < len(f.Names) {
			fields[i].name = f.Names[i]
		}
	}
}
