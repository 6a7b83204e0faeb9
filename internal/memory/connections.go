package memory

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
)

// ErrTooManyConnections is wrapped by the refusal of a connection for which the others have left no share.
var ErrTooManyConnections = errors.New("connections have used up their share")

// Connections pays for those of one API. Each has an account of its own, which is a small one, so greedy
// requests cannot keep it out. But idle connections must leave room for requests, so together they get only a part.
type Connections struct {
	pool  *Pool
	api   API
	share float64 // of the API's limit
	bytes atomic.Int64
}

// NewConnections lets connections take a share, from 0 to 1, of an API's memory.
func (p *Pool) NewConnections(api API, share float64) *Connections {
	return &Connections{pool: p, api: api, share: share}
}

// Admit reserves a connection's memory until release is called. It may wait for that, as Reservation.Grow does.
func (c *Connections) Admit(ctx context.Context, bytes int) (release func(), err error) {
	return c.admit(bytes, func(r *Reservation) error { return r.Grow(ctx, bytes) })
}

// AdmitNow is Admit without waiting.
func (c *Connections) AdmitNow(bytes int) (release func(), err error) {
	return c.admit(bytes, func(r *Reservation) error { return r.GrowNow(bytes) })
}

func (c *Connections) admit(bytes int, grow func(*Reservation) error) (release func(), err error) {
	account := c.pool.Open(c.api)
	release = func() {
		account.Close()
		c.bytes.Add(-int64(bytes))
	}
	if float64(c.bytes.Add(int64(bytes))) > c.share*float64(c.pool.Limit(c.api)) {
		err = fmt.Errorf("%w of a --memory-budget of %d MiB", ErrTooManyConnections, c.pool.Budget()>>20)
	} else {
		err = grow(new(account.Reserve("a connection")))
	}
	if err != nil {
		release()
		return nil, err
	}
	return release, nil
}
