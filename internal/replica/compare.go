package replica

import (
	"context"
	"encoding/binary"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// hashingShare is the part of one core that hashing the state may take.
const hashingShare = 10

var errNoHash = coreerr.New(coreerr.NotFound, "quorate: this member has no hash at that entry")

// stateChecks holds this member's hash at the last CheckState entry.
type stateChecks struct{ last atomic.Pointer[stateCheck] }

type stateCheck struct {
	index  uint64
	cancel context.CancelFunc
	done   chan struct{}
	hash   uint32
	err    error
}

// startStateCheck runs on the applier, while the newest view is that of the entry.
func (r *Replica) startStateCheck(index uint64) {
	view, err := r.store.View()
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(r.ctx)
	check := &stateCheck{index: index, cancel: cancel, done: make(chan struct{})}
	if old := r.checks.last.Swap(check); old != nil {
		old.cancel()
	}
	started := r.spawn(func() {
		defer close(check.done)
		defer view.Release()
		resumed := time.Now()
		check.hash, check.err = state.Hash(view, func() error {
			sleep(ctx, (hashingShare-1)*time.Since(resumed))
			resumed = time.Now()
			return ctx.Err()
		})
		if check.err != nil && ctx.Err() == nil {
			r.fail(check.err)
		}
	})
	if !started {
		view.Release()
	}
}

func (r *Replica) answerStateHash(ctx context.Context, _ peer.Caller, request []byte) ([]byte, error) {
	index := wire.NewReader(request).Uint()
	if err := r.AwaitApplied(ctx, index, 0); err != nil {
		return nil, err
	}
	check := r.checks.last.Load()
	if check == nil || check.index != index {
		return nil, errNoHash
	}
	select {
	case <-check.done:
		return binary.BigEndian.AppendUint32(nil, check.hash), check.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// compareStates is a leader's duty.
func (r *Replica) compareStates(reign *Reign) {
	r.spawn(func() {
		// A member whose state is in doubt must not be the one that others copy.
		for sleep(reign.ctx, r.options.ElectionTimeout) {
			if r.machine.Cluster().Contradicted(r.ID()) {
				_ = r.HandOver(reign.ctx) // It is tried again in a moment.
			}
		}
	})
	for r.options.StateCheckInterval > 0 && sleep(reign.ctx, r.options.StateCheckInterval) {
		if err := r.compareOnce(reign); err != nil && !LeaderGone(err) {
			r.logger.Warn("could not compare the members' states", "error", err)
		}
	}
}

// compareOnce has all members hash their state at one entry, and raises an alarm about each that a
// majority of the voters contradicts.
func (r *Replica) compareOnce(reign *Reign) error {
	members := r.machine.Cluster().Members
	if len(members) == 1 {
		return nil
	}
	index, err := r.Decide(reign, &command.CheckState{})
	if err != nil {
		return err
	}
	hashes, votes, voters := map[uint64]string{}, map[string]int{}, 0
	for _, member := range members {
		hash, err := r.call(reign.ctx, nil, member.ID, methodStateHash, binary.AppendUvarint(nil, index.(uint64)))
		if err == nil {
			hashes[member.ID] = string(hash)
		}
		if !member.Learner {
			voters++
			votes[hashes[member.ID]]++
		}
	}
	for hash, count := range votes {
		if hash != "" && count > voters/2 {
			return r.accuseDissenters(reign, hashes, hash)
		}
	}
	delete(votes, "")
	if len(votes) > 1 {
		r.logger.Error("members hold different states, and no majority agrees on one", "index", index)
	} else if reign.ctx.Err() == nil {
		r.logger.Warn("too few members answered for their states to be compared", "index", index)
	}
	return nil
}

func (r *Replica) accuseDissenters(reign *Reign, hashes map[uint64]string, agreed string) error {
	for member, hash := range hashes {
		if hash == agreed {
			continue
		}
		r.logger.Error("a member's state differs from the majority's, and it must be replaced", "member", wire.HexID(member))
		if err := r.setAlarm(reign.ctx, pb.AlarmRequest_ACTIVATE, pb.AlarmType_CORRUPT, member); err != nil {
			return err
		}
	}
	return nil
}
