// Package wakeup tells a goroutine that it has work, without ever blocking the one that tells it.
package wakeup

// Signal is a level-triggered notification. Its one reader receives from it, and must then look
// for all the work there is: several calls of Raise may have merged into one.
type Signal chan struct{}

// NewSignal returns a signal that is not raised.
func NewSignal() Signal { return make(Signal, 1) }

// Raise wakes the reader, unless it is already due to wake.
func (s Signal) Raise() {
	select {
	case s <- struct{}{}:
	default:
	}
}
