package syntax

// These stand in a tree for roles. No real one can have their names, which hold a zero byte.
const (
	CurrentUser = "\x00current_user"
	SessionUser = "\x00session_user"
)

// DefineRole is CREATE ROLE or CREATE USER, or else ALTER ROLE. An attribute
// such as NOLOGIN is an option without a value.
type DefineRole struct {
	Position
	Name    string
	Alter   bool
	Login   bool // unless an option says otherwise
	Options []Option
}

// AlterSettings is ALTER ROLE or ALTER DATABASE with SET or RESET.
type AlterSettings struct {
	Position
	Role, Database string // one may be empty, for all
	Set            *Set   // without Values for RESET
}

// AlterDatabase is ALTER DATABASE with the options of CREATE DATABASE.
type AlterDatabase struct {
	Position
	Name    string
	Options []Option
}

// Privilege is a privilege as GRANT names it.
type Privilege struct {
	Name    string // "all" for ALL
	Columns []string
}

// Grant is GRANT or REVOKE of privileges, or else ALTER DEFAULT PRIVILEGES.
type Grant struct {
	Position
	Revoke      bool
	Privileges  []Privilege
	Kind        ObjectKind
	Objects     []ObjectName
	InSchemas   bool     // ALL ... IN SCHEMA: Objects are the schemas
	Roles       []string // "" is PUBLIC
	GrantOption bool
	Grantor     string
	Cascade     bool

	// Default is set for ALTER DEFAULT PRIVILEGES, whose Objects are schemas.
	Default  bool
	Creators []string
}

// GrantRole is GRANT or REVOKE of roles.
type GrantRole struct {
	Position
	Revoke         bool
	Roles, Members []string
	// Options holds "admin", "inherit" and "set", as far as they are named. REVOKE takes just those.
	Options map[string]bool
	Grantor string
	Cascade bool
}

// Disown is REASSIGN OWNED, or DROP OWNED if Heir is empty.
type Disown struct {
	Position
	Roles   []string
	Heir    string
	Cascade bool
}

func (s *DefineRole) Tag() string {
	if s.Alter {
		return "ALTER ROLE"
	}
	return "CREATE ROLE"
}
func (s *AlterSettings) Tag() string {
	if s.Role == "" {
		return "ALTER DATABASE"
	}
	return "ALTER ROLE"
}
func (*AlterDatabase) Tag() string { return "ALTER DATABASE" }
func (s *GrantRole) Tag() string {
	if s.Revoke {
		return "REVOKE ROLE"
	}
	return "GRANT ROLE"
}
func (s *Disown) Tag() string {
	if s.Heir == "" {
		return "DROP OWNED"
	}
	return "REASSIGN OWNED"
}
func (s *Grant) Tag() string {
	if s.Default {
		return "ALTER DEFAULT PRIVILEGES"
	}
	if s.Revoke {
		return "REVOKE"
	}
	return "GRANT"
}

func (*DefineRole) statement()    {}
func (*AlterSettings) statement() {}
func (*AlterDatabase) statement() {}
func (*Grant) statement()         {}
func (*GrantRole) statement()     {}
func (*Disown) statement()        {}
