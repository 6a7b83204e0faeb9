package syntax

import (
	"cmp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

func (p *parser) constraintName() *Constraint {
	k := &Constraint{Position: p.pos()}
	if p.accept("constraint") {
		k.Name = p.ident()
	}
	return k
}

func (p *parser) tableConstraint() *Constraint {
	k := p.constraintName()
	switch {
	case p.accept("exclude"):
		return p.exclusion(k)
	case p.accept("not", "null"):
		k.Columns = []Ident{p.placedIdent()}
		return p.tableConstraintProperties(k)
	case p.accept("foreign", "key"):
		k.Columns = enclosed(p, (*parser).placedIdent)
		if !p.sees("references") {
			p.unexpected()
		}
	case p.sees("references"):
		p.unexpected()
	}
	p.constraintBody(k)
	return p.tableConstraintProperties(k)
}

func (p *parser) exclusion(k *Constraint) *Constraint {
	k.Kind = Exclude
	k.Index = &CreateIndex{Method: "btree"}
	if p.accept("using") {
		k.Index.Method = p.ident()
	}
	k.Index.Keys = enclosed(p, func(p *parser) IndexKey {
		key := p.indexKey()
		p.expect("with")
		k.Operators = append(k.Operators, p.operatorName().Name)
		return key
	})
	if p.accept("include") {
		k.Index.Include = enclosed(p, (*parser).placedIdent)
	}
	k.Index.Options = p.storageOptions()
	p.indexTablespace()
	if p.accept("where") {
		k.Index.Where = p.parenthesized()
	}
	return p.tableConstraintProperties(k)
}

// constraintBody parses what constraints of columns and of tables share. The
// former come with their Columns set.
func (p *parser) constraintBody(k *Constraint) {
	switch p.expectPhrase("check", "unique", "primary key", "references") {
	case "check":
		k.Kind = Check
		k.Check = p.parenthesized()
	case "unique":
		k.Kind = Unique
		k.NullsNotDistinct = p.nullsNotDistinct()
		p.keyColumns(k)
	case "primary key":
		k.Kind = PrimaryKey
		p.keyColumns(k)
	default:
		p.references(k)
	}
}

func (p *parser) nullsNotDistinct() bool {
	return p.accept("nulls") && p.either("not distinct", "distinct")
}

func (p *parser) keyColumns(k *Constraint) {
	if k.Columns == nil {
		if !k.NullsNotDistinct && p.accept("using", "index") {
			k.UsingIndex = p.ident()
			return
		}
		k.Columns = enclosed(p, func(p *parser) Ident {
			column := p.placedIdent()
			p.lacks("", "without overlaps")
			return column
		})
		k.Include = p.include()
	}
	k.Options = p.storageOptions()
	p.indexTablespace()
}

func (p *parser) indexTablespace() {
	if !p.accept("using", "index") {
		return
	}
	if !p.sees("tablespace") {
		p.unexpected()
	}
	p.tablespace()
}

func (p *parser) include() []Ident {
	if p.accept("include") {
		return enclosed(p, (*parser).placedIdent)
	}
	return nil
}

var actions = []Action{NoAction, Restrict, Cascade, SetNull, SetDefault}

// String spells the action in lower case.
func (a Action) String() string {
	return map[Action]string{
		NoAction: "no action", Restrict: "restrict", Cascade: "cascade", SetNull: "set null", SetDefault: "set default",
	}[a]
}

func (p *parser) references(k *Constraint) {
	k.Kind = ForeignKey
	k.Parent = p.name()
	k.ParentColumns = optional(p, (*parser).placedIdent)
	p.lacks("", "match partial")
	k.MatchFull = p.accept("match") && p.either("full", "simple")
	for (k.OnUpdate == 0 || k.OnDelete == 0) && p.accept("on") {
		if k.OnUpdate == 0 && p.accept("update") {
			k.OnUpdate = p.action()
			if p.sees("(") && (k.OnUpdate == SetNull || k.OnUpdate == SetDefault) {
				p.refuse(p.pos(), sqlerr.FeatureNotSupported,
					"a column list with %s is only supported for ON DELETE actions", strings.ToUpper(k.OnUpdate.String()))
			}
		} else if k.OnDelete == 0 && p.accept("delete") {
			k.OnDelete = p.action()
			if k.OnDelete == SetNull || k.OnDelete == SetDefault {
				k.SetColumns = optional(p, (*parser).placedIdent)
			}
		} else {
			p.unexpected()
		}
	}
	k.OnUpdate = cmp.Or(k.OnUpdate, NoAction)
	k.OnDelete = cmp.Or(k.OnDelete, NoAction)
}

func (p *parser) action() Action {
	phrases := make([]string, len(actions))
	for i, a := range actions {
		phrases[i] = a.String()
	}
	return actions[p.oneOf(phrases)]
}

// A property is a clause that may follow a constraint, such as DEFERRABLE.
type property struct {
	Position
	phrase string
}

// opposites pairs the properties that contradict each other.
var opposites = [][2]string{
	{"deferrable", "not deferrable"}, {"initially deferred", "initially immediate"}, {"enforced", "not enforced"},
}

// properties parses any of the properties that all constraints are written with, or of those given,
// and records them in k. It returns them for the caller to check that k can have them.
func (p *parser) properties(k *Constraint, others ...string) []property {
	var written []property
	has := func(phrase string) bool {
		return slices.ContainsFunc(written, func(w property) bool { return w.phrase == phrase })
	}
	for _, pair := range opposites {
		others = append(others, pair[:]...)
	}
	for {
		at := p.pos()
		phrase := p.acceptPhrase(others...)
		if phrase == "" {
			break
		}
		written = append(written, property{at, phrase})
		if has("not deferrable") && has("initially deferred") {
			p.refuse(at, sqlerr.SyntaxError, "constraint declared INITIALLY DEFERRED must be DEFERRABLE")
		}
		if slices.ContainsFunc(opposites, func(pair [2]string) bool { return has(pair[0]) && has(pair[1]) }) {
			p.refuse(at, sqlerr.SyntaxError, "conflicting constraint properties")
		}
	}
	k.InitiallyDeferred = has("initially deferred")
	k.Deferrable = has("deferrable") || k.InitiallyDeferred
	k.HasDeferral = k.Deferrable || has("not deferrable") || has("initially immediate")
	k.HasEnforcement = has("enforced") || has("not enforced")
	k.NotValid = has("not valid")
	k.NoInherit = k.NoInherit || has("no inherit")
	return written
}

// String spells the kind as statements do.
func (k ConstraintKind) String() string {
	return [...]string{"NOT NULL", "CHECK", "PRIMARY KEY", "UNIQUE", "FOREIGN KEY", "EXCLUDE", "TRIGGER"}[k]
}

// takes reports whether a property means anything for the kind.
func (k ConstraintKind) takes(phrase string) bool {
	switch phrase {
	case "not valid":
		return k == NotNull || k == Check || k == ForeignKey
	case "no inherit":
		return k == NotNull || k == Check
	case "enforced", "not enforced":
		return k == Check || k == ForeignKey
	}
	return k != NotNull && k != Check
}

func (p *parser) tableConstraintProperties(k *Constraint) *Constraint {
	for _, w := range p.properties(k, "not valid", "no inherit") {
		changesNothing := w.phrase == "not deferrable" || w.phrase == "initially immediate"
		if !changesNothing && !k.Kind.takes(w.phrase) {
			marking := strings.Replace(w.phrase, "initially deferred", "deferrable", 1)
			p.refuse(w.Position, sqlerr.FeatureNotSupported, "%s constraints cannot be marked %s", k.Kind, strings.ToUpper(marking))
		}
		p.refuseNotEnforced(w)
	}
	return k
}

func (p *parser) columnConstraintProperties(k *Constraint) *Constraint {
	k.NoInherit = k.Kind.takes("no inherit") && p.accept("no", "inherit")
	for _, w := range p.properties(k) {
		if !k.Kind.takes(w.phrase) {
			p.refuse(w.Position, sqlerr.SyntaxError, "misplaced %s clause", strings.ToUpper(w.phrase))
		}
		p.refuseNotEnforced(w)
	}
	return k
}

// alterConstraint parses what follows ALTER CONSTRAINT.
func (p *parser) alterConstraint(c *Change) {
	c.Kind = AlterConstraint
	c.Name = p.ident()
	c.Constraint = &Constraint{Position: p.pos()}
	if p.accept("inherit") {
		c.Inherit = new(true)
		return
	}
	for _, w := range p.properties(c.Constraint, "not valid", "no inherit") {
		switch w.phrase {
		case "not valid":
			p.refuse(w.Position, sqlerr.FeatureNotSupported, "constraints cannot be altered to be NOT VALID")
		case "no inherit":
			c.Inherit = new(false)
		}
		p.refuseNotEnforced(w)
	}
}

func (p *parser) refuseNotEnforced(w property) {
	if w.phrase == "not enforced" {
		sqlerr.Check(sqlerr.Unsupported("NOT ENFORCED").At(w.Pos()))
	}
}
