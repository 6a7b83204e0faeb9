package ddl

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

func (r *runner) lockDatabase(name string) *catalog.Database {
	return r.locate(syntax.DatabaseObject, syntax.ObjectName{Name: syntax.Name{Name: name}}, editMode, false).holder.(*catalog.Database)
}

func (r *runner) alterDatabase(s *syntax.AlterDatabase) {
	db := r.lockDatabase(s.Name)
	for _, o := range s.Options {
		if !setAdmission(db, o) {
			check(sqlerr.Unsupported("ALTER DATABASE with %s", o.Name).At(o.Pos()))
		}
	}
	if db.Closed && db.ID == r.Database.ID {
		sqlerr.Refuse(sqlerr.FeatureNotSupported, "cannot disallow connections for current database")
	}
	r.save(db)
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

func isOn(o syntax.Option) bool {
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
	return terse.If(limit >= 0, new(int(limit)), nil)
}

func (r *runner) alterDatabaseSettings(s *syntax.AlterSettings) {
	db := r.lockDatabase(s.Database)
	db.Settings = r.withSetting(db.Settings, 0, s.Set)
	r.save(db)
}

// databaseOptions lists the values that describe what each database is like.
var databaseOptions = map[string][]string{
	"template":        {"template0", "template1"},
	"encoding":        {"utf8", "utf-8", "unicode", "6"},
	"locale_provider": {"builtin", "libc"},
	"tablespace":      {"pg_default"},
	"strategy":        {"wal_log", "file_copy"},
}

func (r *runner) createDatabase(s *syntax.CreateDatabase) {
	r.refuseInBlock("CREATE DATABASE")
	db := &catalog.Database{Object: catalog.Object{ID: r.newID(), Name: s.Name, Owner: r.User}}
	if slices.Contains(databaseOptions["template"], s.Name) {
		check(catalog.Taken(catalog.Databases, s.Name))
	}
	var template *catalog.Database
	for _, o := range s.Options {
		switch allowed, known := databaseOptions[o.Name]; {
		case o.Name == "template" && !slices.Contains(allowed, o.Value):
			template = r.template(o.Value)
		case setAdmission(db, o):
		case o.Name == "owner":
			db.Owner = r.role(o.Value)
		case o.Name == "locale" || o.Name == "builtin_locale" || o.Name == "lc_collate" || o.Name == "lc_ctype":
			checkCollation(o.Value)
		case !known || !slices.Contains(allowed, strings.ToLower(o.Value)):
			check(sqlerr.Unsupported("CREATE DATABASE with %s = %s", strings.ToUpper(o.Name), o.Value).At(o.Pos()))
		}
	}
	r.checkNewDatabase(db.Owner)
	r.save(db)
	if template != nil {
		check(r.CopyDatabase(r.ctx, template, db))
	}
}

// template returns a database that the current user may copy.
func (r *runner) template(name string) *catalog.Database {
	db, err := r.FindDatabase(name)
	if sqlerr.CodeOf(err) == sqlerr.InvalidCatalogName {
		sqlerr.Refuse(sqlerr.InvalidCatalogName, `template database "%s" does not exist`, name)
	}
	check(err)
	if !db.Template && !r.Owns(db) {
		sqlerr.Refuse(sqlerr.InsufficientPrivilege, `permission denied to copy database "%s"`, name)
	}
	return db
}
