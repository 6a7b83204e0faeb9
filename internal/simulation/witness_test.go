package simulation

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consistency"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	tableHistory = 20 * time.Second
	// maxRetentionLag is how much longer than that history may stay: the steps in which the horizon
	// moves, and those in which ages are known.
	maxRetentionLag = 6 * time.Second
	// dateRecoveryTime is how long the cluster gets to find the date again, once the clocks are right.
	dateRecoveryTime = 4 * time.Second
	// maxDateError is how far ahead a date may stay without being set back.
	maxDateError = 6 * time.Second
)

// witness sees every batch that any member applies, by the true clock. It checks what no client can.
type witness struct {
	mu sync.Mutex
	// terms holds the term of each entry that has ended a batch, by index.
	terms map[uint64]uint64
	// firstApplied holds when each revision was first applied anywhere, from FirstRevision on.
	firstApplied []time.Time
	// mayLoseHistory is set once a disk has filled while other members could be down.
	mayLoseHistory atomic.Bool
}

// see takes a batch, and the view that it made.
func (s *witness) see(batch *state.Effects, view *mvcc.View) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if term, seen := s.terms[batch.Index]; seen && term != batch.Term {
		return fmt.Errorf("entry %d was applied with term %d, and elsewhere with term %d", batch.Index, batch.Term, term)
	}
	s.terms[batch.Index] = batch.Term
	for mvcc.Revision(len(s.firstApplied)) < batch.Revision {
		s.firstApplied = append(s.firstApplied, time.Now())
	}
	if horizon := view.Horizon(mvcc.Tables); horizon >= mvcc.FirstRevision && !s.mayLoseHistory.Load() {
		if age := time.Since(s.firstApplied[horizon-mvcc.FirstRevision]); age < tableHistory {
			return fmt.Errorf("history was collected up to revision %d, which is only %v old", horizon, age)
		}
	}
	return nil
}

// Applied subscribes a process to its group. It runs on the applier, and so can also slow that down.
func (p *process) Applied(batch *state.Effects) {
	w := p.machine.world
	view, err := p.replica.Group.State().Store().View()
	if err == nil {
		if p.alive.Err() == nil {
			err = w.witness.see(batch, view)
		}
		view.Release()
	}
	if err != nil && p.alive.Err() == nil {
		w.fail(fmt.Errorf("%s: %w", p.machine.host, err))
	}
	if time.Now().UnixNano() < p.slowApplierUntil.Load() {
		_ = consistency.Sleep(p.alive, time.Duration(p.applyTime.Load())) // A power cut only ends the wait.
	}
}

// checkClocksDidNoHarm puts all clocks right, in a cluster that is well and idle. Then a write must
// get the true date, and all history of tables must go once its retention has passed.
func (w *world) checkClocksDidNoHarm(ctx context.Context) error {
	for _, m := range w.allMachines() {
		m.offset.Store(0)
	}
	time.Sleep(dateRecoveryTime)
	random := rand.New(rand.NewPCG(w.seed, 5))
	dateError, err := insist(ctx, w, random, func(ctx context.Context, p *process) (time.Duration, error) {
		_, err := p.replica.Group.Propose(ctx, command.Command{Op: &pb.PutRequest{Key: []byte("dated")}})
		return time.Until(time.UnixMicro(p.replica.Group.Applied().Date)), err
	})
	if err != nil {
		return err
	}
	if dateError.Abs() > maxDateError {
		return fmt.Errorf("all clocks are right, and a write's date is off by %v", dateError)
	}

	before, err := insist(ctx, w, random, readTableHistory)
	time.Sleep(tableHistory + maxRetentionLag)
	after, laterErr := insist(ctx, w, random, readTableHistory)
	if err := errors.Join(err, laterErr); err != nil || after.horizon >= before.lastChange {
		return err
	}
	return fmt.Errorf("revision %d is past its retention, and the horizon is still %d", before.lastChange, after.horizon)
}

type historyBounds struct{ horizon, lastChange mvcc.Revision }

func readTableHistory(ctx context.Context, p *process) (historyBounds, error) {
	if err := p.replica.Group.ReadBarrier(ctx); err != nil {
		return historyBounds{}, err
	}
	view, err := p.replica.Group.State().Store().View()
	if err != nil {
		return historyBounds{}, err
	}
	defer view.Release()
	last, err := view.LastChange(mvcc.Tables, 0, view.Revision(), math.MaxInt64)
	return historyBounds{view.Horizon(mvcc.Tables), last.Revision}, err
}
