package txn

// Notify has a message delivered on every member if the transaction commits. The message belongs
// to the transaction from now on.
func (t *Txn) Notify(message []byte) error {
	size := len(message) + itemOverheadBytes
	if t.messageBytes+size > MaxRowBytes {
		return ErrTooLarge
	}
	if err := t.chargeOthers(entryCopies * size); err != nil {
		return err
	}
	t.messageBytes += size
	t.messages = append(t.messages, message)
	return nil
}

// Listen sets the function that gets the messages of all commits, in commit order. It is called on
// the applier, before the committer hears of its commit: it must not wait, and must copy what it
// keeps. A member that catches up by snapshot misses the messages that this covers, and calls the
// function with nil in their place.
func (m *Manager) Listen(deliver func(messages [][]byte)) { m.listener.Store(&deliver) }

func (m *Manager) deliver(messages [][]byte) {
	if deliver := m.listener.Load(); deliver != nil {
		(*deliver)(messages)
	}
}
