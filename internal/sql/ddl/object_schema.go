package ddl

import (
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// schemaObject is a schema.
type schemaObject struct{ whole }

func findSchema(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	entry := r.lockInDatabase(catalog.Schemas, name.Name.Name)
	if entry.ID == 0 {
		return nil, doesNotExist(sqlerr.InvalidSchemaName, "schema", name.Name)
	}
	return schemaObject{whole{entry.ID}}, nil
}

func (o schemaObject) describe(cmd *command) string {
	return "schema " + o.descriptor(cmd).Common().Name
}

func (o schemaObject) rename(cmd *command, name string) {
	check(cmd.Access.CheckDatabase("CREATE"))
	checkSchemaName(name)
	update(cmd, o.id, func(s *catalog.Schema) { s.Name = name })
}

// extensionObject is an extension.
type extensionObject struct{ whole }

func findExtension(r resolver, _ syntax.ObjectKind, name syntax.ObjectName) (object, *sqlerr.Error) {
	entry := r.lockInDatabase(catalog.Extensions, name.Name.Name)
	if entry.ID == 0 {
		return nil, doesNotExist(sqlerr.UndefinedObject, "extension", name.Name)
	}
	return extensionObject{whole{entry.ID}}, nil
}

func (o extensionObject) describe(cmd *command) string {
	return "extension " + o.descriptor(cmd).Common().Name
}
