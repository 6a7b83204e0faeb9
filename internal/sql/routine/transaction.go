package routine

import (
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

// endTransaction parses COMMIT or ROLLBACK.
func (p *parser) endTransaction() step {
	commit := p.name() == "commit"
	chain := !p.accept("and", "no", "chain") && p.accept("and", "chain")
	p.scope.body.commits = true
	return func(f *frame) error {
		function := f.body.function
		switch {
		case f.guards > 0:
			return sqlerr.New(sqlerr.InvalidTransactionTermination, "cannot %s while a subtransaction is active", terse.If(commit, "commit", "roll back"))
		case !function.Procedure || function.SecurityDefiner || function.Settings != nil:
			return sqlerr.New(sqlerr.InvalidTransactionTermination, "invalid transaction termination")
		case f.depth > 1:
			return sqlerr.Unsupported("ending the transaction in a procedure that another routine has called")
		}
		return f.host().EndTransaction(commit, chain)
	}
}

// outlasting returns a source that reads all its rows first if the body may end
// the transaction while it goes through them.
func (source rowSource) outlasting(f *frame, each func(typed) error) (outcome, error) {
	if !f.body.commits {
		return source(f, each)
	}
	all, o, err := source.gather(f)
	for i := 0; i < len(all.rows) && err == nil; i++ {
		err = each(typed{types.NewRow(o.rowType, all.rows[i]), o.rowType})
	}
	return o, err
}
