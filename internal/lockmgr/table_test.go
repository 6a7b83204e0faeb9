package lockmgr

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/memory"
)

// TestTable runs the files of testdata/table. Each command starts with the name of a transaction, or
// else of a connection:
//
//	acquire T KEY=MODE... [nowait | first-free | last-if-free] [session=S] [via=CONNECTION] [held=N]
//	check-deadlock T          is what the server does once T has waited for a while
//	cancel T                  gives up its waiting request
//	pause T, continue T       keep the goroutine of its waiting request from running in between
//	release T [keep=N]
//	begin-commit T [session-locks] [held=N]
//	end-commit T [refused | superseded]
//	disconnect CONNECTION
//
// A transaction's claim counts the locks that it was granted, unless held= says otherwise. The output
// is the requests that have ended, and then each lock with its holders and waiters.
func TestTable(t *testing.T) {
	datadriven.Walk(t, "testdata/table", func(t *testing.T, path string) {
		s := &tableScript{table: newTable(memory.NewPool(64<<20).Open(memory.SQL), nil), connections: map[string]scriptConnection{}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.output.Reset()
			s.run(t, d)
			s.resumeWaiters()
			s.table.checkInvariantsLocked()
			s.showLocks()
			return cmp.Or(s.output.String(), "no locks")
		})
	})
}

var modeNames = []string{
	"await-delete", "key-share", "share", "no-key-update", "update", "delete",
	"access-share", "row-share", "row-exclusive", "share-update-exclusive", "table-share", "share-row-exclusive", "exclusive", "access-exclusive",
}

type tableScript struct {
	table *table
	// txns is indexed by the number of each id.
	txns        []*scriptTxn
	connections map[string]scriptConnection
	output      strings.Builder
}

type scriptConnection struct {
	ctx   context.Context
	close context.CancelFunc
}

type scriptTxn struct {
	name string
	claim
	// These belong to its last request.
	ctx         context.Context
	cancel      context.CancelFunc
	acquisition *acquisition
	waiter      *waiter
	paused      bool
	// These belong to its commit.
	commit commitRequest
	owner  *owner
}

func (s *tableScript) txn(name string) *scriptTxn {
	i := slices.IndexFunc(s.txns, func(tx *scriptTxn) bool { return tx.name == name })
	if i < 0 {
		i = len(s.txns)
		s.txns = append(s.txns, &scriptTxn{name: name, claim: claim{id: command.TxnID{Number: uint64(i)}}})
	}
	return s.txns[i]
}

func (s *tableScript) connection(name string) scriptConnection {
	if _, known := s.connections[name]; !known {
		ctx, cancel := context.WithCancel(context.Background())
		s.connections[name] = scriptConnection{ctx, cancel}
	}
	return s.connections[name]
}

func (s *tableScript) run(t *testing.T, d *datadriven.TestData) {
	name := d.CmdArgs[0].Key
	tx := s.txn(name)
	switch d.Cmd {
	case "acquire":
		tx.ctx, tx.cancel = context.WithCancel(context.Background())
		tx.acquisition = s.parseAcquisition(t, d, tx)
		w, err := s.table.begin(tx.ctx, tx.acquisition)
		s.noteProgress(tx, w, err)
	case "check-deadlock":
		s.table.breakDeadlock(tx.waiter)
	case "cancel":
		tx.cancel()
		w, err := s.table.resume(tx.ctx, tx.acquisition, tx.waiter, tx.ctx.Err())
		s.noteProgress(tx, w, err)
	case "pause", "continue":
		tx.paused = d.Cmd == "pause"
	case "release":
		tx.held = 0
		d.MaybeScanArgs(t, "keep", &tx.held)
		s.table.release(t.Context(), tx.claim)
	case "begin-commit":
		d.MaybeScanArgs(t, "held", &tx.held)
		tx.commit = commitRequest{claim: tx.claim, needsSessionLocks: d.HasArg("session-locks"), keepIfRefused: true}
		switch o, earlierCall, err := s.table.beginCommit(t.Context(), tx.commit); {
		case err != nil:
			fmt.Fprintf(&s.output, "%s: %v\n", name, err)
		case earlierCall != nil:
			fmt.Fprintf(&s.output, "%s: waits for its earlier call\n", name)
		default:
			tx.owner = o
		}
	case "end-commit":
		var result error
		if d.HasArg("refused") {
			result = coreerr.ErrNoSpace
		} else if d.HasArg("superseded") {
			result = coreerr.ErrLeaderChanged
		}
		s.table.endCommit(tx.owner, tx.commit, result)
	case "disconnect":
		s.connection(name).close()
		s.table.releaseOwnersFrom(s.connection(name).ctx)
	default:
		d.Fatalf(t, "unknown command")
	}
}

func (s *tableScript) parseAcquisition(t *testing.T, d *datadriven.TestData, tx *scriptTxn) *acquisition {
	a := &acquisition{lockRequest: lockRequest{claim: tx.claim, session: tx.id}}
	for _, arg := range d.CmdArgs[1:] {
		switch arg.Key {
		case "nowait":
			a.wait = NoWait
		case "first-free":
			a.wait = firstFree
		case "last-if-free":
			a.lastIfFree = true
		case "session":
			a.session = s.txn(arg.Vals[0]).id
		case "via":
			a.connection = s.connection(arg.Vals[0]).ctx
		case "held":
			d.ScanArgs(t, "held", &a.held)
		default:
			a.locks = append(a.locks, Lock{Key: []byte(arg.Key), Mode: Mode(slices.Index(modeNames, arg.Vals[0]))})
		}
	}
	return a
}

func (s *tableScript) noteProgress(tx *scriptTxn, w *waiter, err error) {
	tx.waiter = w
	switch a := tx.acquisition; {
	case w != nil:
	case err != nil:
		fmt.Fprintf(&s.output, "%s: %v\n", tx.name, err)
	case a.skipped > 0:
		tx.held = a.owner.count
		fmt.Fprintf(&s.output, "%s: granted, skipping %d\n", tx.name, a.skipped)
	default:
		tx.held = a.owner.count
		fmt.Fprintf(&s.output, "%s: granted\n", tx.name)
	}
}

// resumeWaiters does what the server's goroutines would, until none has been woken.
func (s *tableScript) resumeWaiters() {
	for {
		i := slices.IndexFunc(s.txns, func(tx *scriptTxn) bool { return !tx.paused && tx.waiter != nil && len(tx.waiter.done) > 0 })
		if i < 0 {
			return
		}
		tx := s.txns[i]
		w, err := s.table.resume(tx.ctx, tx.acquisition, tx.waiter, <-tx.waiter.done)
		s.noteProgress(tx, w, err)
	}
}

func (s *tableScript) showLocks() {
	for _, key := range slices.Sorted(maps.Keys(s.table.locks)) {
		l := s.table.locks[key]
		fmt.Fprintf(&s.output, "%s held by", key)
		for _, h := range l.holders {
			for mode := range modeCount {
				if h.modes&mode.set() != 0 {
					fmt.Fprintf(&s.output, " %s(%s)", s.txns[h.owner.id.Number].name, modeNames[mode])
				}
			}
		}
		for _, w := range l.waiters {
			fmt.Fprintf(&s.output, ", then %s(%s)", s.txns[w.owner.id.Number].name, modeNames[w.mode])
		}
		s.output.WriteByte('\n')
	}
}
