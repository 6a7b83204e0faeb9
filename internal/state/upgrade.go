package state

import (
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// These apply the large commits of the first release: see command.Stage.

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
