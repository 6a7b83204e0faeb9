package table

import "github.com/quoratedb/quorate/internal/sql/sqlerr"

// maxAccessChangeBytes bounds what one transaction keeps for the log. That is about a million GRANTs.
const maxAccessChangeBytes = 64 << 20

// AccessChange is a statement that has changed roles, privileges or owners, and the role that it ran as.
type AccessChange struct{ Role, Statement string }

// AccessChanges are those that a transaction has to log if it commits. A copy keeps its length when
// the original grows, which is all that a savepoint needs.
type AccessChanges struct {
	List  []AccessChange
	bytes int
}

// Add appends a change.
func (c *AccessChanges) Add(role, statement string) error {
	const overheadBytes = 32
	bytes := c.bytes + len(statement) + overheadBytes
	if bytes > maxAccessChangeBytes {
		return sqlerr.New(sqlerr.ProgramLimitExceeded, "too many changes of roles, privileges and owners in one transaction")
	}
	c.List = append(c.List, AccessChange{role, statement})
	c.bytes = bytes
	return nil
}
