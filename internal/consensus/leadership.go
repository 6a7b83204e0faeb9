package consensus

import (
	"time"
)

// Leadership is who leads which term, as far as this member knows. It never changes.
type Leadership struct {
	// Leader is 0 while there is none.
	Leader, Term uint64
	// LostAt is when this member last knew of a leader, or else started. It is zero while there is one.
	LostAt time.Time
	// Changed is closed when another Leadership has replaced this one.
	Changed chan struct{}
}

// next returns the leadership that follows this one.
func (l *Leadership) next(leader, term uint64, now time.Time) *Leadership {
	next := &Leadership{Leader: leader, Term: term, Changed: make(chan struct{})}
	switch {
	case leader != 0:
	case l.Leader != 0:
		next.LostAt = now
	default:
		next.LostAt = l.LostAt
	}
	return next
}
