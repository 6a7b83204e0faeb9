// Package cpu keeps a statement from taking more than its share of the processors, of time and of stack.
//
// Each goroutine that runs SQL has a [Task], and every loop over user data calls [Task.Poll]. Nearly
// always that is a subtraction and two comparisons. Now and then it is a checkpoint, at which the task
// notices that it has been canceled, and reads the clock. A request that has computed for a millisecond
// is heavy, and from then on runs only while it has one of its [Scheduler]'s turns:
//
//	short ──1 ms──▶ queued ◀──────▶ has a turn
//	                   ▲                 │
//	                   └──── blocked ◀───┘
//
// A wait that can be long must end at a cancel, so it asks its context for Done. A task's [Context] takes
// that as the sign to give up the turn. So the lock manager, the memory pool and Raft need not know of turns.
//
// Invariants:
//   - Only a task's own goroutine polls it. What [Task.StartAside] starts is short, and does not poll.
//   - A poll may wait for a turn, so its caller holds no mutex that another session needs.
//   - A task has no turn between requests.
package cpu

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// allowance is how long a request computes before it needs a turn. A session with a heavy one among
	// its last recentRequests gets only reducedAllowance, since hundreds of such sessions would otherwise
	// fill the processors with their first milliseconds.
	allowance        = time.Millisecond
	reducedAllowance = 200 * time.Microsecond
	recentRequests   = 8

	// The number of steps between checkpoints doubles up to maxStride while they come within checkpointGap.
	maxStride     = 512
	checkpointGap = 100 * time.Microsecond

	// bytesPerStep is how much of a value a plain loop gets through in one step.
	bytesPerStep = 64
	// heavySteps is work that is known to outlast the allowance before it has begun.
	heavySteps = 1 << 14
)

// Task is one goroutine's use of the CPU. A nil Task is never canceled and never waits.
type Task struct {
	steps int         // left until the next checkpoint
	alert atomic.Bool // asks for a checkpoint at the next poll

	ctx       *Context   // nil between requests
	scheduler *Scheduler // or nil, if it takes no turns
	stride    int
	checkedAt time.Duration // on the scheduler's clock
	pausedAt  atomic.Int64  // when it first blocked after that, or 0
	computed  time.Duration // in this request
	suspect   int           // for how many more requests the allowance is reduced

	claim claim
	stack stack
}

// Context is a context that a task runs under.
type Context struct {
	context.Context
	task *Task
	stop func() bool
}

type taskKey struct{}

// NewContext returns a context that ends with parent, and then interrupts the task. It must be closed,
// unless parent ends.
func (t *Task) NewContext(parent context.Context) *Context {
	return &Context{Context: parent, task: t, stop: context.AfterFunc(parent, func() { t.alert.Store(true) })}
}

// Close lets go of the parent.
func (c *Context) Close() { c.stop() }

// Done also pauses the task, since the caller is about to wait.
func (c *Context) Done() <-chan struct{} {
	c.task.Pause()
	return c.Context.Done()
}

// Value also finds the task, for TaskOf.
func (c *Context) Value(key any) any {
	if key == (taskKey{}) {
		return c.task
	}
	return c.Context.Value(key)
}

// TaskOf returns the task that runs under ctx, or nil.
func TaskOf(ctx context.Context) *Task {
	if own, ok := ctx.(*Context); ok {
		return own.task
	}
	t, _ := ctx.Value(taskKey{}).(*Task)
	return t
}

// Begin starts a request.
func (t *Task) Begin(ctx *Context) {
	t.Use(ctx)
	t.computed = 0
	t.suspect = max(t.suspect-1, 0)
	t.pausedAt.Store(0)
	t.checkedAt = t.scheduler.now()
}

// End ends a request. Until the next one, a poll does nothing.
func (t *Task) End() {
	t.ctx = nil
	t.stack.release()
	if t.scheduler != nil {
		t.scheduler.release(&t.claim)
	}
}

// Use makes ctx the context whose end cancels the task.
func (t *Task) Use(ctx *Context) {
	t.ctx = ctx
	t.steps = 0
	t.stride = 1
}

// Shield keeps a cancel from the task until the result is called. It is for cleaning up after one.
func (t *Task) Shield() (restore func()) {
	if t == nil || t.ctx == nil {
		return func() {}
	}
	outer := t.ctx
	t.Use(&Context{Context: context.WithoutCancel(outer.Context), task: t})
	return func() { t.Use(outer) }
}

// Pause gives up the task's turn until its next poll. It is called before a wait that has no context.
// Any goroutine may call it.
func (t *Task) Pause() {
	if t == nil || t.scheduler == nil {
		return
	}
	if t.pausedAt.Load() == 0 {
		t.pausedAt.Store(int64(t.scheduler.now()))
		t.alert.Store(true)
	}
	t.scheduler.release(&t.claim)
}

// Poll counts one step of a loop. If the task has been canceled, it raises the cause as a [sqlerr.Refusal].
func (t *Task) Poll() {
	if t == nil {
		return
	}
	t.steps--
	if t.steps < 0 || t.alert.Load() {
		t.mustCheckpoint()
	}
}

// PollSteps is Poll beside a loop of so many steps that does not poll.
func (t *Task) PollSteps(n int) {
	if t != nil {
		t.steps -= n
		t.Poll()
	}
}

// PollBytes is Poll before a step that goes through so many bytes without polling.
func (t *Task) PollBytes(n int) { t.PollSteps(n / bytesPerStep) }

// Check is Poll for code that returns its errors. It also notices the end of a context that was derived
// from the task's, or that has no task.
func Check(ctx context.Context) error {
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return TaskOf(ctx).TryPoll()
}

// TryPoll is Poll for code that returns its errors.
func (t *Task) TryPoll() error {
	if t == nil {
		return nil
	}
	t.steps--
	if t.steps < 0 || t.alert.Load() {
		return t.checkpoint()
	}
	return nil
}

//go:noinline
func (t *Task) mustCheckpoint() { sqlerr.Check(t.checkpoint()) }

func (t *Task) checkpoint() error {
	heavyStep := t.steps < -heavySteps
	t.steps = 0
	t.alert.Store(false) // Before the context is read, so that no alert is lost.
	if t.ctx == nil {
		return nil
	}
	if t.ctx.Err() != nil {
		return context.Cause(t.ctx)
	}
	elapsed := t.readClock()
	t.computed += elapsed
	if elapsed < checkpointGap {
		t.stride = min(2*t.stride, maxStride)
	} else {
		t.stride = max(t.stride/4, 1)
	}
	isHeavy := heavyStep || t.computed > allowance
	if isHeavy {
		t.suspect = recentRequests
	}
	if isHeavy || t.suspect > 0 && t.computed > reducedAllowance {
		if err := t.takeTurn(elapsed); err != nil {
			return err
		}
	}
	t.steps = t.stride
	return nil
}

// readClock returns for how long the task has computed since the last checkpoint.
func (t *Task) readClock() time.Duration {
	since := t.checkedAt
	t.checkedAt = t.scheduler.now()
	if pausedAt := t.pausedAt.Swap(0); pausedAt != 0 {
		return max(time.Duration(pausedAt)-since, 0)
	}
	return t.checkedAt - since
}

func (t *Task) takeTurn(elapsed time.Duration) error {
	if t.scheduler == nil || t.claim.use(elapsed) {
		return nil
	}
	err := t.scheduler.acquire(t.ctx.Context, &t.claim)
	t.checkedAt = t.scheduler.now()
	return err
}
