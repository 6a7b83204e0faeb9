package pgcatalog

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// An inquiry is a call of a function such as has_table_privilege.
type inquiry struct {
	*lookup
	role   catalog.RoleID
	object types.Value // a name or an OID
	column types.Value // a name or a number, or NULL
	asked  string
}

func init() {
	for function, reg := range map[string]*types.Type{
		"has_table_privilege": types.RegClass, "has_sequence_privilege": types.RegClass, "has_schema_privilege": types.RegNamespace,
		"has_type_privilege": types.RegType, "has_function_privilege": types.RegProcedure, "has_database_privilege": nil,
	} {
		defineInquiry(function, []string{""}, func(q inquiry) any { return q.onObject(q.find(reg)) })
	}
	defineInquiry("has_any_column_privilege", []string{""}, inquiry.onColumn)
	defineInquiry("has_column_privilege", []string{"text, ", "int2, "}, inquiry.onColumn)
	defineInquiry("pg_has_role", []string{""}, inquiry.onRole)
	// Everyone may use the languages and the one tablespace that there are.
	for _, function := range []string{"has_language_privilege", "has_tablespace_privilege"} {
		defineInquiry(function, []string{""}, func(inquiry) any { return true })
	}
}

// defineInquiry defines all the forms of a function. Its answer is nil for an OID that is nothing's.
func defineInquiry(function string, columns []string, answer func(inquiry) any) {
	for _, role := range []string{"", "name, ", "oid, "} {
		byName := "text, "
		if function == "pg_has_role" {
			byName = "name, "
		}
		for _, object := range []string{byName, "oid, "} {
			for _, column := range columns {
				defineValue(function+"("+role+object+column+"text) bool", func(l *lookup, args []types.Value) any {
					q := inquiry{lookup: l, role: l.catalog.Access.User, asked: args[len(args)-1].Text()}
					if role != "" {
						q.role = q.roleOf(args[0])
						args = args[1:]
					}
					q.object = args[0]
					if column != "" {
						q.column = args[1]
					}
					return answer(q)
				})
			}
		}
	}
}

func (q inquiry) roleOf(v types.Value) catalog.RoleID {
	switch {
	case v.Kind() == types.KindInt:
		return catalog.RoleID(v.Int())
	case v.Text() == "public":
		return catalog.Public
	}
	return q.roleID(v.Text())
}

// find returns the descriptor whose grants decide, or nil. A database has no reg type.
func (q inquiry) find(reg *types.Type) catalog.Descriptor {
	byName := q.object.Kind() != types.KindInt
	var id catalog.ID
	switch {
	case !byName:
		id = idOf(q.object)
	case reg == nil:
		db, err := q.catalog.FindDatabase(q.object.Text())
		q.note(err)
		if db != nil {
			id = db.ID
		}
	case reg.Is(types.RegNamespace):
		s, err := q.catalog.Names.Schema(q.object.Text())
		q.note(err)
		if s != nil {
			id = s.ID
		}
	default:
		id = q.objectID(reg, q.object.Text())
	}
	switch {
	case reg == nil:
		for _, db := range q.databases() {
			if db.ID == id {
				return db
			}
		}
		return nil
	case reg.Is(types.RegProcedure):
		if f := q.routine(id); f != nil {
			return f
		}
		return nil
	case reg.Is(types.RegType) && q.typ(id) != nil:
		if d := q.holder(id); id >= catalog.FirstUserID && catalog.ClassOf(d) == catalog.TypeClass {
			return d
		}
		return new(catalog.Type) // a built-in type or a row type, which everyone may use
	}
	return q.holder(id)
}

// anyOf reports whether one of the privileges that were asked about is held.
func (q inquiry) anyOf(known []string, held func(privilege string, toGrant bool) bool) bool {
	found := false
	for item := range strings.SplitSeq(q.asked, ",") {
		name := strings.ToUpper(strings.TrimSpace(item))
		bare := strings.TrimSuffix(strings.TrimSuffix(name, " WITH GRANT OPTION"), " WITH ADMIN OPTION")
		privilege := bare
		if bare == "TEMP" {
			privilege = "TEMPORARY"
		}
		if !slices.Contains(known, privilege) {
			q.note(sqlerr.New(sqlerr.InvalidParameterValue, `unrecognized privilege type: "%s"`, strings.TrimSpace(item)))
		}
		found = found || held(privilege, bare != name)
	}
	return found
}

func (q inquiry) onObject(d catalog.Descriptor) any {
	if d == nil {
		return nil
	}
	known := catalog.ClassOf(d).Privileges()
	if catalog.ClassOf(d) == catalog.SequenceClass { // which has_table_privilege takes too
		known = slices.Concat(known, catalog.TableClass.Privileges())
	}
	return q.anyOf(known, func(privilege string, toGrant bool) bool {
		_, grantable := q.catalog.Access.Grantor(q.role, d, nil, privilege)
		if toGrant {
			return grantable
		}
		return q.catalog.Access.Allows(q.role, d, privilege)
	})
}

func (q inquiry) onColumn() any {
	t, _ := q.find(types.RegClass).(*catalog.Table)
	if t == nil {
		return nil
	}
	slots := t.LiveSlots()
	switch {
	case q.column.IsNull():
	case q.column.Kind() != types.KindInt:
		if slots = []int{t.Slot(q.column.Text())}; slots[0] < 0 {
			q.note(catalog.NoColumn(t, q.column.Text()))
			return nil
		}
	case !slices.Contains(slots, int(q.column.Int())-1):
		return nil
	default:
		slots = []int{int(q.column.Int()) - 1}
	}
	return q.anyOf(catalog.ColumnClass.Privileges(), func(privilege string, toGrant bool) bool {
		return slices.ContainsFunc(slots, func(slot int) bool {
			_, grantable := q.catalog.Access.Grantor(q.role, t, t.Columns[slot].Grants, privilege)
			if toGrant {
				return grantable
			}
			return q.catalog.Access.AllowsColumns(q.role, t, privilege, []int{slot})
		})
	})
}

func (q inquiry) onRole() any {
	c := q.catalog
	group := q.roleOf(q.object)
	return q.anyOf([]string{"USAGE", "MEMBER", "SET"}, func(privilege string, toGrant bool) bool {
		switch {
		case toGrant:
			_, administers := c.Access.Administrator(q.role, group)
			return administers
		case privilege == "MEMBER":
			return c.Access.IsSuperuserRole(q.role) || slices.Contains(c.Access.Groups(q.role), group)
		case privilege == "SET":
			return c.Access.CanBecome(q.role, group)
		}
		return c.Access.HasRightsOf(q.role, group)
	})
}
