package etcdapi

import (
	"context"
	"io"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/state"
)

// All that a client makes the member hold is charged to etcd's share of the memory pool:
//
//	a connection                              an account of its own             waits its turn
//	a call's goroutines and buffers           its connection's account          refused at once
//	a large request, and a large response     an account of the call's own      waits its turn

const (
	// connectionBytes is a connection's read buffer, header tables and goroutines.
	connectionBytes = 64 << 10
	// These are what a call takes, with messages of up to freeMessageBytes.
	unaryCallBytes   = 8 << 10
	streamCallBytes  = 24 << 10
	freeMessageBytes = 4 << 10

	// stallTimeout is how long a client may keep a large message from moving while others wait for its memory.
	stallTimeout = memory.Patience / 3
)

// sharedAccount is an account that several goroutines use, and that never waits.
type sharedAccount struct {
	mu   sync.Mutex
	held memory.Reservation
	// account is closed whenever nothing is held, unless keepsSlack is set.
	account    *memory.Account
	keepsSlack bool
}

func newSharedAccount(pool *memory.Pool, purpose string) *sharedAccount {
	account := pool.Open(memory.Etcd)
	return &sharedAccount{account: account, held: account.Reserve(purpose)}
}

func (a *sharedAccount) take(bytes int) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.held.GrowNow(bytes)
}

func (a *sharedAccount) giveBack(bytes int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.held.Shrink(bytes)
	if a.held.Bytes() == 0 && !a.keepsSlack {
		a.account.Close()
	}
}

// keepSlack says whether the account may keep a little memory for its next use, which spares that the pool's lock.
func (a *sharedAccount) keepSlack(keeps bool) {
	a.mu.Lock()
	a.keepsSlack = keeps
	a.mu.Unlock()
	a.giveBack(0)
}

// client is the far end of one connection.
type client struct {
	pool   *memory.Pool
	calls  *sharedAccount
	socket io.Closer
}

func newClient(pool *memory.Pool, socket io.Closer) *client {
	return &client{pool: pool, calls: newSharedAccount(pool, "one more call"), socket: socket}
}

// hangUpIfStalled watches a large message on its way, until stop is called. If the client makes no
// progress while others wait for memory, it loses its connection: nothing else makes gRPC drop
// what it has queued.
func (c *client) hangUpIfStalled() (progress, stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	progress = func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			timer.Reset(stallTimeout)
		}
	}
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(stallTimeout, func() {
		if c.pool.Usage().APIs[memory.Etcd].Waiting > 0 {
			c.socket.Close()
		}
		progress()
	})
	return progress, func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

// call is the context of one RPC, with its memory. Only the goroutine that answers may use that.
type call struct {
	context.Context
	client    *client
	baseBytes int
	// encodedCopies is how many times its own size a response takes while it is encoded.
	encodedCopies int

	// account is nil until something is large. The answer is charged answerCopies times over.
	account         *memory.Account
	request, answer memory.Reservation
	answerCopies    int
	meter           state.Meter
}

type callKey struct{}

func (c *call) Value(key any) any {
	if key == (callKey{}) {
		return c
	}
	return c.Context.Value(key)
}

func callOf(ctx context.Context) *call { return ctx.Value(callKey{}).(*call) }

// begin admits a call, which must be ended.
func (c *client) begin(ctx context.Context, m *method, encodedCopies int) (*call, error) {
	baseBytes := unaryCallBytes
	if m.call == nil {
		baseBytes = streamCallBytes
	}
	if err := c.calls.take(baseBytes); err != nil {
		return nil, err
	}
	return &call{Context: ctx, client: c, baseBytes: baseBytes, encodedCopies: encodedCopies, answerCopies: 1 + encodedCopies}, nil
}

func (c *call) end() {
	if c.account != nil {
		c.account.Close()
	}
	c.client.calls.giveBack(c.baseBytes)
}

func (c *call) openAccount() {
	if c.account == nil {
		c.account = c.client.pool.Open(memory.Etcd)
		c.request = c.account.Reserve("the request")
		c.answer = c.account.Reserve("the response")
	}
}

// missing is what the answer's reservation lacks for an answer of the given size.
func (c *call) missing(answerBytes int) int {
	if answerBytes <= freeMessageBytes {
		return 0
	}
	c.openAccount()
	return max(answerBytes*c.answerCopies-c.answer.Bytes(), 0)
}

// TryHold makes room for an answer of the given size, if memory is plentiful.
func (c *call) TryHold(answerBytes int) bool {
	missing := c.missing(answerBytes)
	return missing == 0 || c.answer.TryGrow(missing)
}

// hold makes room for an answer of the given size, and may wait for it.
func (c *call) hold(ctx context.Context, answerBytes int) error {
	if missing := c.missing(answerBytes); missing > 0 {
		return c.answer.Grow(ctx, missing)
	}
	return nil
}

// newMeter starts on an answer. The last one must be done with.
func (c *call) newMeter() *state.Meter {
	limit := int(c.client.pool.Limit(memory.Etcd)) / c.answerCopies
	c.meter = state.Meter{Memory: c, Limit: min(limit, state.MaxAnswerBytes)}
	return &c.meter
}

// holdMeasured waits for the memory of an answer that has been measured, with the given outcome. It
// holds none meanwhile, or large answers would each keep a part of what the others need.
func (c *call) holdMeasured(ctx context.Context, measured error) error {
	if measured != nil && (c.meter.Bytes <= c.meter.Limit || c.meter.Limit == state.MaxAnswerBytes) {
		return measured
	}
	c.answer.Free()
	// The keys may grow a little before they are read again.
	if err := c.hold(ctx, max(c.meter.Bytes, min(c.meter.Bytes+c.meter.Bytes/16, c.meter.Limit))); err != nil {
		return err
	}
	return measured
}

// readMetered builds an answer within the call's memory.
func readMetered[Answer any](ctx context.Context, read func(*state.Meter) (Answer, error)) (none Answer, err error) {
	c := callOf(ctx)
	for {
		answer, err := read(c.newMeter())
		if !c.meter.Incomplete {
			return answer, err
		}
		if err := c.holdMeasured(ctx, err); err != nil {
			return none, err
		}
	}
}
