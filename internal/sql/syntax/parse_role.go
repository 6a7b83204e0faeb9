package syntax

import "strings"

// CurrentUser stands in a tree for the role CURRENT_USER. No real role can
// have the name, which holds a zero byte.
const CurrentUser = "\x00current_user"

func (p *parser) role() string {
	if p.acceptAny("current_user", "current_role", "session_user") {
		return CurrentUser
	}
	if p.peek(0).class == reserved {
		p.unexpected()
	}
	return p.label()
}

func (p *parser) roleOptions() (options []Option) {
	for p.accept("with"); !p.atStatementEnd(); {
		o := Option{Position: p.pos()}
		p.accept("encrypted")
		switch o.Name = p.acceptPhrase("password", "connection limit", "valid until", "in role", "role", "admin"); o.Name {
		case "":
			o.Name = p.label()
		case "in role", "role", "admin":
			o.List, o.HasValue = list(p, (*parser).role), true
		default:
			if o.HasValue = !p.accept("null"); o.HasValue {
				o.Value = p.value()
			}
		}
		options = append(options, o)
	}
	return options
}

func (p *parser) grant(at Position, revoke bool) Definition {
	s := &Grant{Position: at, Revoke: revoke, GrantOption: revoke && p.accept("grant", "option", "for")}
	if p.accept("all") {
		p.accept("privileges")
	} else {
		s.Privileges = list(p, (*parser).label)
	}
	if p.sees("(") {
		p.unsupported("a privilege on columns")
	}
	if s.Privileges != nil && p.accept(choose(revoke, "from", "to")) {
		members := list(p, (*parser).role)
		p.lacks("GRANT ... ", "with")
		p.cascade()
		return &GrantRole{at, revoke, s.Privileges, members}
	}
	p.expect("on")
	if s.InSchemas = p.accept("all"); s.InSchemas {
		plural := p.expectPhrase("tables", "sequences", "functions", "procedures", "routines")
		p.expect("in", "schema")
		s.Kind, s.Objects = ObjectKind(strings.ToUpper(strings.TrimSuffix(plural, "s"))), p.objectNames(SchemaObject)
	} else {
		if s.Kind = TableObject; p.peek(1).isIdent() {
			s.Kind = p.objectKind("GRANT ON ")
		}
		s.Objects = p.objectNames(s.Kind)
	}
	p.expect(choose(revoke, "from", "to"))
	s.Roles = list(p, func(p *parser) string {
		p.accept("group")
		role := p.role()
		return choose(role == "public", "", role)
	})
	if revoke {
		p.cascade()
	} else {
		s.GrantOption = p.accept("with", "grant", "option")
	}
	return s
}
