package syntax

import "strings"

func (p *parser) role() string {
	switch {
	case p.acceptAny("current_user", "current_role"):
		return CurrentUser
	case p.accept("session_user"):
		return SessionUser
	case p.peek(0).class == reserved:
		p.unexpected()
	}
	return p.label()
}

func (p *parser) roleOptions() (options []Option) {
	for p.accept("with"); !p.atStatementEnd(); {
		o := Option{Position: p.pos()}
		if p.sees("encrypted", "password") {
			p.take()
		}
		switch o.Name = p.acceptPhrase("password", "connection limit", "valid until", "in role", "in group", "role", "user", "admin"); o.Name {
		case "":
			o.Name = p.label()
		case "in role", "in group", "role", "user", "admin":
			o.Name = strings.NewReplacer("group", "role", "user", "role").Replace(o.Name)
			o.List = list(p, (*parser).role)
			o.HasValue = true
		case "connection limit":
			o.Value = p.number()
			o.HasValue = true
		default:
			if o.HasValue = o.Name != "password" || !p.accept("null"); o.HasValue {
				o.Value = p.str()
			}
		}
		options = append(options, o)
	}
	return options
}

func (p *parser) alterRole(at Position, name string) Definition {
	s := &AlterSettings{Position: at, Role: name}
	if p.accept("in", "database") {
		s.Database = p.ident()
	} else if !p.seesAny("set", "reset") {
		return &DefineRole{Position: at, Name: name, Alter: true, Options: p.roleOptions()}
	}
	return p.alterSettings(s)
}

func (p *parser) alterSettings(s *AlterSettings) Definition {
	at := p.pos()
	if p.either("set", "reset") {
		s.Set = p.setting(at)
	} else {
		s.Set = &Set{Position: at, Name: p.settingName()}
	}
	return s
}

func (p *parser) disown(at Position, reassign bool) Definition {
	p.expect("owned", "by")
	s := &Disown{Position: at, Roles: list(p, (*parser).role)}
	if reassign {
		p.expect("to")
		s.Heir = p.role()
	} else {
		s.Cascade = p.cascade()
	}
	return s
}

func (p *parser) privilege() Privilege {
	name := p.label()
	if name == "all" {
		p.accept("privileges")
	}
	return Privilege{name, optional(p, (*parser).ident)}
}

func (p *parser) grant(at Position, revoke bool) Definition {
	option := ""
	if revoke && p.peek(1).is("option") {
		option = p.expectPhrase("grant", "admin", "inherit", "set")
		p.expect("option", "for")
	}
	s := &Grant{Position: at, Revoke: revoke, GrantOption: option == "grant", Privileges: list(p, (*parser).privilege)}
	if !s.GrantOption && (option != "" || !p.sees("on")) {
		return p.grantRole(s, option)
	}
	p.expect("on")
	if s.InSchemas = p.accept("all"); s.InSchemas {
		s.Kind = p.pluralKind("tables", "sequences", "functions", "procedures", "routines")
		p.expect("in", "schema")
		s.Objects = p.objectNames(SchemaObject)
	} else {
		s.Kind = TableObject
		if p.peek(1).isIdent() {
			p.lacks("GRANT ON ", "parameter")
			s.Kind = p.objectKind("GRANT ON ")
		}
		s.Objects = p.objectNames(s.Kind)
	}
	return p.grantees(s)
}

func (p *parser) pluralKind(plurals ...string) ObjectKind {
	return ObjectKind(strings.ToUpper(strings.TrimSuffix(p.expectPhrase(plurals...), "s")))
}

func (p *parser) grantees(s *Grant) Definition {
	p.expect(granteeWord(s.Revoke))
	s.Roles = list(p, func(p *parser) string {
		p.accept("group")
		role := p.role()
		if role == "public" {
			return ""
		}
		return role
	})
	s.GrantOption = s.GrantOption || !s.Revoke && p.accept("with", "grant", "option")
	s.Grantor = p.grantor()
	s.Cascade = s.Revoke && p.cascade()
	return s
}

func granteeWord(revoke bool) string {
	if revoke {
		return "from"
	}
	return "to"
}

func (p *parser) grantor() string {
	if p.accept("granted", "by") {
		return p.role()
	}
	return ""
}

// grantRole parses the rest of a GRANT whose privileges have turned out to be roles.
func (p *parser) grantRole(start *Grant, revokedOption string) Definition {
	s := &GrantRole{Position: start.Position, Revoke: start.Revoke, Options: map[string]bool{}}
	for _, role := range start.Privileges {
		if role.Columns != nil {
			p.unexpected()
		}
		s.Roles = append(s.Roles, role.Name)
	}
	p.expect(granteeWord(s.Revoke))
	s.Members = list(p, (*parser).role)
	if revokedOption != "" {
		s.Options[revokedOption] = false
	}
	for more := !s.Revoke && p.accept("with"); more; more = p.accept(",") {
		name := p.expectPhrase("admin", "inherit", "set")
		s.Options[name] = p.expectPhrase("option", "true", "false") != "false"
	}
	s.Grantor = p.grantor()
	s.Cascade = s.Revoke && p.cascade()
	return s
}

func (p *parser) defaultPrivileges(at Position) Definition {
	s := &Grant{Position: at, Default: true}
	for p.seesAny("for", "in") {
		if p.expectPhrase("for role", "for user", "in schema") == "in schema" {
			s.Objects = p.objectNames(SchemaObject)
		} else {
			s.Creators = list(p, (*parser).role)
		}
	}
	s.Revoke = p.either("revoke", "grant")
	s.GrantOption = s.Revoke && p.accept("grant", "option", "for")
	s.Privileges = list(p, (*parser).privilege)
	p.expect("on")
	p.lacks("", "large objects")
	s.Kind = p.pluralKind("tables", "sequences", "functions", "routines", "types", "schemas")
	return p.grantees(s)
}
