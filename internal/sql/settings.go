package sql

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxSettings bounds the settings of a session, which may invent its own.
const maxSettings = 1000

// settings is an immutable set of values, so that a transaction or a savepoint
// can keep it by pointer.
type settings struct {
	changed map[string]string // by lower-case name; the rest have their defaults

	// Some of them, parsed.
	planSettings
	identity
	schemas                  []string
	isolation                string
	readOnly                 bool
	replica                  bool
	workMem                  int64
	statementTimeout         time.Duration
	lockTimeout              time.Duration
	idleTimeout              time.Duration
	idleInTransactionTimeout time.Duration
}

type settingsPair struct {
	current *settings
	session *settings // current without SET LOCAL: what a commit leaves
}

type sessionSettings struct {
	settingsPair
	initial  *settings // what RESET returns to
	atBegin  *settings // what a rollback returns to
	reported *settings // what the client knows
	// invented has the names that the session has made up. Once undone, they are empty rather than unknown.
	invented map[string]bool
}

func (c *settings) get(name string) (string, bool) {
	if value, ok := c.changed[name]; ok {
		return value, true
	}
	def, ok := definitions[name]
	return def.value, ok
}

// with returns a copy of c with one setting changed.
func (c *settings) with(name, value string) (*settings, error) {
	next := *c
	def, known := definitions[name]
	switch {
	case !known && !strings.Contains(name, "."):
		return nil, unknownSetting(name)
	case len(c.changed) >= maxSettings:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can change at most %d settings", maxSettings)
	case known && def.parse == nil:
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, name)
	case known:
		canonical, err := def.parse(&next, value)
		if sqlerr.CodeOf(err) == sqlerr.FeatureNotSupported {
			return nil, sqlerr.Unsupported(`the value "%s" for parameter "%s"`, value, def.name)
		} else if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, def.name, value)
		}
		value = canonical
	}
	next.changed = map[string]string{}
	maps.Copy(next.changed, c.changed)
	next.changed[name] = value
	return &next, nil
}

const replicationRoleSetting = "session_replication_role"

func forSuperusers(name string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, name)
}

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}

func (s *Session) useSettings(pair settingsPair) {
	unchanged := pair.current == s.settings.current
	s.settings.settingsPair = pair
	if unchanged {
		return
	}
	s.catalog.SearchPath, s.catalog.SessionUser = pair.current.schemas, pair.current.sessionUser
	s.catalog.SetRole(pair.current.role)
	s.tables.Replica = pair.current.replica
	s.tables.LockTimeout, s.execEnv.WorkMem = pair.current.lockTimeout, pair.current.workMem
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.Application, _ = pair.current.get("application_name")
}

func (s *Session) keepSettings() (restore func()) {
	kept := s.settings.settingsPair
	return func() { s.useSettings(kept) }
}

// Setting returns the value of a setting.
func (s *Session) Setting(name string) (string, bool) {
	switch name = strings.ToLower(name); name {
	case "transaction_isolation":
		return s.tx.isolation, true
	case "transaction_read_only":
		return onOff(s.tx.readOnly), true
	case "max_connections":
		return types.Int8.Text(s, types.NewInt(int64(s.engine.options.MaxConnections))), true
	}
	value, found := s.settings.current.get(name)
	return value, found || s.settings.invented[name]
}

// SetSetting changes a setting for the session or, if local, for the
// transaction. It returns the value as SHOW would.
func (s *Session) SetSetting(name, value string, local bool) (string, error) {
	name = strings.ToLower(name)
	if name == roleSetting || name == authorizationSetting {
		return value, s.setIdentity(name, value, local)
	}
	current, err := s.settings.current.with(name, value)
	if err != nil {
		return "", err
	}
	if name == replicationRoleSetting && !s.catalog.IsSuperuser() {
		return "", forSuperusers(name)
	}
	if _, known := definitions[name]; !known && len(s.settings.invented) < maxSettings {
		if s.settings.invented == nil {
			s.settings.invented = map[string]bool{}
		}
		s.settings.invented[name] = true
	}
	value, _ = current.get(name)
	pair := settingsPair{current, s.settings.session}
	switch {
	case name == "transaction_isolation":
		return value, s.setModes(syntax.TransactionModes{Isolation: value})
	case name == "transaction_read_only":
		return value, s.setModes(syntax.TransactionModes{ReadOnly: new(value == "on")})
	case local:
	case s.settings.session == s.settings.current:
		pair.session = current
	default:
		if pair.session, err = pair.session.with(name, value); err != nil {
			return "", err
		}
	}
	s.useSettings(pair)
	return value, nil
}

func (s *Session) set(stmt *syntax.Set) error {
	if stmt.Local {
		s.warnOutsideBlock("SET LOCAL")
	}
	value, err := s.settingValue(stmt)
	if err == nil {
		_, err = s.SetSetting(stmt.Name, value, stmt.Local)
	}
	return err
}

// settingValue returns the value that SET gives, as one text.
func (s *Session) settingValue(stmt *syntax.Set) (string, error) {
	values := stmt.Values
	switch name := strings.ToLower(stmt.Name); {
	case values == nil:
		value, _ := s.settings.initial.get(name)
		return value, nil
	case name == "search_path":
		values = slices.Clone(values)
		for i, schema := range values {
			values[i] = types.QuoteIdentifier(schema)
		}
	case len(values) > 1 && name != "datestyle":
		return "", sqlerr.New(sqlerr.InvalidParameterValue, "SET %s takes only one argument", stmt.Name)
	}
	return strings.Join(values, ", "), nil
}

func (s *Session) reset(name string) error {
	if name == "all" {
		initial := s.settings.initial // RESET ALL leaves the role alone
		s.useSettings(settingsPair{initial.withIdentityOf(s.settings.current), initial.withIdentityOf(s.settings.session)})
		return nil
	}
	return s.set(&syntax.Set{Name: name})
}

func (s *Session) resetAll() { s.useSettings(settingsPair{s.settings.initial, s.settings.initial}) }

// ReportSettings passes on the settings that clients track: all of them at
// first, and later those that have changed.
func (s *Session) ReportSettings(report func(name, value string)) {
	current, known := s.settings.current, s.settings.reported
	if current == known {
		return
	}
	for _, name := range reportedSettings {
		key := strings.ToLower(name)
		value, _ := current.get(key)
		if known != nil {
			if old, _ := known.get(key); old == value {
				continue
			}
		}
		report(name, value)
	}
	s.settings.reported = current
}

func showColumns(name string) []Column {
	if name == "all" {
		return textColumns("name", "setting", "description")
	} else if def, ok := definitions[strings.ToLower(name)]; ok {
		name = def.name
	}
	return textColumns(name)
}

func (s *Session) show(name string) (result, error) {
	rows := &storedRows{}
	if name == "all" {
		for _, def := range definitionList {
			value, _ := s.Setting(def.name)
			rows.addText(def.name, value, def.description)
		}
	} else if value, ok := s.Setting(name); ok {
		rows.addText(value)
	} else {
		return result{}, unknownSetting(name)
	}
	return result{Tag{Command: "SHOW"}, showColumns(name), rows}, nil
}
