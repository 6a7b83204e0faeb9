package txn

// Substatement runs a statement in the middle of another, as a function does. At ReadCommitted it
// has a snapshot of its own, which holds all that was committed before the last lock was granted.
// The readers of the outer statement stay valid, and its snapshot comes back afterwards.
func (t *Txn) Substatement(run func() error) error {
	if t.isolation != ReadCommitted {
		return run()
	}
	view, err := t.manager.newestView()
	if err != nil {
		return err
	}
	outer := t.view
	t.view = view
	t.frozen = nil
	t.forgetNewest()
	defer func() {
		view.Release()
		t.view = outer
		t.frozen = nil
	}()
	return run()
}
