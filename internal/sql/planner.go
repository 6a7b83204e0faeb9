package sql

import (
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/plan"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// planner finds the plan for a session's statement: the one that it had last time, or one from the
// member's cache, or else a new one. Its caller has taken the statement's snapshot.
type planner struct {
	session *Session
	// key and literals describe the simple query that was given to fingerprint last.
	key      []byte
	literals []syntax.Literal
	textKey  []byte // scratch
}

func (p *planner) options() plan.Options {
	current := p.session.settings.current
	return plan.Options{
		Statistics:    p.session.engine.statistics,
		NoOptimizer:   current.noOptimizer,
		NoIndexes:     current.noIndexes || current.noIndexScans,
		AvoidSeqScans: current.noSeqScans,
	}
}

// isCurrent reports whether the session's catalog still has what a plan was made from, and its names
// still mean that. This is all that a prepared statement asks, so that it keeps the constants that it
// was parsed with.
func (p *planner) isCurrent(plan *compiled) bool {
	return plan.options == p.options() && plan.query.Dependencies.Hold(p.session.catalog)
}

// cached returns a plan that the session would make itself of a text with this key and these literals.
func (p *planner) cached(key []byte, literals []syntax.Literal) *compiled {
	for _, plan := range slices.Backward(p.session.engine.plans.lookUp(key)) {
		if plan.fitsLiterals(literals) && p.isCurrent(plan) && plan.query.Literals.SameIn(&p.session.env) {
			return plan
		}
	}
	return nil
}

// current returns the plan of a prepared statement, which it makes anew if need be.
func (p *planner) current(prepared *Prepared) (plan *compiled, err error) {
	if prepared.plan != nil && p.isCurrent(prepared.plan) {
		return prepared.plan, nil
	}
	if prepared.source != nil {
		plan, err = p.forRoutine(prepared)
	} else {
		plan, err = p.forClient(prepared)
	}
	if err == nil && prepared.paysForPlan() {
		err = prepared.payForPlan(p.session, plan, prepared.usesCached != nil)
	}
	if err != nil {
		return nil, err
	}
	prepared.plan = plan
	return plan, nil
}

// envFor returns what the names in a prepared statement are resolved in.
func (p *planner) envFor(prepared *Prepared) bind.Env {
	env := p.session.bindEnv
	env.Variables = prepared.variables()
	_, declares := prepared.tree.(*syntax.Declare)
	env.ForCursor = declares || prepared.source != nil && prepared.source.ForCursor
	return env
}

func (p *planner) forRoutine(prepared *Prepared) (*compiled, error) {
	return p.compile(p.envFor(prepared), plannedPart(prepared.tree), prepared.Params)
}

// forClient plans a statement whose columns and parameters the client may have been told.
func (p *planner) forClient(prepared *Prepared) (*compiled, error) {
	params := make([]*types.Type, len(prepared.Params))
	for i, old := range prepared.Params {
		current, err := p.typeByOID(old.OID)
		if err != nil {
			return nil, err
		}
		params[i] = current
	}
	plan, err := p.byText(prepared, params)
	if err != nil || prepared.plan == nil {
		return plan, err
	}
	sameType := func(a, b Column) bool { return a.Type.Is(b.Type) && a.Type.Mod == b.Type.Mod }
	if !slices.EqualFunc(prepared.plan.query.Outputs, plan.query.Outputs, sameType) {
		return nil, sqlerr.New(sqlerr.FeatureNotSupported, "cached plan must not change result type")
	}
	prepared.Params = plan.query.Params
	return plan, nil
}

func (p *planner) typeByOID(oid types.OID) (*types.Type, error) {
	if oid == 0 {
		return types.Unknown, nil
	}
	if t := types.ByOID(oid); t != nil {
		return t, nil
	}
	if err := p.session.tx.needCatalog(); err != nil {
		return nil, err
	}
	t, err := p.session.catalog.TypeByOID(oid)
	if t == nil && err == nil {
		err = sqlerr.New(sqlerr.UndefinedObject, "type with OID %d does not exist", oid)
	}
	return t, err
}

// compile binds a query, and makes a program of it.
func (p *planner) compile(env bind.Env, stmt syntax.Statement, params []*types.Type) (*compiled, error) {
	p.session.engine.metrics.plans.Inc()
	query, err := bind.Statement(&env, stmt, params)
	if err != nil {
		return nil, err
	}
	options := p.options()
	return &compiled{options: options, query: query, program: exec.Prepare(query, options), lock: tableLock(query.Rel), pure: query.IsPure()}, nil
}

// The first byte of a key in the cache.
const (
	keyOfText        = 't'
	keyOfFingerprint = 'f'
)

// newKey starts a key in a buffer. Databases do not share plans, and so do not compete for the places
// under one key.
func (p *planner) newKey(buffer []byte, kind byte) []byte {
	return binary.BigEndian.AppendUint32(append(buffer[:0], kind), uint32(p.session.catalog.Database.ID))
}

// byText plans a statement that may have parameters.
func (p *planner) byText(prepared *Prepared, params []*types.Type) (*compiled, error) {
	query := plannedPart(prepared.tree)
	if prepared.text == "" || len(prepared.text) > maxCachedText {
		return p.compile(p.envFor(prepared), query, params)
	}
	p.textKey = append(append(p.newKey(p.textKey, keyOfText), prepared.text...), 0)
	for _, t := range params {
		p.textKey = binary.AppendUvarint(p.textKey, uint64(t.OID))
	}
	if plan := p.cached(p.textKey, nil); plan != nil {
		return plan, nil
	}
	key := string(p.textKey) // Binding can run a domain's check, which can come back here.
	plan, err := p.compile(p.envFor(prepared), query, params)
	if err == nil && plan.shareable() {
		p.session.engine.plans.add(key, prepared.text, plan)
	}
	return plan, err
}

// fingerprint reports whether text is one query that is worth caching, and if so keeps its key and its
// literals for byFingerprint.
func (p *planner) fingerprint(text string) (ok bool) {
	if len(text) <= maxCachedText {
		p.key, p.literals, ok = syntax.Fingerprint(text, p.newKey(p.key, keyOfFingerprint), p.literals[:0])
	}
	return ok
}

// byFingerprint plans the text of a simple query, without parsing it if it differs from an earlier one
// only in literals. It appends the values of those to params.
func (p *planner) byFingerprint(text string, params []types.Value) (*compiled, []types.Value, error) {
	s := p.session
	if plan := p.cached(p.key, p.literals); plan != nil && s.tx.checkQuery(plan.query) == nil {
		if params, ok := p.liftedParams(plan, params); ok {
			return plan, params, nil
		}
	}
	parsed, err := s.reserveText(text)
	if err != nil {
		return nil, nil, err
	}
	defer parsed.Release()
	tree, err := syntax.ParseOneIn(s.task, text)
	if err != nil {
		return nil, nil, err
	}
	lifting := s.bindEnv
	lifting.LiftLiterals = true
	plan, err := p.compile(lifting, tree, nil)
	if err != nil {
		return nil, nil, err
	}
	params, ok := p.liftedParams(plan, params)
	// The statement is about to fail. If a literal is at fault, the error must point at it and come before
	// that of a read-only transaction. Binding the literals as constants gives just that.
	if !ok || s.tx.checkQuery(plan.query) != nil {
		plan, err = p.compile(s.bindEnv, tree, nil)
		return plan, nil, err
	}
	if plan.shareable() {
		plan.literals = slices.Clone(p.literals)
		plan.lifted = make([]bool, len(p.literals))
		for _, ordinal := range plan.query.Lifted {
			plan.lifted[ordinal-1] = true
		}
		s.engine.plans.add(string(p.key), text, plan)
	}
	return plan, params, nil
}

// liftedParams appends the values of the literals that a plan has made parameters of. It reports false
// if one is not valid for its type.
func (p *planner) liftedParams(plan *compiled, params []types.Value) ([]types.Value, bool) {
	for i, ordinal := range plan.query.Lifted {
		v, err := plan.query.Params[i].Parse(&p.session.env, p.literals[ordinal-1].Text)
		if err != nil {
			return nil, false
		}
		params = append(params, v)
	}
	return params, true
}
