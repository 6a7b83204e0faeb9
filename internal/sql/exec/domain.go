package exec

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/table"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// maxCompiledDomains bounds what a [DomainChecker] keeps.
const maxCompiledDomains = 1024

// DomainChecker enforces the constraints of domains for one session. It is the one place that does:
// input functions, casts and all else that makes a value come here through [types.Type.Constrain].
type DomainChecker struct {
	names  *bind.Env
	env    *Env
	known  map[types.OID]*compiledDomain
	memory memory.Reservation // of those
}

// compiledDomain has the constraints of a domain and of those under it.
type compiledDomain struct {
	typ          *types.Type
	notNull      bool
	checks       []compiledCheck // in the order in which PostgreSQL tests them
	dependencies *catalog.Dependencies
	// running is set while its checks hold a value in their registers.
	running bool
	bytes   int
}

type compiledCheck struct {
	name string
	eval table.Eval
}

// NewDomainChecker returns a checker that works in a session's environment.
func NewDomainChecker(names *bind.Env, env *Env) *DomainChecker {
	return &DomainChecker{names: names, env: env, known: map[types.OID]*compiledDomain{}, memory: env.Memory.Reserve("the checks of domains")}
}

// Tidy is called between a client's requests. The checker keeps much only while memory is plentiful.
func (c *DomainChecker) Tidy() {
	if !c.memory.Renew() {
		c.forget()
	}
}

func (c *DomainChecker) forget() {
	clear(c.known)
	c.memory.Free()
}

// Check refuses a value that the domain does not allow. It goes by the domain as the catalog has it
// now, since the caller's Type may be as old as a prepared statement.
func (c *DomainChecker) Check(ctx context.Context, domain *types.Type, v types.Value) error {
	d, err := c.compiled(domain)
	if err != nil {
		return err
	}
	if d.notNull && v.IsNull() {
		return d.violation(sqlerr.New(sqlerr.NotNullViolation, "domain %s does not allow null values", d.typ))
	}
	d.running = true
	defer func() { d.running = false }()
	for _, check := range d.checks {
		passed, err := check.eval(ctx, []types.Value{v})
		if err != nil {
			return err
		}
		if !passed.IsNull() && !passed.Bool() {
			refusal := sqlerr.New(sqlerr.CheckViolation, `value for domain %s violates check constraint "%s"`, d.typ, check.name)
			return d.violation(refusal.WithConstraint(check.name))
		}
	}
	return nil
}

func (d *compiledDomain) violation(err *sqlerr.Error) error {
	err.Schema = d.typ.Schema
	err.DataType = d.typ.Name
	return err
}

func (c *DomainChecker) compiled(domain *types.Type) (_ *compiledDomain, err error) {
	// A check can call a function that makes a value of the same domain. That gets a copy of its own.
	if d := c.known[domain.OID]; d != nil && !d.running && d.dependencies.Hold(c.names.Catalog) {
		return d, nil
	}
	d := &compiledDomain{}
	d.dependencies = c.names.Catalog.Track(func() {
		d.typ, err = c.names.Catalog.TypeByOID(domain.OID)
		if err == nil {
			d.typ = cmp.Or(d.typ, domain) // A query of the past may name one that has been dropped.
			err = c.addConstraints(d, d.typ.Domain)
		}
	})
	if err != nil {
		return nil, err
	}
	if len(c.known) >= maxCompiledDomains {
		c.forget()
	}
	bytes := c.memory.Bytes() + d.bytes
	if replaced := c.known[domain.OID]; replaced != nil {
		bytes -= replaced.bytes
	}
	if err := c.memory.Resize(c.env.Values.Context(), bytes); err != nil {
		return nil, err
	}
	c.known[domain.OID] = d
	return d, nil
}

func (c *DomainChecker) addConstraints(d *compiledDomain, domain *types.Domain) error {
	if domain == nil {
		return nil
	}
	if err := c.addConstraints(d, domain.Base.Domain); err != nil {
		return err
	}
	d.notNull = d.notNull || domain.NotNull
	byName := func(a, b types.Check) int { return strings.Compare(a.Name, b.Name) }
	for _, check := range slices.SortedFunc(slices.Values(domain.Checks), byName) {
		condition, err := bind.DomainCheck(c.names, domain, check)
		if err != nil {
			return err
		}
		d.bytes += condition.Bytes
		if err := c.env.Values.Reserve(d.bytes); err != nil {
			return err
		}
		d.checks = append(d.checks, compiledCheck{check.Name, CompileScalar(c.env, condition)})
	}
	return nil
}
