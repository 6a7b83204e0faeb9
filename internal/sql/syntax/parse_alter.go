package syntax

import (
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func (p *parser) alter(at Position) Definition {
	if p.accept("default", "privileges") {
		return p.defaultPrivileges(at)
	}
	p.lacks("ALTER ", "role all", "user all", "system", "extension")
	kind := p.objectKind("ALTER ")
	if !kind.IsRelation() && p.accept("if", "exists") {
		p.index--
		p.unexpected()
	}
	ifExists := p.ifExists()
	only := kind == TableObject && p.accept("only")
	object := p.objectName(kind)
	if kind == TableObject {
		p.accept("*")
	}
	switch {
	case p.sees("rename") && !p.sees("rename", "value"):
		return p.rename(&Rename{Position: at, Kind: kind, Object: object, IfExists: ifExists, Only: only})
	case p.accept("set", "schema"):
		return &SetSchema{at, kind, object, ifExists, p.ident()}
	case kind.IsRelation():
		if kind == SequenceObject && !p.seesAny("owner", "set") {
			return &AlterSequence{at, object.Name, ifExists, p.sequenceOptions()}
		}
		return &AlterTable{at, kind, object.Name, ifExists, only, list(p, (*parser).change)}
	case p.accept("owner", "to"):
		return &AlterOwner{at, kind, object, p.role()}
	case kind == TypeObject && (p.sees("add", "value") || p.sees("rename")):
		return p.alterEnum(&AlterEnum{Position: at, Name: object.Name})
	case kind.IsRoutine() && kind != AggregateObject && !p.seesAny("depends", "no", "support"):
		s := &AlterRoutine{Position: at, Kind: kind, Object: object}
		for more := true; more; more = !p.accept("restrict") && !p.atStatementEnd() {
			p.routineTrait(&s.RoutineTraits)
		}
		return s
	case kind == TypeObject && p.peek(1).is("attribute"):
		return &AlterTable{at, kind, object.Name, false, false, list(p, (*parser).attributeChange)}
	case kind == DomainObject:
		c := &Change{Position: p.pos()}
		if p.seesAny("add", "validate") || p.sees("drop", "constraint") {
			c = p.change()
		} else {
			p.columnChange(c)
		}
		return &AlterDomain{at, object.Name, c}
	case kind == RoleObject && !p.seesAny("add", "drop"):
		return p.alterRole(at, object.Name.Name)
	case kind == DatabaseObject && p.seesAny("set", "reset") && !p.sees("set", "tablespace"):
		return p.alterSettings(&AlterSettings{Position: at, Database: object.Name.Name})
	case kind == DatabaseObject && p.seesAny("with", "connection", "allow_connections", "is_template"):
		return &AlterDatabase{at, object.Name.Name, p.databaseOptions()}
	}
	if p.peek(0).kind != wordToken {
		p.unexpected()
	}
	p.unsupported("this form of ALTER " + string(kind))
	return nil
}

// IsRelation reports whether objects of the kind are listed in pg_class.
func (k ObjectKind) IsRelation() bool {
	return k == TableObject || k == ViewObject || k == MaterializedViewObject || k == SequenceObject || k == IndexObject
}

func (p *parser) rename(s *Rename) Definition {
	p.expect("rename")
	if !p.sees("to") {
		column := "column"
		if s.Kind == TypeObject {
			column = "attribute"
		}
		if p.acceptPhrase("constraint", column) == "constraint" {
			s.PartKind = ConstraintObject
		} else {
			s.PartKind = ColumnObject
		}
		s.Object.Part = p.ident()
	}
	p.expect("to")
	s.To = p.ident()
	if s.Kind == TypeObject && s.PartKind == ColumnObject {
		p.cascade() // It would reach the tables that are OF the type, and there are none.
	}
	return s
}

func (p *parser) alterEnum(s *AlterEnum) Definition {
	if s.Rename = p.either("rename value", "add value"); s.Rename {
		s.Other = new(p.str())
		p.expect("to")
		s.Label = p.str()
		return s
	}
	s.IfNotExists = p.ifNotExists()
	s.Label = p.str()
	if p.seesAny("before", "after") {
		s.Before = p.take().text == "before"
		s.Other = new(p.str())
	}
	return s
}

func (p *parser) change() *Change {
	c := &Change{Position: p.pos()}
	p.lacks("ALTER TABLE ... ", "inherit", "no inherit", "of", "not of",
		"enable row level security", "force row level security", "enable rule", "disable rule",
		"enable replica rule", "enable always rule", "set access method")
	switch {
	case p.accept("attach", "partition"):
		c.Kind = AttachPartition
		c.Partition = p.name()
		if !p.atStatementEnd() {
			c.Bound = p.partitionBound()
		}
	case p.accept("detach", "partition"):
		c.Kind = DetachPartition
		c.Partition = p.name()
		c.Concurrently = p.accept("concurrently")
	case p.accept("add"):
		if p.seesTableConstraint() {
			c.Kind = AddConstraint
			c.Constraint = p.tableConstraint()
			break
		}
		p.accept("column")
		c.Kind = AddColumn
		c.Optional = p.ifNotExists()
		c.Column = p.columnDef()
	case p.accept("drop"):
		if p.acceptPhrase("constraint", "column") == "constraint" {
			c.Kind = DropConstraint
		} else {
			c.Kind = DropColumn
		}
		c.Optional = p.ifExists()
		c.Name = p.ident()
		c.Cascade = p.cascade()
	case p.accept("alter", "constraint"):
		p.alterConstraint(c)
	case p.accept("alter"):
		p.accept("column")
		if p.seesNumber() {
			p.unsupported("ALTER COLUMN by its number")
		}
		c.Name = p.ident()
		p.columnChange(c)
	case p.accept("validate", "constraint"):
		c.Kind = ValidateConstraint
		c.Name = p.ident()
	case p.accept("owner", "to"):
		c.Kind = SetOwner
		c.Name = p.role()
	case p.sees("set", "("), p.sees("reset", "("):
		if p.take().text == "set" {
			c.Kind = SetOptions
		} else {
			c.Kind = ResetOptions
		}
		c.Options = enclosed(p, (*parser).option)
	case p.sees("set", "logged"), p.sees("set", "unlogged"):
		c.Kind = SetLogged
		c.On = p.either("set logged", "set unlogged")
	case p.accept("enable", "always", "trigger"):
		*c = Change{Position: c.Position, Kind: SetTrigger, On: true, Replication: FireAlways, Name: p.ident()}
	case p.accept("enable", "replica", "trigger"):
		*c = Change{Position: c.Position, Kind: SetTrigger, On: true, Replication: FireInReplica, Name: p.ident()}
	case p.sees("enable", "trigger"), p.sees("disable", "trigger"):
		c.Kind = SetTrigger
		c.On = p.either("enable trigger", "disable trigger")
		if c.All = p.accept("all"); !c.All && !p.accept("user") {
			c.Name = p.ident()
		}
	default:
		p.tableTuning(c)
	}
	return c
}

func (p *parser) tableTuning(c *Change) {
	c.Kind = TuneTable
	if p.sees("set", "tablespace") {
		c.Tuning = SetTablespace
		p.take()
		p.tablespace()
		return
	}
	c.Tuning = Tuning(p.expectPhrase(string(ClusterOn), string(SetWithoutCluster), string(ReplicaIdentity),
		string(SetWithoutOIDs), string(NoRowSecurity), string(NoForcedSecurity)))
	switch {
	case c.Tuning == ClusterOn, c.Tuning == ReplicaIdentity && p.accept("using", "index"):
		c.Name = p.ident()
	case c.Tuning == ReplicaIdentity:
		c.Value = p.expectPhrase("default", "full", "nothing")
	}
}

func (p *parser) attributeChange() *Change {
	c := &Change{Position: p.pos()}
	switch p.expectPhrase("add attribute", "drop attribute", "alter attribute") {
	case "add attribute":
		c.Kind = AddColumn
		c.Column = p.attributeDef()
	case "drop attribute":
		c.Kind = DropColumn
		c.Optional = p.ifExists()
		c.Name = p.ident()
	default:
		c.Name = p.ident()
		if !p.sees("type") && !p.sees("set", "data") {
			p.unexpected()
		}
		p.columnChange(c)
		c.Expr = &Literal{Kind: NullLiteral} // there are no values to convert
	}
	c.Cascade = p.cascade()
	return c
}

func (p *parser) columnChange(c *Change) {
	switch {
	case p.accept("type"), p.accept("set", "data", "type"):
		c.Kind = SetColumnType
		c.Type = p.typeName()
		c.Column = new(ColumnDef)
		if p.accept("collate") {
			c.Column.Collation = new(p.collation())
		}
		c.Expr = p.clause("using")
	case p.accept("set", "default"):
		c.Kind = SetColumnDefault
		c.Expr = p.expr()
	case p.accept("drop", "default"):
		c.Kind = SetColumnDefault
	case p.accept("set", "not", "null"):
		c.Kind = SetNotNull
	case p.accept("drop", "not", "null"):
		c.Kind = DropNotNull
	case p.accept("set", "expression", "as"):
		c.Kind = SetExpression
		c.Expr = p.parenthesized()
	case p.accept("drop", "expression"):
		c.Kind = SetExpression
		c.Optional = p.ifExists()
	case p.accept("add"):
		c.Kind = AddIdentity
		c.Identity = p.identity()
	case p.accept("drop", "identity"):
		c.Kind = DropIdentity
		c.Optional = p.ifExists()
	case p.sees("set", "statistics"), p.sees("set", "storage"), p.sees("set", "compression"):
		c.Kind = TuneColumn
		c.Tuning = Tuning(p.expectPhrase(string(SetStatistics), string(SetStorage), string(SetCompression)))
		if c.Tuning == SetStatistics && !p.sees("default") {
			c.Value = strconv.Itoa(int(p.int32()))
		} else {
			c.Value = p.label()
		}
	case p.sees("set", "("), p.sees("reset", "("):
		c.Kind = TuneColumn
		c.Tuning = Tuning(p.take().text)
		c.Options = enclosed(p, (*parser).option)
	default:
		c.Kind = SetIdentity
		c.Identity = new(IdentityDef)
		for more := true; more; more = p.seesAny("set", "restart") {
			if !p.sees("restart") {
				p.expect("set")
			}
			if p.seesAny("as", "owned") {
				p.refuse(p.pos(), sqlerr.SyntaxError, `sequence option "%s" not supported here`, strings.Replace(p.peek(0).text, "owned", "owned_by", 1))
			}
			if p.accept("generated") {
				c.SetGenerated = true
				c.Identity.Always = p.either("always", "by default")
			} else {
				p.sequenceOption(&c.Identity.Options)
			}
		}
	}
}
