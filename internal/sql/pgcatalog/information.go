package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The standard's views, with the columns that say something in PostgreSQL.
func init() {
	standard("schemata", `catalog_name name, schema_name name, schema_owner name, default_character_set_catalog name,
		default_character_set_schema name, default_character_set_name name, sql_path varchar`, each(func(b *builder, s *catalog.Schema) {
		b.add(Row{"catalog_name": b.catalog.Database.Name, "schema_name": s.Name, "schema_owner": s.Owner})
	}))
	standard("tables", tableColumns+`table_type varchar, self_referencing_column_name name, reference_generation varchar,
		user_defined_type_catalog name, user_defined_type_schema name, user_defined_type_name name,
		is_insertable_into varchar, is_typed varchar=NO, commit_action varchar`,
		listed(func(b *builder, t *catalog.Table) {
			view := relkind(t) == catalog.View
			b.add(b.named("table", t.SchemaName, t.Name), Row{
				"table_type":         tableType(view, t),
				"is_insertable_into": yesNo(takesCommand(b.session, t, bind.Insert, false)),
			})
		}))
	standard("views", tableColumns+`view_definition varchar, check_option varchar=NONE, is_updatable varchar,
		is_insertable_into varchar, is_trigger_updatable varchar, is_trigger_deletable varchar, is_trigger_insertable_into varchar`, ofKind(catalog.View, func(b *builder, t *catalog.Table) {
		b.add(b.named("table", t.SchemaName, t.Name), Row{"view_definition": b.viewDefinition(t, false),
			"is_updatable": yesNo(takesCommand(b.session, t, bind.Update, false)), "is_insertable_into": yesNo(takesCommand(b.session, t, bind.Insert, false)),
			"is_trigger_updatable": yesNo(bind.HasInsteadTrigger(t, bind.Update)), "is_trigger_deletable": yesNo(bind.HasInsteadTrigger(t, bind.Delete)),
			"is_trigger_insertable_into": yesNo(bind.HasInsteadTrigger(t, bind.Insert)),
			"check_option":               strings.ToUpper(cmp.Or(t.CheckOption(), "none"))})
	}))
	standard("columns", tableColumns+`column_name name, ordinal_position int4, column_default varchar, is_nullable varchar,
		data_type varchar, character_maximum_length int4?, character_octet_length int4?, numeric_precision int4?,
		numeric_precision_radix int4?, numeric_scale int4?, datetime_precision int4?, interval_type varchar,
		interval_precision int4?, character_set_catalog name, character_set_schema name, character_set_name name,
		collation_catalog name, collation_schema name, collation_name name, domain_catalog name, domain_schema name,
		domain_name name, udt_catalog name, udt_schema name, udt_name name, scope_catalog name, scope_schema name,
		scope_name name, maximum_cardinality int4?, dtd_identifier name, is_self_referencing varchar=NO, is_identity varchar,
		identity_generation varchar, identity_start varchar, identity_increment varchar, identity_maximum varchar,
		identity_minimum varchar, identity_cycle varchar=NO, is_generated varchar, generation_expression varchar,
		is_updatable varchar`, listed(describeColumns))
	standard("sequences", `sequence_catalog name, sequence_schema name, sequence_name name, data_type varchar,
		numeric_precision int4, numeric_precision_radix int4, numeric_scale int4, start_value varchar, minimum_value varchar,
		maximum_value varchar, increment varchar, cycle_option varchar`, ofKind(catalog.SequenceKind, describeSequence))
	standard("routines", `specific_catalog name, specific_schema name, specific_name name, routine_catalog name,
		routine_schema name, routine_name name, routine_type varchar, data_type varchar, type_udt_catalog name,
		type_udt_schema name, type_udt_name name, routine_body varchar, routine_definition varchar, external_name varchar,
		external_language varchar, parameter_style varchar=GENERAL, is_deterministic varchar, sql_data_access varchar=MODIFIES,
		is_null_call varchar, security_type varchar, created timestamptz, last_altered timestamptz`, each(describeRoutine))
	standard("triggers", `trigger_catalog name, trigger_schema name, trigger_name name, event_manipulation varchar,
		event_object_catalog name, event_object_schema name, event_object_table name, action_order int4,
		action_condition varchar, action_statement varchar, action_orientation varchar, action_timing varchar,
		action_reference_old_table name, action_reference_new_table name, action_reference_old_row name,
		action_reference_new_row name, created timestamptz`, each(describeStandardTriggers))
	defineStandardConstraints()
}

func tableType(view bool, t *catalog.Table) string {
	if view {
		return "VIEW"
	}
	if t.Temporary {
		return "LOCAL TEMPORARY"
	}
	return "BASE TABLE"
}

const (
	tableColumns      = `table_catalog name, table_schema name, table_name name, `
	constraintColumns = `constraint_catalog name, constraint_schema name, constraint_name name, `
)

// standard defines a view of the objects that the current user has any right on.
func standard(name, columns string, describe func(*builder, catalog.Descriptor)) {
	r := relation{name: "information_schema." + name, columns: columns, personal: true, namesParents: strings.HasPrefix(name, "constraint_")}
	r.describe = func(b *builder, d catalog.Descriptor) {
		if b.catalog.Access.AllowsAny(d) {
			describe(b, d)
		}
	}
	// The rows of a domain or of a view may name what is not their own.
	if !strings.HasPrefix(name, "domain_") && !strings.HasPrefix(name, "view_") {
		r.byName = slices.DeleteFunc([]string{"table_name", "constraint_name"}, func(column string) bool { return !strings.Contains(columns, " "+column+" ") })
	}
	define(r)
}

// listed adapts a function of the tables and views that the standard lists.
func listed(describe func(*builder, *catalog.Table)) func(*builder, catalog.Descriptor) {
	return each(func(b *builder, t *catalog.Table) {
		if kind := relkind(t); (kind == catalog.Ordinary || kind == catalog.View) && (!t.Temporary || t.Schema == b.catalog.Names.TempSchema) {
			describe(b, t)
		}
	})
}

// named returns the three columns that name an object.
func (b *builder) named(prefix, schema, name string) Row {
	return Row{prefix + "_catalog": b.catalog.Database.Name, prefix + "_schema": cmp.Or(schema, syntax.SystemSchema), prefix + "_name": name}
}

func yesNo(condition bool) string {
	if condition {
		return "YES"
	}
	return "NO"
}
func decimal(n int64) string { return strconv.FormatInt(n, 10) }

func dataType(t *types.Type) string {
	if t.IsArray() {
		return "ARRAY"
	}
	if t.Schema != "" {
		return "USER-DEFINED"
	}
	return t.String()
}

// measures returns the columns that give a type's length or precision.
func measures(t *types.Type) Row {
	const header = 4 // by which a modifier exceeds a length
	switch mod := t.Mod; {
	case t.Category == types.CategoryString && mod != types.NoMod:
		return Row{"character_maximum_length": mod - header, "character_octet_length": (mod - header) * utf8.UTFMax}
	case t.Category == types.CategoryString && !t.Is(types.Name):
		return Row{"character_octet_length": 1 << 30}
	case t.Category == types.CategoryBits && mod != types.NoMod:
		return Row{"character_maximum_length": mod}
	case t.Is(types.Int2), t.Is(types.Int4), t.Is(types.Int8):
		return Row{"numeric_precision": 8 * t.Len, "numeric_precision_radix": 2, "numeric_scale": 0}
	case t.Is(types.Float4), t.Is(types.Float8):
		precision := 53
		if t.Len == 4 {
			precision = 24
		}
		return Row{"numeric_precision": precision, "numeric_precision_radix": 2}
	case t.Is(types.Numeric) && mod != types.NoMod:
		return Row{"numeric_precision": (mod - header) >> 16, "numeric_precision_radix": 10, "numeric_scale": (mod - header) & 0xffff}
	case t.Is(types.Numeric):
		return Row{"numeric_precision_radix": 10}
	case t.Is(types.Date):
		return Row{"datetime_precision": 0}
	case t.Category == types.CategoryDateTime, t.Is(types.Interval):
		return Row{"datetime_precision": min(mod&0xffff, 6)}
	}
	return nil
}

func describeColumns(b *builder, t *catalog.Table) {
	updatable, _ := writableSlots(b.session, t, bind.Update, false)
	for _, slot := range t.LiveSlots() {
		if !b.catalog.Access.HasRightsOf(b.catalog.Access.User, t.Owner) && !slices.ContainsFunc(catalog.ColumnClass.Privileges(), func(privilege string) bool {
			return b.catalog.Access.AllowsColumns(b.catalog.Access.User, t, privilege, []int{slot})
		}) {
			continue
		}
		c, typ := t.Columns[slot], t.Columns[slot].Type
		generated := "NEVER"
		if c.Generated != nil {
			generated = "ALWAYS"
		}
		row := Row{
			"column_name": c.Name, "ordinal_position": slot + 1, "dtd_identifier": strconv.Itoa(slot + 1),
			"is_nullable": yesNo(!c.NotNull && (typ.Domain == nil || !typ.Domain.NotNull)), "is_updatable": yesNo(slices.Contains(updatable, slot)),
			"is_identity": yesNo(c.Identity != catalog.NoIdentity), "is_generated": generated,
		}
		if e := shownDefault(c); e != nil {
			field := "column_default"
			if c.Generated != nil {
				field = "generation_expression"
			}
			row[field] = b.expr(e, t, false)
		}
		if c.Collation != "" {
			maps.Copy(row, b.named("collation", "", c.Collation))
		}
		if typ.Domain != nil {
			maps.Copy(row, b.named("domain", typ.Schema, typ.Name))
			typ = typ.Domain.Base
		}
		b.add(b.named("table", t.SchemaName, t.Name), row, b.typed("udt", typ), measures(typ), b.identity(c))
	}
}

func (b *builder) identity(c *catalog.Column) Row {
	if c.Identity == catalog.NoIdentity {
		return nil
	}
	t := b.table(c.IdentitySequence())
	if t == nil {
		return nil
	}
	s := t.Sequence
	generation := "BY DEFAULT"
	if c.Identity == catalog.IdentityAlways {
		generation = "ALWAYS"
	}
	return Row{
		"identity_generation": generation,
		"identity_start":      decimal(s.Start), "identity_increment": decimal(s.Counter.Increment),
		"identity_maximum": decimal(s.Counter.Max), "identity_minimum": decimal(s.Counter.Min), "identity_cycle": yesNo(s.Counter.Cycle),
	}
}

func describeSequence(b *builder, t *catalog.Table) {
	s := t.Sequence
	typ := types.ByOID(types.OID(t.Sequence.TypeID))
	if owner := b.table(s.OwnerTable); owner == nil || !owner.IsIdentitySequence(t) {
		b.add(b.named("sequence", t.SchemaName, t.Name), measures(typ), Row{
			"data_type": typ.String(), "start_value": decimal(s.Start), "minimum_value": decimal(s.Counter.Min),
			"maximum_value": decimal(s.Counter.Max), "increment": decimal(s.Counter.Increment), "cycle_option": yesNo(s.Counter.Cycle),
		})
	}
}

func describeRoutine(b *builder, f *catalog.Function) {
	nullCall := yesNo(f.Strict)
	if f.Procedure {
		nullCall = ""
	}
	schema := b.schemaName(f.Schema)
	row := Row{
		"routine_type": routineType(f), "routine_body": routineBody(f),
		"routine_definition": f.Body, "external_language": strings.ToUpper(f.Language),
		"is_deterministic": yesNo(f.Volatility == "immutable"), "is_null_call": nullCall,
		"security_type": securityType(f),
	}
	if result := b.typ(f.Returns); result != nil && !f.Procedure {
		maps.Copy(row, b.typed("type_udt", result))
	}
	b.add(b.named("specific", schema, specificName(f)), b.named("routine", schema, f.Name), row)
}

func routineType(f *catalog.Function) string {
	if f.Procedure {
		return "PROCEDURE"
	}
	return "FUNCTION"
}

func routineBody(f *catalog.Function) string {
	if f.Language == "sql" {
		return "SQL"
	}
	return "EXTERNAL"
}

func securityType(f *catalog.Function) string {
	if f.SecurityDefiner {
		return "DEFINER"
	}
	return "INVOKER"
}

func describeStandardTriggers(b *builder, t *catalog.Table) {
	order := map[string]int{}
	for _, g := range t.Triggers {
		for _, event := range eventsOf(g) {
			moment := fmt.Sprint(event, g.Timing, g.EachRow)
			order[moment]++
			orientation := "STATEMENT"
			if g.EachRow {
				orientation = "ROW"
			}
			b.add(b.named("trigger", t.SchemaName, g.Name), Row{
				"action_order": order[moment], "action_condition": b.expr(g.When, t, false),
				"action_reference_old_table": g.OldTable, "action_reference_new_table": g.NewTable,
				"event_manipulation": event.String(), "event_object_catalog": b.catalog.Database.Name,
				"event_object_schema": t.SchemaName, "event_object_table": t.Name, "action_statement": b.triggerAction(g),
				"action_orientation": orientation,
				"action_timing":      g.Timing.String(),
			})
		}
	}
}

func eachConstraint(describe func(b *builder, t *catalog.Table, k catalog.Constraint, name Row)) func(*builder, catalog.Descriptor) {
	return listed(func(b *builder, t *catalog.Table) {
		for _, k := range t.Constraints() {
			if k.Kind != syntax.Exclude && k.Kind != syntax.ConstraintTrigger { // which the standard lacks
				describe(b, t, k, b.named("constraint", t.SchemaName, k.Name))
			}
		}
	})
}

func defineStandardConstraints() {
	standard("table_constraints", constraintColumns+tableColumns+`constraint_type varchar, is_deferrable varchar,
		initially_deferred varchar, enforced varchar=YES, nulls_distinct varchar`,
		eachConstraint(func(b *builder, t *catalog.Table, k catalog.Constraint, name Row) {
			nullsDistinct := ""
			if k.Kind == syntax.Unique {
				nullsDistinct = yesNo(k.Index == nil || !k.Index.NullsNotDistinct)
			}
			b.add(name, b.named("table", t.SchemaName, t.Name), Row{
				"constraint_type": []string{"CHECK", "CHECK", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY"}[k.Kind],
				"is_deferrable":   yesNo(k.Deferrable), "initially_deferred": yesNo(k.InitiallyDeferred),
				"nulls_distinct": nullsDistinct,
			})
		}))
	standard("check_constraints", constraintColumns+`check_clause varchar`,
		eachConstraint(func(b *builder, t *catalog.Table, k catalog.Constraint, name Row) {
			if k.Check != nil {
				b.add(name, Row{"check_clause": b.expr(k.Check.Expr, t, false)})
			} else if k.Kind == syntax.NotNull {
				b.add(name, Row{"check_clause": columnList(t, k.Columns) + " IS NOT NULL"})
			}
		}))
	standard("key_column_usage", constraintColumns+tableColumns+`column_name name, ordinal_position int4,
		position_in_unique_constraint int4?`, eachConstraint(describeKeyColumns))
	standard("constraint_column_usage", tableColumns+`column_name name, constraint_catalog name, constraint_schema name,
		constraint_name name`, eachConstraint(func(b *builder, t *catalog.Table, k catalog.Constraint, name Row) {
		if fk := k.ForeignKey; fk != nil {
			t = b.table(fk.Parent)
			k.Columns = fk.ParentColumns
		}
		for i := 0; t != nil && i < len(k.Columns); i++ {
			b.add(name, b.named("table", t.SchemaName, t.Name), Row{"column_name": t.Columns[k.Columns[i]].Name})
		}
	}))
	standard("referential_constraints", constraintColumns+`unique_constraint_catalog name, unique_constraint_schema name,
		unique_constraint_name name, match_option varchar, update_rule varchar, delete_rule varchar`,
		eachConstraint(func(b *builder, _ *catalog.Table, k catalog.Constraint, name Row) {
			if parent, key := b.referredKey(k); key != nil {
				match := "NONE"
				if k.ForeignKey.MatchFull {
					match = "FULL"
				}
				b.add(name, b.named("unique_constraint", parent.SchemaName, key.Name), Row{
					"match_option": match,
					"update_rule":  strings.ToUpper(k.ForeignKey.OnUpdate.String()),
					"delete_rule":  strings.ToUpper(k.ForeignKey.OnDelete.String()),
				})
			}
		}))
}

// referredKey returns what a constraint refers to, if it is a foreign key.
func (b *builder) referredKey(k catalog.Constraint) (*catalog.Table, *catalog.Index) {
	if fk := k.ForeignKey; fk != nil {
		if parent := b.table(fk.Parent); parent != nil {
			return parent, parent.IndexByID(fk.ParentIndex)
		}
	}
	return nil, nil
}

func describeKeyColumns(b *builder, t *catalog.Table, k catalog.Constraint, name Row) {
	_, key := b.referredKey(k)
	var keyColumns []int
	if k.Kind >= syntax.PrimaryKey {
		keyColumns = k.Columns
	}
	for i, slot := range keyColumns {
		row := Row{"column_name": t.Columns[slot].Name, "ordinal_position": i + 1}
		if key != nil {
			row["position_in_unique_constraint"] = slices.Index(key.KeySlots(), k.ForeignKey.ParentColumns[i]) + 1
		}
		b.add(name, b.named("table", t.SchemaName, t.Name), row)
	}
}
