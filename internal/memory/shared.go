package memory

import "github.com/quoratedb/quorate/internal/assert"

// Shared is a reservation for something that has several users, such as a parse tree that a prepared
// statement and its portals point at. It is freed when the last of them releases it.
type Shared struct {
	Reservation
	users int
}

// Share returns an empty reservation whose only user is the caller.
func (a *Account) Share(purpose string) *Shared { return &Shared{a.Reserve(purpose), 1} }

// Retain adds a user, and returns s. It does nothing to nil.
func (s *Shared) Retain() *Shared {
	if s != nil {
		s.users++
	}
	return s
}

// Release removes a user. It does nothing to nil.
func (s *Shared) Release() {
	if s == nil {
		return
	}
	s.users--
	if s.users < 0 {
		assert.Failf("the reservation for %s is released too often", s.purpose)
	}
	if s.users == 0 {
		s.Free()
	}
}
