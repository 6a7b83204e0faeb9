package cpu

// Aside is work that another goroutine does for a task.
type Aside struct {
	task *Task
	// done receives what the work has panicked with, or nil.
	done chan any
}

// StartAside has another goroutine do some work, if a turn is free for that, and else returns nil. So a
// statement uses a second processor only while nobody else wants it. The work is not polled. It must be
// short, about one time slice at most, and must not wait or use the task.
func (t *Task) StartAside(work func()) *Aside {
	if t == nil || t.scheduler == nil {
		return nil
	}
	turn := new(claim)
	if !t.scheduler.tryAcquireBeside(&t.claim, turn) {
		return nil
	}
	a := &Aside{task: t, done: make(chan any, 1)}
	go func() {
		defer func() {
			t.scheduler.release(turn)
			a.done <- recover()
		}()
		work()
	}()
	return a
}

// Wait returns once the work is done. A panic of the work goes on here, where it fails only the statement.
func (a *Aside) Wait() {
	if cause := <-a.done; cause != nil {
		panic(cause)
	}
}
