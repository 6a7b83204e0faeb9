package sql

import (
	"encoding/binary"
	"slices"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// The bounds of the plan cache. The size of a plan follows that of its text.
const (
	maxCachedText  = 16 << 10 // of one statement
	maxCacheText   = 1 << 20  // of all
	planOverhead   = 256      // counted for each plan, on top of its text
	maxPlansPerKey = 8
)

// planSettings are the settings that decide what names and literals mean.
type planSettings struct {
	searchPath, dateStyle, byteaOutput string
	location                           *time.Location
	noOptimizer, noIndexes             bool
	noIndexScans, noSeqScans           bool
}

// compiled is a statement that is ready to run. It is immutable.
type compiled struct {
	options plan.Options
	query   *bind.Query
	program *exec.Program
	lock    *lockmgr.Lock // see tableLock
	// literals are those of the text that it was made from. Other texts may
	// differ in the ones that are lifted, which have become parameters.
	literals []syntax.Literal
	lifted   []bool
	cost     int
}

// isCurrent reports whether a session's catalog still has what the plan was made from, and its names
// still mean that. This is all that a prepared statement asks, so that it keeps the constants that
// it was parsed with.
func (c *compiled) isCurrent(s *Session) bool {
	return c.options == s.planOptions() && c.query.Dependencies.Hold(s.catalog)
}

// serves reports whether the plan is what a session would make of the same text with these literals.
func (c *compiled) serves(s *Session, literals []syntax.Literal) bool {
	for i := range literals {
		if !c.lifted[i] && literals[i].Text != c.literals[i].Text {
			return false
		}
	}
	return c.isCurrent(s) && c.query.Literals.SameIn(s)
}

// planCache keeps the plans of one member, and evicts at random when it is full.
type planCache struct {
	mu    sync.RWMutex
	plans map[string][]*compiled // newest last; a list is replaced, and never changed
	cost  int
}

func (c *planCache) candidates(key []byte) []*compiled {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.plans[string(key)]
}

// find may read the store through the session's catalog, which must be using a live reader.
func (c *planCache) find(key []byte, s *Session, literals []syntax.Literal) *compiled {
	for _, plan := range slices.Backward(c.candidates(key)) {
		if plan.serves(s, literals) {
			return plan
		}
	}
	return nil
}

func (c *planCache) add(key string, plan *compiled) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.plans == nil {
		c.plans = map[string][]*compiled{}
	}
	for victim, plans := range c.plans {
		if c.cost+plan.cost <= maxCacheText {
			break
		}
		c.evict(victim, len(plans))
	}
	if len(c.plans[key]) == maxPlansPerKey {
		c.evict(key, 1)
	}
	c.plans[key] = append(slices.Clip(c.plans[key]), plan)
	c.cost += plan.cost
}

// evict drops the oldest plans of a key.
func (c *planCache) evict(key string, count int) {
	for _, plan := range c.plans[key][:count] {
		c.cost -= plan.cost
	}
	c.plans[key] = c.plans[key][count:]
	if len(c.plans[key]) == 0 {
		delete(c.plans, key)
	}
}

// compile binds a statement. The plan may serve other statements unless it holds
// what would be different next time, as the literal 'now' is.
func (s *Session) compile(stmt syntax.Statement, params []*types.Type, lift bool) (plan *compiled, reusable bool, err error) {
	s.engine.metrics.plans.Inc()
	env := s.bindEnv
	env.LiftLiterals = lift
	query, err := bind.Statement(&env, stmt, params)
	if err != nil {
		return nil, false, err
	}
	plan = &compiled{options: s.planOptions(), query: query, lock: tableLock(query.Rel)}
	plan.program = exec.Prepare(query, plan.options)
	return plan, query.Literals.Repeatable() && query.Rebind == nil, nil
}

// The first byte of a key in the cache.
const (
	keyOfText        = 't'
	keyOfFingerprint = 'f'
)

// newPlanKey starts a key in the session's buffer. Databases do not share plans, and so do not
// compete for the places under one key.
func (s *Session) newPlanKey(kind byte) []byte {
	return binary.BigEndian.AppendUint32(append(s.planKey[:0], kind), uint32(s.catalog.Database.ID))
}

// planByText plans a statement that may have parameters.
func (s *Session) planByText(st *Statement, params []*types.Type) (*compiled, error) {
	cacheable := st.text != "" && len(st.text) <= maxCachedText
	var key []byte
	if cacheable {
		key = append(append(s.newPlanKey(keyOfText), st.text...), 0)
		for _, t := range params {
			key = binary.AppendUvarint(key, uint64(t.OID))
		}
		s.planKey = key
		if plan := s.engine.plans.find(key, s, nil); plan != nil {
			return plan, nil
		}
	}
	plan, reusable, err := s.compile(st.tree, params, false)
	if reusable && cacheable {
		plan.cost = len(st.text) + planOverhead
		s.engine.plans.add(string(key), plan)
	}
	return plan, err
}

// fingerprint reports whether text is one query that is worth caching, and if so
// leaves its key and its literals for planByFingerprint.
func (s *Session) fingerprint(text string) (ok bool) {
	if len(text) <= maxCachedText {
		s.planKey, s.literals, ok = syntax.Fingerprint(text, s.newPlanKey(keyOfFingerprint), s.literals[:0])
	}
	return ok
}

// planByFingerprint plans the text of a simple query, without parsing it if it
// differs from an earlier one only in literals. It appends those to params.
func (s *Session) planByFingerprint(text string, params []types.Value) (*compiled, []types.Value, error) {
	if plan := s.engine.plans.find(s.planKey, s, s.literals); plan != nil && s.checkReadOnly(plan.query) == nil {
		if params, ok := s.liftedParams(plan, params); ok {
			return plan, params, nil
		}
	}
	tree, err := syntax.ParseOne(text)
	if err != nil {
		return nil, nil, err
	}
	plan, reusable, err := s.compile(tree, nil, true)
	if err != nil {
		return nil, nil, err
	}
	params, ok := s.liftedParams(plan, params)
	// As a constant, a literal is either fine or gets an error that points at it. That error comes
	// before a read-only transaction's.
	if !ok || s.checkReadOnly(plan.query) != nil {
		plan, _, err = s.compile(tree, nil, false)
		return plan, nil, err
	}
	if reusable {
		plan.literals, plan.lifted = slices.Clone(s.literals), make([]bool, len(s.literals))
		for _, ordinal := range plan.query.Lifted {
			plan.lifted[ordinal-1] = true
		}
		plan.cost = len(text) + planOverhead
		s.engine.plans.add(string(s.planKey), plan)
	}
	return plan, params, nil
}

func (s *Session) liftedParams(plan *compiled, params []types.Value) ([]types.Value, bool) {
	for i, ordinal := range plan.query.Lifted {
		v, err := plan.query.Params[i].Parse(s, s.literals[ordinal-1].Text)
		if err != nil {
			return nil, false
		}
		params = append(params, v)
	}
	return params, true
}
