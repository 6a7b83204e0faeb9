package pgcatalog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The standard's views of types, and of what uses them.
func init() {
	const (
		domainColumns = `domain_catalog name, domain_schema name, domain_name name, `
		udtColumns    = `udt_catalog name, udt_schema name, udt_name name, `
		viewColumns   = `view_catalog name, view_schema name, view_name name, `
		typeColumns   = `data_type varchar, character_maximum_length int4?, character_octet_length int4?, collation_name name,
			numeric_precision int4?, numeric_precision_radix int4?, numeric_scale int4?, datetime_precision int4?, interval_type varchar, `
	)
	standard("domains", domainColumns+typeColumns+udtColumns+`domain_default varchar`, eachDomain(func(b *builder, d *catalog.Type, name Row) {
		if base := b.typ(d.Base); base != nil {
			base = base.WithMod(d.Typmod)
			b.add(name, b.typed("udt", base), measures(base), Row{"domain_default": b.expr(d.Default, nil, false)})
		}
	}))
	standard("domain_constraints", constraintColumns+domainColumns+`is_deferrable varchar=NO, initially_deferred varchar=NO`,
		eachDomain(func(b *builder, d *catalog.Type, name Row) {
			var names []string
			for _, c := range d.Checks {
				names = append(names, c.Name)
			}
			if d.NotNull {
				names = append(names, d.NotNullName)
			}
			for _, constraint := range names {
				b.add(name, b.named("constraint", b.schemaName(d.Schema), constraint))
			}
		}))
	standard("user_defined_types", `user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name,
		user_defined_type_category varchar=STRUCTURED, is_instantiable varchar=YES, data_type varchar`,
		ofKind(catalog.Composite, func(b *builder, t *catalog.Table) { b.add(b.named("user_defined_type", t.SchemaName, t.Name)) }))
	standard("attributes", udtColumns+`attribute_name name, ordinal_position int4, attribute_default varchar, is_nullable varchar=YES, `+
		typeColumns+`attribute_udt_catalog name, attribute_udt_schema name, attribute_udt_name name`,
		ofKind(catalog.Composite, func(b *builder, t *catalog.Table) {
			for _, slot := range t.LiveSlots() {
				c := t.Columns[slot]
				b.add(b.named("udt", t.SchemaName, t.Name), b.typed("attribute_udt", c.Type), measures(c.Type),
					Row{"attribute_name": c.Name, "ordinal_position": slot + 1})
			}
		}))
	standard("element_types", `object_catalog name, object_schema name, object_name name, object_type varchar=TABLE,
		collection_type_identifier name, `+typeColumns+udtColumns+`dtd_identifier name`, eachColumn(func(b *builder, t *catalog.Table, slot int) {
		if typ := t.Columns[slot].Type; typ.IsArray() {
			number := strconv.Itoa(slot + 1)
			b.add(b.named("object", t.SchemaName, t.Name), b.typed("udt", typ.Elem), Row{"collection_type_identifier": number, "dtd_identifier": "a" + number})
		}
	}))
	standard("column_udt_usage", udtColumns+tableColumns+`column_name name`, eachColumn(func(b *builder, t *catalog.Table, slot int) {
		typ := t.Columns[slot].Type.Base()
		b.add(b.named("udt", typ.Schema, typ.Name), b.column(t, slot))
	}))
	standard("column_domain_usage", domainColumns+tableColumns+`column_name name`, eachColumn(func(b *builder, t *catalog.Table, slot int) {
		if typ := t.Columns[slot].Type; typ.Domain != nil {
			b.add(b.named("domain", typ.Schema, typ.Name), b.column(t, slot))
		}
	}))
	standard("parameters", `specific_catalog name, specific_schema name, specific_name name, ordinal_position int4, parameter_mode varchar,
		is_result varchar=NO, as_locator varchar=NO, parameter_name name, `+typeColumns+udtColumns+`dtd_identifier name, parameter_default varchar`,
		each(describeParameters))
	standard("view_table_usage", viewColumns+`table_catalog name, table_schema name, table_name name`,
		eachUse(func(b *builder, view Row, t *catalog.Table, _ []int) {
			b.add(view, b.named("table", t.SchemaName, t.Name))
		}))
	standard("view_column_usage", viewColumns+tableColumns+`column_name name`, eachUse(func(b *builder, view Row, t *catalog.Table, slots []int) {
		for _, slot := range slots {
			b.add(view, b.column(t, slot))
		}
	}))
	standard("constraint_table_usage", tableColumns+`constraint_catalog name, constraint_schema name, constraint_name name`,
		eachConstraint(func(b *builder, t *catalog.Table, k catalog.Constraint, name Row) {
			if k.ForeignKey != nil {
				t, _ = b.referredKey(k)
			}
			if t != nil && k.Kind >= syntax.PrimaryKey {
				b.add(name, b.named("table", t.SchemaName, t.Name))
			}
		}))
	define(relation{
		name: "information_schema.collations", personal: true,
		columns: `collation_catalog name, collation_schema name, collation_name name, pad_attribute varchar=NO PAD`,
		fixed: func(b *builder) {
			for _, name := range slices.Sorted(maps.Keys(catalog.Collations)) {
				b.add(b.named("collation", "", name))
			}
		},
	})
	define(relation{
		name: "information_schema.character_sets", fixed: func(b *builder) { b.add() },
		columns: `character_set_catalog name, character_set_schema name, character_set_name name=UTF8, character_repertoire name=UCS,
			form_of_use name=UTF8, default_collate_catalog name, default_collate_schema name, default_collate_name name`,
	})
	define(relation{
		name: "information_schema.information_schema_catalog_name", personal: true, columns: `catalog_name name`,
		fixed: func(b *builder) { b.add(Row{"catalog_name": b.catalog.Database.Name}) },
	})
	defineMeasures()
}

// defineMeasures defines the helpers of PostgreSQL's own views, which tools have copied from there.
func defineMeasures() {
	for function, column := range map[string]string{
		"char_max_length": "character_maximum_length", "char_octet_length": "character_octet_length",
		"numeric_precision": "numeric_precision", "numeric_precision_radix": "numeric_precision_radix",
		"numeric_scale": "numeric_scale", "datetime_precision": "datetime_precision",
	} {
		defineValue("information_schema._pg_"+function+"(oid, int4) int4", func(l *lookup, args []types.Value) any {
			if t := l.typ(idOf(args[0])); t != nil && t.Domain == nil {
				return measures(t.WithMod(int32(args[1].Int())))[column]
			}
			return nil
		})
	}
	// These take a row of pg_attribute and one of pg_type.
	for function, columns := range map[string][2]string{
		"_pg_truetypid(record, record) oid": {"atttypid", "typbasetype"}, "_pg_truetypmod(record, record) int4": {"atttypmod", "typtypmod"},
	} {
		defineValue("information_schema."+function, func(_ *lookup, args []types.Value) any {
			field := func(row types.Value, id catalog.ID, name string) types.Value {
				if t := relations[id].table; len(row.Row().Fields) == len(t.Columns) {
					return row.Row().Fields[t.Slot(name)]
				}
				return types.Null
			}
			if field(args[1], pgType, "typtype").Text() == "d" {
				return field(args[1], pgType, columns[1])
			}
			return field(args[0], pgAttribute, columns[0])
		})
	}
}

// typed returns the columns that say what type something has.
func (b *builder) typed(prefix string, t *types.Type) Row {
	row := b.named(prefix, t.Schema, t.Name)
	row["data_type"] = dataType(t)
	return row
}

func (b *builder) column(t *catalog.Table, slot int) Row {
	row := b.named("table", t.SchemaName, t.Name)
	row["column_name"] = t.Columns[slot].Name
	return row
}

func eachDomain(describe func(b *builder, d *catalog.Type, name Row)) func(*builder, catalog.Descriptor) {
	return each(func(b *builder, d *catalog.Type) {
		if d.Base != 0 {
			describe(b, d, b.named("domain", b.schemaName(d.Schema), d.Name))
		}
	})
}

func eachColumn(describe func(b *builder, t *catalog.Table, slot int)) func(*builder, catalog.Descriptor) {
	return listed(func(b *builder, t *catalog.Table) {
		for _, slot := range t.LiveSlots() {
			describe(b, t, slot)
		}
	})
}

// eachUse adapts a function of each relation that a view reads, and of the slots that it reads there.
func eachUse(describe func(b *builder, view Row, t *catalog.Table, slots []int)) func(*builder, catalog.Descriptor) {
	return listed(func(b *builder, view *catalog.Table) {
		if view.Query == nil {
			return
		}
		for _, use := range view.Uses {
			if t := b.table(use.ID); t != nil && t.ID == use.ID && (t.Kind == catalog.Ordinary || t.Kind == catalog.View) {
				describe(b, b.named("view", view.SchemaName, view.Name), t, slices.Compact(slices.Sorted(slices.Values(use.Columns))))
			}
		}
	})
}

func specificName(f *catalog.Function) string { return fmt.Sprintf("%s_%d", f.Name, f.ID) }

func describeParameters(b *builder, f *catalog.Function) {
	for i, p := range f.Params {
		if t := b.typ(p.TypeID); t != nil {
			b.add(b.named("specific", b.schemaName(f.Schema), specificName(f)), b.typed("udt", t), Row{
				"ordinal_position": i + 1, "dtd_identifier": strconv.Itoa(i + 1), "parameter_name": p.Name,
				"parameter_mode":    parameterMode(p.Mode),
				"parameter_default": b.expr(p.Default, nil, false),
			})
		}
	}
}

func parameterMode(mode syntax.ParamMode) string {
	switch {
	case !mode.IsOutput():
		return "IN"
	case !mode.IsInput():
		return "OUT"
	}
	return "INOUT"
}
