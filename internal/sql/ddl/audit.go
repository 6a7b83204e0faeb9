package ddl

import (
	"fmt"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/syntax"
)

// noteAccessChange has a statement logged when its transaction commits, if it changes roles,
// privileges or owners.
func noteAccessChange(cmd *command, stmt syntax.Definition) {
	if words := describeAccessChange(stmt); words != nil {
		check(cmd.tables.AccessChanges.Add(cmd.Access.RoleName(cmd.Access.User), stmt.Tag()+" "+strings.Join(words, " ")))
	}
}

// describeAccessChange returns what follows a statement's tag in the log, or nil if it is not to be
// logged. It goes by the tree and not by the text, which may hold a password anywhere, even in a comment.
func describeAccessChange(stmt syntax.Definition) []string {
	switch s := stmt.(type) {
	case *syntax.DefineRole:
		return describeRole(s)
	case *syntax.GrantRole:
		return describeMembership(s)
	case *syntax.Grant:
		return describeGrant(s)
	case *syntax.AlterOwner:
		return []string{s.Object.Quoted(), "OWNER TO", roleNames(s.To)}
	case *syntax.AlterTable:
		return describeNewOwners(s.Name, s.Changes)
	case *syntax.Disown:
		if s.Heir == "" {
			return []string{"BY", roleNames(s.Roles...)}
		}
		return []string{"BY", roleNames(s.Roles...), "TO", roleNames(s.Heir)}
	case *syntax.AlterSettings:
		if s.Role != "" {
			return describeRoleSetting(s)
		}
	case *syntax.Rename:
		if s.Kind == syntax.RoleObject {
			return []string{roleNames(s.Object.Name.Name), "RENAME TO", roleNames(s.To)}
		}
	case *syntax.Drop:
		if s.Kind == syntax.RoleObject {
			return []string{objectNames(s.Objects)}
		}
	}
	return nil
}

func describeRole(s *syntax.DefineRole) []string {
	words := []string{roleNames(s.Name)}
	if s.Login && !s.Alter {
		words = append(words, "LOGIN")
	}
	for _, o := range s.Options {
		words = append(words, strings.ToUpper(o.Name))
		switch {
		case o.Name == "password" && o.Value == "":
			words = append(words, "NULL")
		case o.Name == "valid until" || o.Name == "connection limit":
			words = append(words, fmt.Sprintf("%q", o.Value))
		case o.List != nil:
			words = append(words, roleNames(o.List...))
		}
	}
	return words
}

// describeRoleSetting leaves out the value, which may be a secret.
func describeRoleSetting(s *syntax.AlterSettings) []string {
	words := []string{roleNames(s.Role)}
	if s.Database != "" {
		words = append(words, "IN DATABASE", syntax.QuoteIdent(s.Database))
	}
	switch {
	case s.Set.Name == "all":
		return append(words, "RESET ALL")
	case s.Set.Resets():
		return append(words, "RESET", syntax.QuoteIdent(s.Set.Name))
	}
	return append(words, "SET", syntax.QuoteIdent(s.Set.Name))
}

func describeMembership(s *syntax.GrantRole) []string {
	words := []string{roleNames(s.Roles...), toOrFrom(s.Revoke), roleNames(s.Members...)}
	for _, option := range []string{"admin", "inherit", "set"} {
		if value, named := s.Options[option]; named {
			words = append(words, fmt.Sprintf("(%s %t)", strings.ToUpper(option), value && !s.Revoke))
		}
	}
	return words
}

func describeGrant(s *syntax.Grant) (words []string) {
	if s.Creators != nil {
		words = append(words, "FOR ROLE", roleNames(s.Creators...))
	}
	privileges := joinEach(s.Privileges, func(p syntax.Privilege) string {
		if p.Columns == nil {
			return strings.ToUpper(p.Name)
		}
		return fmt.Sprintf("%s (%s)", strings.ToUpper(p.Name), joinEach(p.Columns, syntax.QuoteIdent))
	})
	words = append(words, privileges, "ON", string(s.Kind))
	if s.InSchemas || s.Default && s.Objects != nil {
		words = append(words, "IN SCHEMA")
	}
	if s.Objects != nil {
		words = append(words, objectNames(s.Objects))
	}
	words = append(words, toOrFrom(s.Revoke), roleNames(s.Roles...))
	if s.GrantOption {
		words = append(words, "(GRANT OPTION)")
	}
	return words
}

func describeNewOwners(object syntax.Name, changes []*syntax.Change) (words []string) {
	for _, change := range changes {
		if change.Kind == syntax.SetOwner {
			words = append(words, "OWNER TO", roleNames(change.Name))
		}
	}
	if words == nil {
		return nil
	}
	return slices.Insert(words, 0, object.Quoted())
}

func toOrFrom(revoke bool) string {
	if revoke {
		return "FROM"
	}
	return "TO"
}

func roleNames(names ...string) string {
	return joinEach(names, func(name string) string {
		switch name {
		case "":
			return "PUBLIC"
		case syntax.CurrentUser:
			return "CURRENT_USER"
		case syntax.SessionUser:
			return "SESSION_USER"
		}
		return syntax.QuoteIdent(name)
	})
}

func objectNames(objects []syntax.ObjectName) string {
	return joinEach(objects, syntax.ObjectName.Quoted)
}

func joinEach[T any](items []T, format func(T) string) string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = format(item)
	}
	return strings.Join(texts, ", ")
}
