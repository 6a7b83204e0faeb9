package routine

// endTransaction parses COMMIT or ROLLBACK.
func (p *parser) endTransaction() step {
	commit := p.name() == "commit"
	chain := !p.accept("and", "no", "chain") && p.accept("and", "chain")
	p.scope.body.mayCommit = true
	return func(f *frame) error { return f.host.EndTransaction(commit, chain) }
}

// loopOver is query for a FOR loop. If the loop's body may end the transaction, and with it the query's
// snapshot, the rows come from a cursor, which the session carries over to the next transaction.
func (f *frame) loopOver(source rowSource, each func(typed) error) error {
	if !f.body.mayCommit || !f.host.MayEndTransaction() {
		o, err := f.query(source, each)
		if err == nil && o.RowType == nil {
			return NotACursor(o.Command)
		}
		return err
	}
	name, err := f.openCursor(source, CursorOptions{InLoop: true})
	if err != nil {
		return err
	}
	return f.loopOverCursor(name, each)
}
