package syntax

import (
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// definition parses the rest of a statement that began with word.
func (p *parser) definition(at Position, word string) Definition {
	switch word {
	case "create":
		return p.create(at)
	case "alter":
		return p.alter(at)
	case "reassign":
		return p.disown(at, true)
	case "drop":
		if p.sees("owned") {
			return p.disown(at, false)
		}
		s := &Drop{Position: at, Kind: p.objectKind("DROP ")}
		s.Concurrently = s.Kind == IndexObject && p.accept("concurrently")
		s.IfExists = p.ifExists()
		return p.dropped(s)
	case "comment":
		return p.comment(at)
	case "truncate":
		p.accept("table")
		return &Truncate{at, list(p, (*parser).relation), p.acceptPhrase("restart identity", "continue identity") == "restart identity", p.cascade()}
	case "lock":
		return p.lockTable(at)
	case "refresh":
		p.expect("materialized", "view")
		return &Refresh{at, p.accept("concurrently"), p.name(), p.noData()}
	case "vacuum", "analyze", "analyse":
		command := "ANALYZE"
		if word == "vacuum" {
			command = "VACUUM"
		}
		return p.vacuum(&Maintain{Position: at, Command: command})
	case "reindex":
		return p.reindex(at)
	case "checkpoint":
		return &Maintain{Position: at, Command: "CHECKPOINT"}
	case "grant", "revoke":
		return p.grant(at, word == "revoke")
	}
	p.index--
	p.unexpected()
	return nil
}

// dropped parses what a DROP names.
func (p *parser) dropped(s *Drop) Definition {
	switch s.Kind {
	case DatabaseObject, TriggerObject:
		s.Objects = []ObjectName{p.objectName(s.Kind)}
	default:
		s.Objects = p.objectNames(s.Kind)
	}
	switch s.Kind {
	case DatabaseObject:
		p.accept("with")
		s.Force = p.accept("(", "force", ")")
	case RoleObject: // Nothing cascades from a role.
	default:
		s.Cascade = p.cascade()
	}
	return s
}

// foreignKinds are the kinds of object that PostgreSQL has and Quorate lacks.
var foreignKinds = []string{
	"access method", "cast", "collation", "conversion", "event trigger",
	"foreign data wrapper", "foreign table", "language", "large object", "operator", "policy",
	"procedural language", "publication", "rule", "server", "statistics", "subscription",
	"tablespace", "text search", "transform", "trusted", "user mapping",
}

func (p *parser) objectKind(verb string) ObjectKind {
	p.lacks(verb, foreignKinds...)
	if p.acceptAny("user", "group") {
		return RoleObject
	}
	return ObjectKind(strings.ToUpper(p.expectPhrase("table", "index", "view", "materialized view", "sequence", "schema",
		"database", "type", "domain", "function", "procedure", "aggregate", "routine", "trigger", "extension", "role")))
}

// IsRoutine reports whether objects of the kind are listed in pg_proc.
func (k ObjectKind) IsRoutine() bool {
	return k == FunctionObject || k == ProcedureObject || k == AggregateObject || k == RoutineObject
}

func (p *parser) objectNames(kind ObjectKind) []ObjectName {
	return list(p, func(p *parser) ObjectName { return p.objectName(kind) })
}

func (p *parser) objectName(kind ObjectKind) (o ObjectName) {
	switch {
	case kind == ColumnObject:
		n := p.name()
		if n.Schema == "" {
			p.refuse(n.Position, sqlerr.SyntaxError, "column name must be qualified")
		}
		o.Name = Name{Position: n.Position, Schema: n.Database, Name: n.Schema}
		o.Part = n.Name
	case kind == TriggerObject || kind == ConstraintObject || kind == DomainConstraintObject:
		o.Part = p.ident()
		p.expect("on")
		if kind == DomainConstraintObject {
			p.expect("domain")
		}
		o.Name = p.name()
	case kind.IsRoutine():
		o.Name, o.HasArgs = p.routineName(), p.sees("(")
		if o.HasArgs {
			for _, param := range possiblyEmpty(p, (*parser).functionParam) {
				if param.Mode.IsInput() {
					o.Args = append(o.Args, param.Type)
				}
			}
		}
	case kind == RoleObject:
		o.Name = Name{Position: p.pos(), Name: p.role()}
	case kind == SchemaObject || kind == DatabaseObject || kind == ExtensionObject:
		o.Name = Name{Position: p.pos(), Name: p.ident()}
	default:
		o.Name = p.name()
	}
	return o
}

func (p *parser) create(at Position) Definition {
	replace := p.accept("or", "replace")
	temporary := p.temporary()
	unlogged := !temporary && p.accept("unlogged")
	if p.seesAny("unique", "index") && !replace && !temporary && !unlogged {
		return p.createIndex(at)
	}
	recursive := p.sees("recursive", "view")
	constraint := p.sees("constraint", "trigger")
	if recursive || constraint {
		p.take()
	}
	start := p.index
	user := p.sees("user")
	kind := p.objectKind("CREATE ")
	if unlogged && kind == ViewObject {
		p.refuse(0, sqlerr.SyntaxError, "views cannot be unlogged because they do not have storage")
	}
	if unlogged && kind == MaterializedViewObject {
		p.refuse(0, sqlerr.FeatureNotSupported, "materialized views cannot be unlogged")
	}
	if replace && kind != ViewObject && kind != TriggerObject && !kind.IsRoutine() ||
		(temporary || unlogged) && kind != TableObject && kind != ViewObject && kind != SequenceObject {
		kind = ""
	}
	switch kind {
	case TableObject, MaterializedViewObject:
		return p.createTable(&CreateTable{Position: at, Temporary: temporary, Unlogged: unlogged}, kind != TableObject)
	case ViewObject:
		s := &CreateView{Position: at, Replace: replace, Temporary: temporary, Name: p.name()}
		s.Columns = optional(p, (*parser).ident)
		if recursive && s.Columns == nil {
			p.unexpected()
		}
		s.Options = p.storageOptions()
		p.expect("as")
		s.Query = p.query()
		if recursive {
			s.Query = recursiveView(s)
		}
		if phrase := p.acceptPhrase("with check option", "with local check option", "with cascaded check option"); phrase != "" {
			scope := "cascaded"
			if phrase == "with local check option" {
				scope = "local"
			}
			s.Options = append(s.Options, Option{Name: "check_option", HasValue: true, Value: scope})
		}
		return s
	case SequenceObject:
		return &CreateSequence{Position: at, Temporary: temporary, Unlogged: unlogged, IfNotExists: p.ifNotExists(), Name: p.name(), Options: p.sequenceOptions()}
	case SchemaObject:
		return p.createSchema(at)
	case DatabaseObject:
		return p.createDatabase(at)
	case TypeObject:
		return p.createType(at)
	case DomainObject:
		s := &CreateDomain{Position: at, Name: p.name()}
		p.accept("as")
		s.Column = &ColumnDef{Ident: Ident{s.Name.Position, "value"}, Type: p.typeName()}
		p.columnClauses(s.Column)
		return s
	case FunctionObject, ProcedureObject:
		return p.createFunction(&CreateFunction{Position: at, Replace: replace, Procedure: kind == ProcedureObject})
	case AggregateObject:
		return p.createAggregate(&CreateAggregate{Position: at, Replace: replace})
	case TriggerObject:
		return p.createTrigger(&CreateTrigger{Position: at, Replace: replace, Constraint: constraint})
	case ExtensionObject:
		return p.createExtension(at)
	case RoleObject:
		return &DefineRole{Position: at, Name: p.role(), Login: user, Options: p.roleOptions()}
	}
	p.index = start
	p.unexpected()
	return nil
}

func (p *parser) createSchema(at Position) Definition {
	s := &CreateSchema{Position: at, IfNotExists: p.ifNotExists()}
	if !p.sees("authorization") {
		s.Name = p.ident()
	}
	if p.accept("authorization") {
		s.Owner = p.role()
	}
	p.lacks("CREATE SCHEMA ... ", "create", "grant")
	return s
}

func (p *parser) createDatabase(at Position) Definition {
	return &CreateDatabase{Position: at, Name: p.ident(), Options: p.databaseOptions()}
}

func (p *parser) databaseOptions() (options []Option) {
	for p.accept("with"); !p.atStatementEnd(); {
		o := Option{Position: p.pos(), Name: "connection_limit", HasValue: true}
		if !p.accept("connection", "limit") {
			o.Name = p.label()
		}
		p.refuseRepeated(o.Position, slices.ContainsFunc(options, func(earlier Option) bool { return earlier.Name == o.Name }))
		p.accept("=")
		if !p.accept("default") {
			o.Value = p.value()
			options = append(options, o)
		}
	}
	return options
}

func (p *parser) createExtension(at Position) Definition {
	s := &CreateExtension{Position: at, IfNotExists: p.ifNotExists(), Name: p.ident()}
	for p.accept("with"); !p.atStatementEnd(); {
		option := p.pos()
		switch p.expectPhrase("schema", "version", "cascade") {
		case "schema":
			p.refuseRepeated(option, s.Schema != "")
			s.Schema = p.ident()
		case "version":
			p.refuseRepeated(option, s.Version != "")
			s.Version = p.wordOrString()
		case "cascade": // No extension here requires another.
		}
	}
	return s
}

func (p *parser) createType(at Position) Definition {
	name := p.name()
	if p.atStatementEnd() || p.sees("(") {
		p.unsupported("CREATE TYPE of a base type")
	}
	p.lacks("CREATE TYPE ", "as range")
	p.expect("as")
	if p.accept("enum") {
		return &CreateEnum{at, name, possiblyEmpty(p, (*parser).str)}
	}
	return &CreateComposite{at, name, possiblyEmpty(p, (*parser).attributeDef)}
}

func (p *parser) comment(at Position) Definition {
	s := &Comment{Position: at}
	p.expect("on")
	switch {
	case p.accept("column"):
		s.Kind = ColumnObject
	case !p.accept("constraint"):
		s.Kind = p.objectKind("COMMENT ON ")
	case p.peek(2).is("domain") && p.peek(3).isIdent() && !p.peek(3).is("is"):
		s.Kind = DomainConstraintObject
	default:
		s.Kind = ConstraintObject
	}
	s.Object = p.objectName(s.Kind)
	p.expect("is")
	if !p.accept("null") {
		s.Text = p.str()
	}
	return s
}

func (p *parser) lockTable(at Position) Definition {
	p.accept("table")
	s := &LockTable{Position: at, Tables: list(p, (*parser).relation), Mode: "access exclusive"}
	if p.accept("in") {
		s.Mode = p.expectPhrase("access share", "row share", "row exclusive", "share update exclusive",
			"share row exclusive", "share", "exclusive", "access exclusive")
		p.expect("mode")
	}
	s.NoWait = p.accept("nowait")
	return s
}

func (p *parser) vacuum(s *Maintain) Definition {
	s.Options = optional(p, (*parser).option)
	if s.Options == nil {
		keywords := []string{"verbose"}
		if s.Command == "VACUUM" {
			keywords = []string{"full", "freeze", "verbose", "analyze", "analyse"}
		}
		s.Options = p.keywordOptions(keywords...)
	}
	if !p.atStatementEnd() {
		s.Relations = list(p, func(p *parser) Maintained { return Maintained{p.relation().Name, optional(p, (*parser).placedIdent)} })
	}
	return s
}

// keywordOptions parses options that are written as bare keywords, in the order given.
func (p *parser) keywordOptions(keywords ...string) (options []Option) {
	for _, keyword := range keywords {
		if p.sees(keyword) {
			options = append(options, Option{Position: p.pos(), Name: p.take().text})
		}
	}
	return options
}

func (p *parser) reindex(at Position) Definition {
	s := &Reindex{Position: at, Options: optional(p, (*parser).option)}
	if kind := p.expectPhrase("index", "table", "schema", "database", "system"); kind != "system" {
		s.Kind = ObjectKind(strings.ToUpper(kind))
	}
	s.Options = append(s.Options, p.keywordOptions("concurrently")...)
	switch {
	case s.Kind.IsRelation():
		s.Name = p.name()
	case s.Kind == SchemaObject || !p.atStatementEnd():
		s.Name = Name{Position: p.pos(), Name: p.ident()}
	}
	return s
}

// recursiveView returns the query that CREATE RECURSIVE VIEW stands for.
func recursiveView(s *CreateView) *Query {
	table := &CommonTable{Name: s.Name.Name, Columns: s.Columns, Statement: s.Query}
	all := &Select{Targets: []Target{{Expr: &ColumnRef{Star: true}}}, From: []TableExpr{&Table{Name: Name{Name: table.Name}}}}
	return &Query{With: &With{Recursive: true, Tables: []*CommonTable{table}}, Body: all}
}
