package state

import (
	"encoding/binary"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// This file applies what members of the first release propose, as they do. Their large commits are
// stages: see command.Stage.

func stageName(id command.TxnID) []byte { return id.AppendKey([]byte{stageRecord}) }

func stageID(name []byte) mvcc.StageID { return mvcc.StageID(name[1:]) }

func (lc largeCommits) stagedPieces(name []byte) (uint64, error) {
	stored, err := lc.batch.Meta(name)
	if stored == nil {
		return 0, err
	}
	r := wire.NewReader(stored)
	return r.Uint(), mvcc.Damaged("stage", r.Finish())
}

func (lc largeCommits) stage(s *command.Stage) error {
	if s.Grows && lc.outOfSpace {
		return coreerr.ErrNoSpace
	}
	name := stageName(s.ID)
	staged, err := lc.stagedPieces(name)
	if err != nil {
		return err
	}
	lc.batch.SetMeta(name, binary.AppendUvarint(nil, staged+uint64(len(s.Pieces))))
	for i, piece := range s.Pieces {
		if err := lc.batch.Stage(stageID(name), s.First+uint64(i), piece); err != nil {
			return err
		}
	}
	return nil
}

func (lc largeCommits) dropStage(name []byte) error {
	staged, err := lc.stagedPieces(name)
	if staged > 0 {
		lc.batch.DeleteMeta(name)
		lc.batch.DropStage(stageID(name))
	}
	return err
}

func (lc largeCommits) checkStaged(s command.Staged) error {
	if s.Pieces == 0 {
		return nil
	}
	staged, err := lc.stagedPieces(stageName(s.ID))
	if err == nil && staged != s.Pieces {
		return ErrConflict
	}
	return err
}

func (lc largeCommits) publishStaged(s command.Staged) error {
	if s.Pieces == 0 {
		return nil
	}
	name := stageName(s.ID)
	lc.batch.DeleteMeta(name)
	return lc.batch.PublishStage(stageID(name), lc.time)
}

// The first release limits what one command, and one entry, may replace. While any member may run it,
// all must refuse the same commands.
const maxReplacedBytes = 1 << 30

var errReplacesTooMuch = coreerr.New(coreerr.Invalid, "quorate: one request may delete or overwrite at most 1 GiB; do it in parts")

func (a *applier) isUpgraded() bool { return a.cluster.VersionInUse() >= 2 }

// chargePut adds what a put of a transaction would copy to the total of its command.
func (a *applier) chargePut(request *pb.PutRequest, total *int64) error {
	if a.isUpgraded() {
		return nil
	}
	old, err := a.batch.Get(mvcc.Keys, request.Key)
	*total += replacementBytes(request.Key, len(old.Value))
	if request.IgnoreValue {
		*total += int64(len(old.Value))
	}
	if err == nil && *total > maxReplacedBytes {
		return errReplacesTooMuch
	}
	return err
}

// chargeDelete is chargePut for a deletion.
func (a *applier) chargeDelete(request *pb.DeleteRangeRequest, total *int64) error {
	if a.isUpgraded() || len(request.RangeEnd) == 0 {
		return nil
	}
	err := eachKey(a.batch, request.Key, request.RangeEnd, func(key []byte, record mvcc.Record) bool {
		*total += replacementBytes(key, record.ValueBytes())
		return *total <= maxReplacedBytes
	})
	if err == nil && *total > maxReplacedBytes {
		return errReplacesTooMuch
	}
	return err
}
