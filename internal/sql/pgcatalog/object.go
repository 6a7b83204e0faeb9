package pgcatalog

import (
	"errors"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func init() {
	for _, reg := range []*types.Type{types.RegClass, types.RegType, types.RegProc, types.RegProcedure, types.RegNamespace, types.RegRole} {
		builtin.Define("to_"+reg.Name+"(text) "+reg.Name, withLookup(func(l *lookup, args []types.Value) types.Value {
			id := l.objectID(reg, args[0].Text())
			if code := sqlerr.CodeOf(l.err); strings.HasPrefix(string(code), "42") || code == sqlerr.InvalidSchemaName {
				l.err = nil
				return types.Null
			}
			return types.NewInt(int64(id))
		}), builtin.Stable, builtin.ReadsStore)
	}
}

// LookupObject returns the OID that a name stands for in a type such as regclass.
func LookupObject(c *catalog.Catalog, reg *types.Type, name string) (types.OID, error) {
	l := &lookup{catalog: c}
	id := l.objectID(reg, name)
	if e, ok := errors.AsType[*sqlerr.Error](l.err); ok {
		e.Position = 0 // it is not in the statement's text
	}
	return types.OID(id), l.err
}

// ObjectName returns the name that a type such as regclass shows for an OID.
func ObjectName(c *catalog.Catalog, reg *types.Type, oid types.OID) (string, bool) {
	return (&lookup{catalog: c}).objectName(reg, catalog.ID(oid))
}

func (l *lookup) objectID(reg *types.Type, text string) catalog.ID {
	if reg.Is(types.RegType) {
		return l.typeID(text)
	}
	separator := "\x00"
	if reg.Is(types.RegProcedure) {
		separator = "("
	}
	text, args, _ := strings.Cut(text, separator)
	name, err := syntax.ParseName(text)
	if err != nil {
		l.note(sqlerr.New(sqlerr.InvalidName, "invalid name syntax"))
		return 0
	}
	name.Position = 0
	switch {
	case reg.Is(types.RegClass):
		id, err := l.catalog.Names.RelationID(name)
		l.note(err)
		return id
	case reg.Is(types.RegNamespace):
		s, err := l.catalog.Names.Schema(name.Name)
		l.note(err)
		if s != nil {
			return s.ID
		}
	case reg.Is(types.RegRole):
		return catalog.ID(l.roleID(name.Name))
	case reg.Is(types.RegProc):
		return l.routineID(name, func(*catalog.Function) bool { return true })
	default:
		var inputs []catalog.ID
		for arg := range strings.SplitSeq(strings.TrimSuffix(strings.TrimSpace(args), ")"), ",") {
			if strings.TrimSpace(arg) != "" {
				inputs = append(inputs, l.typeID(arg))
			}
		}
		return l.routineID(name, func(f *catalog.Function) bool { return slices.Equal(f.InputTypes(), inputs) })
	}
	return 0
}

func (l *lookup) typeID(text string) catalog.ID {
	name, err := syntax.ParseType(text)
	l.note(err)
	if err != nil {
		return 0
	}
	t, err := l.catalog.Names.Type(name)
	l.note(err)
	if err != nil {
		return 0
	}
	return catalog.ID(t.OID)
}

func (l *lookup) routineID(name syntax.Name, match func(*catalog.Function) bool) catalog.ID {
	all, err := l.catalog.Names.Functions(name)
	l.note(err)
	if name.Schema == "" || name.Schema == syntax.SystemSchema {
		for id, support := range supportFunctions {
			if support == name.Name {
				return catalog.ID(id)
			}
		}
		for _, f := range slices.Concat(builtin.Lookup(name.Name), builtin.OperatorNamed(name.Name)) {
			all = append(all, describeBuiltin(f))
		}
	}
	all = slices.DeleteFunc(all, func(f *catalog.Function) bool { return !match(f) })
	switch len(all) {
	case 1:
		return all[0].ID
	case 0:
		l.note(sqlerr.New(sqlerr.UndefinedFunction, `function "%s" does not exist`, name))
	default:
		l.note(sqlerr.New(sqlerr.AmbiguousFunction, `more than one function named "%s"`, name))
	}
	return 0
}

func (l *lookup) objectName(reg *types.Type, id catalog.ID) (string, bool) {
	switch {
	case reg.Is(types.RegClass):
		name, found, err := l.catalog.Names.RelationName(id)
		l.note(err)
		return name, found
	case reg.Is(types.RegType):
		return l.typeName(id), l.typ(id) != nil
	case reg.Is(types.RegRole):
		name, found := l.roleName(catalog.RoleID(id))
		return syntax.QuoteIdent(name), found
	case reg.Is(types.RegNamespace):
		if s, ok := l.holder(id).(*catalog.Schema); ok {
			return syntax.QuoteIdent(s.Name), true
		}
		return "", false
	}
	f := l.routine(id)
	if f == nil {
		name, found := supportFunctions[types.OID(id)]
		return name, found
	}
	name := l.shortest(catalog.Functions, syntax.Name{Schema: l.schemaName(f.Schema), Name: f.Name}).Quoted()
	if reg.Is(types.RegProcedure) {
		var inputs []string
		for _, id := range f.InputTypes() {
			inputs = append(inputs, l.typeName(id))
		}
		name += "(" + strings.Join(inputs, ",") + ")"
	}
	return name, true
}
