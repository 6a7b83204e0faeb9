package txn

import (
	"errors"
	"testing"

	"github.com/quoratedb/quorate/internal/command"
)

// A session gives up on a commit whose outcome it cannot learn, and unlocks. The commit may still take
// effect, so the next holder must not start before it has.
func TestLastingLockOutlastsItsSessionsCommit(t *testing.T) {
	table := newLockTable()
	session, lasting, writer, rival := command.TxnID{Number: 1}, command.TxnID{Number: 2}, command.TxnID{Number: 3}, command.TxnID{Number: 4}
	expectLock := func(id, party command.TxnID, key string, want error) {
		t.Helper()
		request := lockRequest{claim: claim{id: id}, party: party, wait: NoWait, locks: []Lock{{Key: []byte(key), Mode: Exclusive}}}
		if _, err := table.acquire(t.Context(), nil, nil, request, nil); !errors.Is(err, want) {
			t.Fatalf("locking %s: got %v, want %v", key, err, want)
		}
	}
	expectLock(lasting, session, "job", nil)
	expectLock(writer, session, "row", nil)
	err := table.commit(t.Context(), commitRequest{claim: claim{writer, 1}, fenced: true}, func() error {
		table.release(t.Context(), claim{id: lasting})
		expectLock(rival, rival, "job", ErrLockNotAvailable)
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	expectLock(rival, rival, "job", nil)
}
