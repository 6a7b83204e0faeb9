package sql

import (
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// sessionSettings runs SET, RESET and SHOW. A value lasts for one of three spans:
//
//	SET                      the session, unless it is rolled back
//	SET LOCAL                the transaction, or the routine if that has a SET clause for the same name
//	a routine's SET clause   the routine
type sessionSettings struct {
	session *Session
	settingsState
	initial  *settings // what RESET returns to
	reported *settings // what the client knows
	// custom has the names that the session has made up. Once undone, they are empty rather than unknown.
	custom map[string]bool
}

// settingsState is the part of a session's settings that a savepoint restores. All that it points to is
// immutable.
type settingsState struct {
	current   *settings
	committed *settings // what a commit would leave
	// clauses are the SET clauses of the running routines, innermost last. A SET removes those for its
	// name, since its value is to outlast them.
	clauses []setClause
}

// setClause is a routine's SET clause that is in force.
type setClause struct {
	name   string
	depth  int       // of the routine's frame
	before *settings // has the value to go back to
}

// use makes a state the session's, and passes on the settings that other packages keep a copy of.
func (c *sessionSettings) use(state settingsState) {
	unchanged := state.current == c.current
	c.settingsState = state
	if unchanged {
		return
	}
	s, current := c.session, state.current
	s.catalog.Names.SearchPath = current.schemas
	s.catalog.Access.SessionUser = current.sessionUser
	s.catalog.Access.SetRole(current.role)
	s.tables.Replica = current.replica
	s.tables.LockTimeout = current.lockTimeout
	s.execEnv.WorkMem = current.workMem
	s.mu.Lock()
	defer s.mu.Unlock()
	s.activity.Application, _ = current.get("application_name")
}

// useOnly makes one set of values the session's, with nothing left to undo.
func (c *sessionSettings) useOnly(values *settings) {
	c.use(settingsState{current: values, committed: values})
}

// keep returns what brings back the settings as they are now.
func (c *sessionSettings) keep() (restore func()) {
	kept := c.settingsState
	return func() { c.use(kept) }
}

// get returns the value of a setting.
func (c *sessionSettings) get(name string) (string, bool) {
	s := c.session
	name = strings.ToLower(name)
	switch name {
	case "transaction_isolation":
		return s.tx.isolation, true
	case "transaction_read_only":
		return onOff(s.tx.readOnly), true
	case catalog.SizeLimitSetting:
		return s.tx.showSizeLimit(), true
	case "max_connections":
		return strconv.Itoa(s.engine.options.MaxConnections), true
	}
	value, found := c.current.get(name)
	return value, found || c.custom[name]
}

// assign changes a setting for the session or, if local, for the transaction. It returns the value as
// SHOW would.
func (c *sessionSettings) assign(name, value string, local bool) (string, error) {
	name = strings.Clone(strings.ToLower(name)) // It may be a part of a long text.
	current, err := c.currentWith(name, strings.Clone(value))
	if err != nil {
		return "", err
	}
	value, _ = current.get(name)
	switch name {
	case "transaction_isolation":
		return value, c.session.tx.setModes(syntax.TransactionModes{Isolation: value})
	case "transaction_read_only":
		return value, c.session.tx.setModes(syntax.TransactionModes{ReadOnly: new(value == "on")})
	}
	state := c.settingsState
	state.current = current
	if !local {
		state.clauses = withoutClauses(state.clauses, func(clause setClause) bool { return clause.name == name })
		state.committed = current
		if c.committed != c.current {
			state.committed, err = c.committed.withValueOf(current, name)
		}
	}
	if err == nil {
		err = c.session.payForState(state)
	}
	if err == nil {
		c.use(state)
	}
	return value, err
}

func withoutClauses(clauses []setClause, match func(setClause) bool) []setClause {
	return slices.DeleteFunc(slices.Clone(clauses), match)
}

// currentWith returns the current settings with one changed, if the current user may change it so.
func (c *sessionSettings) currentWith(name, value string) (*settings, error) {
	if isIdentitySetting(name) {
		return c.currentWithIdentity(name, value)
	}
	next, err := c.current.with(name, value)
	if err != nil {
		return nil, err
	}
	if name == replicationRoleSetting && !c.session.catalog.Access.IsSuperuser() {
		return nil, forSuperusers(name)
	}
	if _, known := definitions[name]; !known && len(c.custom) < maxSettings {
		if c.custom == nil {
			c.custom = map[string]bool{}
		}
		c.custom[name] = true
	}
	return next, nil
}

// withClauses runs the body of a routine under its SET clauses. After an error it leaves the settings to
// the rollback that must follow.
func (c *sessionSettings) withClauses(clauses []catalog.Setting, body func() error) error {
	if len(clauses) == 0 {
		return body()
	}
	depth, outside := c.session.statement.depth, c.settingsState
	for _, clause := range clauses {
		if err := c.applyClause(clause, depth); err != nil {
			return err
		}
	}
	inside := c.current
	copies := c.session.memory.Reserve(sessionState)
	defer copies.Free()
	if err := copies.Grow(c.session.ctx, len(clauses)*inside.bytes); err != nil {
		return err
	}
	if err := body(); err != nil {
		return err
	}
	if c.current == inside { // The body has set nothing, which is nearly always so.
		c.use(outside)
		return nil
	}
	return c.undoClauses(depth)
}

func (c *sessionSettings) applyClause(clause catalog.Setting, depth int) error {
	name := strings.ToLower(clause.Name)
	if strings.HasPrefix(name, "transaction_") && name != "transaction_timeout" {
		return sqlerr.New(sqlerr.FeatureNotSupported, `parameter "%s" cannot be set locally in functions`, name)
	}
	value, err := c.valueOf(&syntax.Set{Name: name, Values: clause.Values})
	if err != nil {
		return err
	}
	state := c.settingsState
	state.clauses = append(slices.Clip(state.clauses), setClause{name: name, depth: depth, before: state.current})
	state.current, err = c.currentWith(name, value)
	if err == nil {
		c.use(state)
	}
	return err
}

// undoClauses takes back those clauses of the routine at a depth that no SET has overridden.
func (c *sessionSettings) undoClauses(depth int) (err error) {
	state := c.settingsState
	for _, clause := range slices.Backward(state.clauses) {
		if clause.depth != depth {
			break
		}
		state.current, err = state.current.withValueOf(clause.before, clause.name)
		if err != nil {
			return err
		}
		state.clauses = state.clauses[:len(state.clauses)-1]
	}
	c.use(state)
	return nil
}

// checkClause checks a routine's SET clause, and returns the values to store. As for a routine's body,
// check_function_bodies turns the check off, so that a dump can be restored in any order.
func (c *sessionSettings) checkClause(stmt *syntax.Set) ([]string, error) {
	value, err := c.valueOf(stmt)
	if checks, _ := c.get("check_function_bodies"); checks == "on" && err == nil {
		_, err = c.checkStored(stmt)
	}
	switch {
	case !stmt.FromCurrent:
		return stmt.Values, err
	case strings.EqualFold(stmt.Name, "search_path") && len(c.current.schemas) > 0:
		return c.current.schemas, err
	}
	return []string{value}, err
}

// set runs SET.
func (c *sessionSettings) set(stmt *syntax.Set) error {
	value, err := c.valueOf(stmt)
	if err == nil {
		_, err = c.assign(stmt.Name, value, stmt.Local)
	}
	return err
}

// setDefaultModes runs SET SESSION CHARACTERISTICS AS TRANSACTION.
func (c *sessionSettings) setDefaultModes(modes syntax.TransactionModes) (err error) {
	if modes.AsOf != nil {
		return sqlerr.Unsupported("AS OF SYSTEM TIME for a whole session")
	}
	if modes.Isolation != "" {
		_, err = c.assign("default_transaction_isolation", modes.Isolation, false)
	}
	if modes.ReadOnly != nil && err == nil {
		_, err = c.assign("default_transaction_read_only", onOff(*modes.ReadOnly), false)
	}
	return err
}

// reset runs RESET. RESET ALL leaves the role alone.
func (c *sessionSettings) reset(name string) error {
	if name != "all" {
		return c.set(&syntax.Set{Name: name})
	}
	c.use(settingsState{
		current:   c.initial.withIdentityOf(c.current),
		committed: c.initial.withIdentityOf(c.committed),
		clauses:   withoutClauses(c.clauses, func(clause setClause) bool { return !isIdentitySetting(clause.name) }),
	})
	return nil
}

// valueOf returns the value that SET gives, as one text.
func (c *sessionSettings) valueOf(stmt *syntax.Set) (string, error) {
	values := stmt.Values
	switch name := strings.ToLower(stmt.Name); {
	case stmt.FromCurrent:
		value, found := c.get(name)
		if !found {
			return "", unknownSetting(name)
		}
		return value, nil
	case values == nil:
		value, _ := c.initial.get(name)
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

func showColumns(name string) []Column {
	if name == "all" {
		return textColumns("name", "setting", "description")
	} else if def, ok := definitions[strings.ToLower(name)]; ok {
		name = def.name
	}
	return textColumns(name)
}

func (c *sessionSettings) show(name string) (result, error) {
	var values []types.Value
	if name == "all" {
		for _, def := range definitionList {
			value, _ := c.get(def.name)
			values = appendTexts(values, def.name, value, def.description)
		}
	} else if value, ok := c.get(name); ok {
		values = appendTexts(values, value)
	} else {
		return result{}, unknownSetting(name)
	}
	return c.session.withRows(result{tag: Tag{Command: "SHOW"}, outputs: showColumns(name)}, values)
}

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
