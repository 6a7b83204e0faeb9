package memory

import (
	"context"

	"github.com/quoratedb/quorate/internal/assert"
)

// Account is the memory of one client. It takes from the pool in steps, so most changes of its
// reservations need no lock. An account and its reservations are not safe for concurrent use.
//
// Invariant: 0 <= used <= granted.
type Account struct {
	pool *Pool
	api  API
	used int64 // the sum of its reservations
	// granted is what it has from the pool. It changes only under the pool's mutex.
	granted int64
	lasting bool // see OpenLasting
}

// minStepBytes is the least that an account takes from the pool at once.
const minStepBytes = 8 << 10

// step is the slack that an account of this size takes with each grant. It keeps up to twice that.
func step(used int64) int64 { return max(minStepBytes, used/32) }

// Open returns an empty account. It must be closed, unless all its reservations are freed.
func (p *Pool) Open(api API) *Account { return &Account{pool: p, api: api} }

// OpenLasting is Open for what belongs to the member and outlasts requests. No client waits for it to be freed.
func (p *Pool) OpenLasting(api API) *Account { return &Account{pool: p, api: api, lasting: true} }

// Bytes is the sum of the account's reservations.
func (a *Account) Bytes() int { return int(a.used) }

// Limit returns the most that the account could ever hold.
func (a *Account) Limit() int { return int(a.pool.Limit(a.api)) }

// Close returns all that the account holds. It may be used again only if its reservations were freed.
func (a *Account) Close() {
	a.used = 0
	if a.granted > 0 {
		a.pool.release(a, a.granted)
	}
}

// Reserve returns an empty reservation. What it is for, such as "a sort", is named in a [Shortage].
func (a *Account) Reserve(purpose string) Reservation {
	return Reservation{account: a, purpose: purpose}
}

// Reservation is the part of an account that one thing holds. It must not be copied once it has grown.
type Reservation struct {
	account *Account
	purpose string
	bytes   int64
}

// Bytes is the size of the reservation.
func (r *Reservation) Bytes() int { return int(r.bytes) }

// TryGrow adds to the reservation if memory is plentiful. If not, it reports false at once, and the
// caller should spill or do without.
func (r *Reservation) TryGrow(bytes int) bool {
	a := r.account
	if missing := a.used + int64(bytes) - a.granted; missing > 0 && !a.pool.tryAcquire(a, missing) {
		return false
	}
	r.add(int64(bytes))
	return true
}

// Grow adds to the reservation, and waits for other clients to free memory if it must. It fails with
// a *[Shortage], or with the cause of the context's end, and then has added nothing.
func (r *Reservation) Grow(ctx context.Context, bytes int) error {
	a := r.account
	if missing := a.used + int64(bytes) - a.granted; missing > 0 {
		if err := a.pool.acquire(ctx, a, missing, r.purpose); err != nil {
			return err
		}
	}
	r.add(int64(bytes))
	return nil
}

// Resize grows or shrinks the reservation to a size. It fails as Grow does.
func (r *Reservation) Resize(ctx context.Context, bytes int) error {
	switch more := bytes - r.Bytes(); {
	case more > 0:
		return r.Grow(ctx, more)
	case more < 0:
		r.Shrink(-more)
	}
	return nil
}

// GrowNow is Grow for a caller that cannot wait.
func (r *Reservation) GrowNow(bytes int) error {
	a := r.account
	if missing := a.used + int64(bytes) - a.granted; missing > 0 {
		if err := a.pool.acquireNow(a, missing, r.purpose); err != nil {
			return err
		}
	}
	r.add(int64(bytes))
	return nil
}

// Renew is for a cache that an idle client keeps. It gives back a large reservation unless memory is still
// plentiful, and reports whether the cache may stay.
func (r *Reservation) Renew() bool {
	bytes := r.Bytes()
	if bytes <= smallAccountBytes {
		return true
	}
	r.Free()
	return r.TryGrow(bytes)
}

// TakeAll moves the bytes of another reservation of the same account to r. No other client can take them in between.
func (r *Reservation) TakeAll(other *Reservation) {
	r.bytes += other.bytes
	other.bytes = 0
}

// Shrink gives back a part of the reservation.
func (r *Reservation) Shrink(bytes int) {
	r.add(-int64(bytes))
	a := r.account
	if slack := a.granted - a.used; slack > 2*step(a.used) {
		a.pool.release(a, slack-step(a.used))
	}
}

// Free gives back the whole reservation, which may grow again. It does nothing to the zero value.
func (r *Reservation) Free() {
	if r.bytes > 0 {
		r.Shrink(r.Bytes())
	}
}

func (r *Reservation) add(bytes int64) {
	r.bytes += bytes
	r.account.used += bytes
	if r.bytes < 0 || r.account.used < 0 {
		assert.Failf("the reservation for %s is left with %d bytes, and its account with %d", r.purpose, r.bytes, r.account.used)
	}
}
