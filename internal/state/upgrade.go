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

func (a *applier) stagedPieces(name []byte) (uint64, error) {
	stored, err := a.batch.Meta(name)
	if stored == nil {
		return 0, err
	}
	r := wire.NewReader(stored)
	return r.Uint(), mvcc.Damaged("stage", r.Finish())
}

func (a *applier) stage(s *command.Stage) error {
	if s.Grows && a.cluster.OutOfSpace() {
		return coreerr.ErrNoSpace
	}
	name := stageName(s.ID)
	staged, err := a.stagedPieces(name)
	if err != nil {
		return err
	}
	a.batch.SetMeta(name, binary.AppendUvarint(nil, staged+uint64(len(s.Pieces))))
	for i, piece := range s.Pieces {
		if err := a.batch.Stage(stageID(name), s.First+uint64(i), piece); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) dropStage(name []byte) error {
	staged, err := a.stagedPieces(name)
	if staged > 0 {
		a.batch.DeleteMeta(name)
		a.batch.DropStage(stageID(name))
	}
	return err
}

func (a *applier) checkStaged(s command.Staged) error {
	if s.Pieces == 0 {
		return nil
	}
	staged, err := a.stagedPieces(stageName(s.ID))
	if err == nil && staged != s.Pieces {
		return ErrConflict
	}
	return err
}

func (a *applier) publishStaged(s command.Staged) error {
	if s.Pieces == 0 {
		return nil
	}
	name := stageName(s.ID)
	a.batch.DeleteMeta(name)
	return a.batch.PublishStage(stageID(name), a.progress.time)
}

// The first release limits what one command, and one entry, may replace. While it has members, all must.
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
