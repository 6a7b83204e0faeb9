package state

import (
	"testing"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

func TestLoadOfAbsentMemberIsGivenUp(t *testing.T) {
	p := newPair(t)
	var now time.Duration
	expect := func(op any, want string) {
		t.Helper()
		p.sequence++
		id := command.ProposalID{Member: 1, Sequence: p.sequence, Term: 1, Time: now.Microseconds()}
		if got := p.apply(id, 1, command.Command{Op: op}); got != want {
			t.Fatalf("%T after %v: %s, want %s", op, now, got, want)
		}
	}
	slow, absent := command.TxnID{Member: 1, Number: 1}, command.TxnID{Member: 2, Number: 1}
	piece := mvcc.LoadPiece{Data: []byte("rows")}
	for _, name := range []command.TxnID{slow, absent} {
		expect(&command.BeginLoad{Name: name}, "done")
		expect(&command.LoadPiece{Name: name, LoadPiece: piece}, "done")
	}
	now = maxLoadPause
	expect(&command.LoadPiece{Name: slow, LoadPiece: piece}, "done")
	now += time.Second
	expect(&command.CompactTables{Horizon: p.members[0].Revision()}, "done")
	expect(&command.LoadPiece{Name: slow, LoadPiece: piece}, "done")
	expect(&command.Commit{Load: &command.Load{Name: absent, Pieces: 1}}, "refused: "+ErrConflict.Error())
}
