package cpu

// StartAside has another goroutine do some work, if a turn is free for that, and else returns nil. So a
// statement uses a second processor only while nobody else wants it. The work is not polled. It must be
// short, about one time slice at most, and must not wait for other clients or use the task.
//
// wait returns once the work is done. A panic of the work goes on there, where it fails only the statement.
func (t *Task) StartAside(work func()) (wait func()) {
	if t == nil || t.scheduler == nil {
		return nil
	}
	turn := new(claim)
	if !t.scheduler.tryAcquireBeside(&t.claim, turn) {
		return nil
	}
	panicked := make(chan any, 1)
	go func() {
		defer func() {
			t.scheduler.release(turn)
			panicked <- recover()
		}()
		work()
	}()
	return func() {
		if cause := <-panicked; cause != nil {
			panic(cause)
		}
	}
}
