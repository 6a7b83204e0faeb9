package mvcc

import (
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/wire"
)

// The first release had no loads. It staged a large commit as sorted pieces, published them with one
// revision, and moved them into latest over time. Its stores and its log may still hold such stages.
// We move a stage's rows all at once: as the store opens, or as the log publishes it.
//
//	stageRange, the stage's id, the last key of a piece  ->  the piece's number, its writes

// StageID names a stage. None may be a prefix of another.
type StageID string

// publishedStage is one that has its revision, but whose rows may not all be in latest.
type publishedStage struct {
	id       StageID
	revision Revision
	time     int64
}

func readPublishedStage(in *wire.Reader) publishedStage {
	stage := publishedStage{StageID(in.Bytes()), Revision(in.Uint()), in.Int()}
	_, _ = in.Bytes(), in.Bytes() // The span of its keys.
	return stage
}

const pieceNumberBytes = 8

// Stage stores one piece. Pieces are numbered in key order.
func (b *Batch) Stage(id StageID, number uint64, piece Writes) error {
	var lastKey []byte
	err := piece.Each(func(w Write) error {
		lastKey = w.Key
		return nil
	})
	if lastKey != nil {
		b.pending.add(slices.Concat([]byte{stageRange}, []byte(id), lastKey), slices.Concat(binary.BigEndian.AppendUint64(nil, number), piece))
	}
	return err
}

// DropStage removes a stage.
func (b *Batch) DropStage(id StageID) { b.discard(stageRange, Prefix([]byte(id))) }

// PublishStage makes a stage the next revision, together with what has been written to Keys since the last.
func (b *Batch) PublishStage(id StageID, time int64) error {
	// Its changes will be stored under this revision, so no changeset may straddle it.
	b.closeChangeset(Tables)
	revision := b.revision + 1
	b.FinishRevision(time)
	b.revision = revision
	return b.moveStage(publishedStage{id, revision, time})
}

func (b *Batch) moveStage(stage publishedStage) error {
	pieces := newCursor(&b.source, stageRange, Prefix([]byte(stage.id)), false)
	defer pieces.Close()
	for pieces.step() {
		if len(pieces.value) <= pieceNumberBytes {
			return Damaged("piece", wire.ErrMalformed)
		}
		var changeset wire.Writer
		err := b.eachReplaced(pieces.value[pieceNumberBytes:], func(w Write, old Record) error {
			// In that release even a deletion that finds nothing counts as a change.
			change := b.writeRow(w, old, stage.revision)
			change.Time = stage.time
			change.append(&changeset, len(changeset) == 0)
			return b.pageOutIfLarge()
		})
		if err != nil {
			return err
		}
		b.pending.set(changesetKey(Tables, stage.revision, binary.BigEndian.Uint64(pieces.value)), changeset)
	}
	b.DropStage(stage.id)
	return pieces.Err()
}

// movePublishedStages finishes, durably, the stages that a header of the first release lists.
func (b *Batch) movePublishedStages() error {
	if len(b.published) == 0 {
		return nil
	}
	for _, stage := range b.published {
		if err := b.moveStage(stage); err != nil {
			return err
		}
	}
	b.published = nil
	if _, err := b.Commit(b.marker); err != nil {
		return err
	}
	return b.db.flushNow(b.db.failed)
}
