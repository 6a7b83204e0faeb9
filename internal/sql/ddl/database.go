package ddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

func lockDatabase(cmd *command, name string) *catalog.Database {
	return cmd.resolve(editMode).descriptor(syntax.DatabaseObject, syntax.ObjectName{Name: syntax.Name{Name: name}}).(*catalog.Database)
}

func alterDatabase(cmd *command, s *syntax.AlterDatabase) {
	db := lockDatabase(cmd, s.Name)
	for _, o := range s.Options {
		if !setAdmission(db, o) {
			check(sqlerr.Unsupported("ALTER DATABASE with %s", o.Name).At(o.Pos()))
		}
	}
	if db.Closed && db.ID == cmd.Database.ID {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot disallow connections for current database")
	}
	cmd.save(db)
}

// setAdmission applies an option if it is about who may connect or copy, and reports whether it was.
func setAdmission(db *catalog.Database, o syntax.Option) bool {
	switch o.Name {
	case "connection_limit":
		db.ConnectionLimit = connectionLimit(o.Value)
	case "allow_connections":
		db.Closed = !isOn(o)
	case "is_template":
		db.Template = isOn(o)
	default:
		return false
	}
	return true
}

// isOn reads a Boolean option, which is true if it has no value.
func isOn(o syntax.Option) bool {
	if !o.HasValue {
		return true
	}
	on, ok := types.ParseBool(o.Value)
	if !ok {
		sqlerr.Refuse(sqlerr.SyntaxError, "%s requires a Boolean value", o.Name)
	}
	return on
}

// connectionLimit returns nil for none.
func connectionLimit(text string) *int {
	limit, err := strconv.ParseInt(text, 10, 32)
	if err != nil || limit < -1 {
		sqlerr.Refuse(sqlerr.InvalidParameterValue, "invalid connection limit: %s", text)
	}
	if limit == -1 {
		return nil
	}
	return new(int(limit))
}

// databaseOptions lists the values that describe what each database is like.
var databaseOptions = map[string][]string{
	"template":        {"template0", "template1"},
	"encoding":        {"utf8", "utf-8", "unicode", "6"},
	"locale_provider": {"builtin", "libc"},
	"tablespace":      {"pg_default"},
	"strategy":        {"wal_log", "file_copy"},
}

func createDatabase(cmd *command, s *syntax.CreateDatabase) {
	cmd.refuseInBlock("CREATE DATABASE")
	db := &catalog.Database{Object: catalog.Object{ID: cmd.newID(), Name: s.Name, Owner: cmd.Access.User}}
	if slices.Contains(databaseOptions["template"], s.Name) {
		check(catalog.Taken(catalog.Databases, s.Name))
	}
	var template *catalog.Database
	for _, o := range s.Options {
		switch allowed, known := databaseOptions[o.Name]; {
		case o.Name == "template" && !slices.Contains(allowed, o.Value):
			template = templateDatabase(cmd, o.Value)
		case setAdmission(db, o):
		case o.Name == "owner":
			db.Owner = cmd.role(o.Value)
		case o.Name == "locale" || o.Name == "builtin_locale" || o.Name == "lc_collate" || o.Name == "lc_ctype":
			checkCollation(o.Value)
		case !known || !slices.Contains(allowed, strings.ToLower(o.Value)):
			check(sqlerr.Unsupported("CREATE DATABASE with %s = %s", strings.ToUpper(o.Name), o.Value).At(o.Pos()))
		}
	}
	cmd.checkNewDatabase(db.Owner)
	cmd.save(db)
	if template != nil {
		check(cmd.CopyDatabase(cmd.ctx, template, db))
	}
}

// templateDatabase returns a database that the current user may copy.
func templateDatabase(cmd *command, name string) *catalog.Database {
	db, err := cmd.FindDatabase(name)
	if sqlerr.CodeOf(err) == sqlerr.InvalidCatalogName {
		sqlerr.Refuse(sqlerr.InvalidCatalogName, `template database "%s" does not exist`, name)
	}
	check(err)
	if !db.Template && !cmd.Access.Owns(db) {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to copy database "%s"`, name)
	}
	return db
}
