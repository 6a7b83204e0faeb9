package mvcc

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/quoratedb/quorate/internal/wire"
)

// A commit too large for one batch is staged: its writes arrive as sorted pieces, which are stored
// as they are and seen by nobody. Publishing the stage takes one revision and no work. From then on
// readers lay the pieces over latest, while Fold moves them in one at a time. A write to a key that
// still lies in a piece folds that piece first.
//
// Invariant: a piece of a published stage is newer than what latest holds for its keys.

// Write sets or deletes one key of Tables.
type Write struct {
	Key, Value []byte
	Delete     bool
}

// Writes is an encoded run of writes in key order.
type Writes []byte

// Append adds a write whose key follows all the others.
func (ws Writes) Append(w Write) Writes {
	out := wire.Writer(ws)
	out.Bytes(w.Key)
	out.Bool(w.Delete)
	out.Bytes(w.Value)
	return Writes(out)
}

func readWrite(in *wire.Reader) Write {
	return Write{Key: in.Bytes(), Delete: in.Bool(), Value: in.Bytes()}
}

func (ws Writes) decode(dst []Write) ([]Write, error) {
	if dst == nil {
		count, _, _ := ws.summarize() // The same fault shows below.
		dst = make([]Write, 0, count)
	}
	in := wire.NewReader(ws)
	for in.More() {
		dst = append(dst, readWrite(in))
	}
	return dst, Damaged("writes", in.Finish())
}

// summarize returns the number of writes, and the last one's key.
func (ws Writes) summarize() (count int, lastKey []byte, err error) {
	in := wire.NewReader(ws)
	for ; in.More(); count++ {
		lastKey = readWrite(in).Key
	}
	return count, lastKey, Damaged("writes", in.Finish())
}

func (w Write) record(revision Revision) Record {
	if w.Delete {
		return Record{}
	}
	return Record{Mod: revision, Value: w.Value}
}

// StageID names a stage. None may be a prefix of another.
type StageID string

type publishedStage struct {
	id       StageID
	revision Revision
	time     int64
	// span encloses the keys that are still in pieces. Fold moves its start up, since a search that
	// began among the folded pieces would step over the deletion of each.
	span Span
}

// from is StageID.from, without what Fold has passed.
func (s publishedStage) from(key []byte) Span {
	if bytes.Compare(key, s.span.Start) < 0 {
		key = s.span.Start
	}
	return s.id.from(key)
}

func (s publishedStage) overlaps(span Span) bool {
	return s.span.Contains(span.Start) || span.Contains(s.span.Start)
}

// from is the part of the stage range that holds the pieces ending at or after key.
func (id StageID) from(key []byte) Span {
	return Span{append([]byte(id), key...), Prefix([]byte(id)).End}
}

// A stored piece is its number, in eight bytes, and then its writes.
func decodePiece(stored []byte, dst []Write) (number uint64, writes []Write, err error) {
	if len(stored) <= 8 {
		return 0, nil, Damaged("piece", wire.ErrMalformed)
	}
	writes, err = Writes(stored[8:]).decode(dst)
	return binary.BigEndian.Uint64(stored), writes, err
}

// startsAfter spares decoding a stored piece that lies wholly after key, which is nil for no limit.
func startsAfter(stored, key []byte) bool {
	return key != nil && len(stored) > 8 && bytes.Compare(wire.NewReader(stored[8:]).Bytes(), key) > 0
}

// Stage stores one piece of a large commit. Pieces are numbered in key order.
func (b *Batch) Stage(id StageID, number uint64, piece Writes) error {
	count, lastKey, err := piece.summarize()
	if err != nil || count == 0 {
		return err
	}
	b.key = rangeKey(b.key[:0], stageRange, id.from(lastKey).Start)
	b.pending.add(b.key, slices.Concat(binary.BigEndian.AppendUint64(nil, number), piece))
	return nil
}

// DropStage removes a stage that will never be published.
func (b *Batch) DropStage(id StageID) { b.discard(stageRange, id.from(nil)) }

// Publish makes a stage, whose keys all lie in span, the next revision, together with what
// has been written to Keys since the last.
func (b *Batch) Publish(id StageID, span Span, time int64) {
	// The pieces' changes will be stored under this revision, so no changeset may straddle it.
	b.closeChangeset(Tables)
	if b.Changed() {
		b.FinishRevision(time)
	} else {
		b.revision++
	}
	span = Span{bytes.Clone(span.Start), bytes.Clone(span.End)}
	b.published = append(slices.Clip(b.published), publishedStage{id, b.revision, time, span})
}

// Unfolded reports whether a published stage is waiting for Fold.
func (r *Reader) Unfolded() bool { return len(r.published) > 0 }

// Fold moves published pieces into latest until the batch has grown to the given size. It changes
// nothing that a reader can see.
func (b *Batch) Fold(maxBytes int) error {
	for b.Unfolded() && b.Bytes() < maxBytes {
		key, piece, err := b.findPiece(b.published[0], nil, nil)
		switch {
		case err != nil:
			return err
		case key == nil:
			b.published = b.published[1:]
		default:
			folded, err := b.foldStep(b.published[0], key, piece)
			if err != nil {
				return err
			}
			b.published = slices.Clone(b.published)
			b.published[0].span.Start = Point(piece.writes[folded-1].Key).End
		}
	}
	return nil
}

// FoldAhead folds the pieces that WriteRows would have to, and calls afterStep after each step. That
// may commit the batch, so that however much those pieces replace, no batch has to hold it all.
func (b *Batch) FoldAhead(writes Writes, afterStep func() error) error {
	b.afterStep = afterStep
	defer func() { b.afterStep = nil }()
	for in := wire.NewReader(writes); in.More(); {
		if err := b.foldKey(readWrite(in).Key, len(b.published)); err != nil {
			return err
		}
	}
	return nil
}

// foldKey folds the pieces that could hold key, among the given number of oldest stages.
func (b *Batch) foldKey(key []byte, stages int) error {
	for i, stage := range b.published[:stages] {
		if !stage.span.Contains(key) {
			continue
		}
		pieceKey, piece, err := b.findPiece(stage, key, key)
		if err == nil && pieceKey != nil && piece.has(key) {
			err = b.foldPiece(i, pieceKey, piece)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// unstage clears the way for discarding a span, whose rows a later Fold would bring back. Pieces
// that lie wholly within it are dropped, and the two that may reach out of it are folded.
func (b *Batch) unstage(span Span) error {
	for i, stage := range b.published {
		if !stage.overlaps(span) {
			continue
		}
		for _, edge := range [][]byte{span.Start, span.End} {
			key, piece, err := b.findPiece(stage, edge, nil)
			if err == nil && key != nil {
				err = b.foldPiece(i, key, piece)
			}
			if err != nil {
				return err
			}
		}
		within := newCursor(&b.source, stageRange, Span{stage.id.from(span.Start).Start, stage.id.from(span.End).Start}, false)
		for within.step() {
			b.pending.delete(within.key)
		}
		within.Close()
		if within.Err() != nil {
			return within.Err()
		}
	}
	return nil
}

type stagedPiece struct {
	number uint64
	writes []Write
}

func (p stagedPiece) has(key []byte) bool {
	_, found := slices.BinarySearchFunc(p.writes, key, func(w Write, key []byte) int { return bytes.Compare(w.Key, key) })
	return found
}

// findPiece returns a copy of the first piece that ends at or after key, and its own key. It finds
// none if that starts after the limit, unless the limit is nil.
func (b *Batch) findPiece(stage publishedStage, key, limit []byte) (pieceKey []byte, p stagedPiece, err error) {
	pieces := newCursor(&b.source, stageRange, stage.from(key), false)
	defer pieces.Close()
	if !pieces.step() || startsAfter(pieces.value, limit) {
		return nil, p, pieces.Err()
	}
	p.number, p.writes, err = decodePiece(bytes.Clone(pieces.value), nil)
	return bytes.Clone(pieces.Key()), p, err
}

func (b *Batch) foldPiece(stageIndex int, pieceKey []byte, piece stagedPiece) error {
	for _, w := range piece.writes {
		if err := b.foldKey(w.Key, stageIndex); err != nil {
			return err
		}
	}
	for len(piece.writes) > 0 {
		folded, err := b.foldStep(b.published[stageIndex], pieceKey, piece)
		if err == nil && b.afterStep != nil {
			err = b.afterStep()
		}
		if err != nil {
			return err
		}
		piece.writes = piece.writes[folded:]
	}
	return nil
}

// foldStep folds the first writes of a piece, which no older stage has, and returns how many. That is
// all, unless they replace large rows, each of which is copied into history.
func (b *Batch) foldStep(stage publishedStage, pieceKey []byte, piece stagedPiece) (folded int, err error) {
	latest := b.Seeker(Span{piece.writes[0].Key, Point(piece.writes[len(piece.writes)-1].Key).End})
	defer latest.Close()
	var changeset wire.Writer
	for replaced := 0; folded < len(piece.writes) && replaced < b.db.foldStepBytes(); folded++ {
		w := piece.writes[folded]
		old, err := latest.Get(w.Key)
		if err != nil {
			return 0, err
		}
		replaced += len(old.Value)
		// Even a deletion that finds nothing is noted. It counted as a change while it was staged,
		// and how far a member has folded must not change the answer of ChangedSince.
		change := Change{Revision: stage.revision, Key: w.Key, Deleted: true}
		if old.Exists() || !w.Delete {
			change, _ = b.write(Tables, w.Key, &old, w.record(stage.revision), stage.revision)
			b.cache.forget(b.key, b.batchNumber)
		}
		change.Time = stage.time
		change.append(&changeset, len(changeset) == 0)
	}
	// The steps of one piece are told apart, and kept in order, by the falling number of its writes.
	b.pending.set(binary.BigEndian.AppendUint32(changesetKey(Tables, stage.revision, piece.number), ^uint32(len(piece.writes))), changeset)
	if folded == len(piece.writes) {
		b.pending.delete(rangeKey(nil, stageRange, pieceKey))
		return folded, nil
	}
	var rest Writes
	for _, w := range piece.writes[folded:] {
		rest = rest.Append(w)
	}
	return folded, b.Stage(stage.id, piece.number, rest)
}

// foldStepBytes bounds the rows that one step of folding replaces.
func (db *database) foldStepBytes() int { return int(db.memtableBytes / 16) }

// getStaged returns key's record in the newest stage, up to the given revision, that writes it.
func (r *Reader) getStaged(key []byte, at Revision) (record Record, staged bool, err error) {
	for _, stage := range slices.Backward(r.published) {
		if stage.revision > at || !stage.span.Contains(key) {
			continue
		}
		if w, staged, err := r.findStaged(stage, key); err != nil {
			return Record{}, false, err
		} else if staged {
			return w.record(stage.revision), true, nil
		}
	}
	return Record{}, false, nil
}

// findStaged reads a piece only as far as key, which costs a fraction of decoding it.
func (r *Reader) findStaged(stage publishedStage, key []byte) (w Write, found bool, err error) {
	pieces := newCursor(&r.source, stageRange, stage.from(key), false)
	defer pieces.Close()
	if !pieces.step() {
		return Write{}, false, pieces.Err()
	}
	in := wire.NewReader(pieces.value[min(8, len(pieces.value)):])
	for in.More() {
		w = readWrite(in)
		if bytes.Compare(w.Key, key) >= 0 {
			return Write{Value: bytes.Clone(w.Value), Delete: w.Delete}, bytes.Equal(w.Key, key), nil
		}
	}
	return Write{}, false, Damaged("piece", wire.ErrMalformed) // It is named by its last key.
}

// stageIterator yields a stage's writes within a span, deletions as zero Records.
type stageIterator struct {
	cursor
	stage   publishedStage
	span    Span
	piece   []Write
	rest    []Write // what is left of piece, in the order of the walk
	current Write
	record  Record
}

func (r *Reader) scanStage(stage publishedStage, span Span, reverse bool) *stageIterator {
	pieces := stage.from(span.Start)
	if reverse && span.End != nil {
		// Walking back starts at the piece that the span's end falls in.
		last := newCursor(&r.source, stageRange, stage.from(span.End), false)
		defer last.Close()
		if last.step() {
			pieces.End = Point(last.Key()).End
		} else if last.Err() != nil {
			return &stageIterator{cursor: cursor{err: last.Err()}}
		}
	}
	return &stageIterator{cursor: newCursor(&r.source, stageRange, pieces, reverse), stage: stage, span: span}
}

func (it *stageIterator) Next() bool {
	for len(it.rest) > 0 || it.nextPiece() {
		it.current = it.rest[0]
		it.rest = it.rest[1:]
		if it.span.Contains(it.current.Key) {
			it.record = it.current.record(it.stage.revision)
			return true
		}
		if before := bytes.Compare(it.current.Key, it.span.Start) < 0; before == it.recent.reverse {
			return false
		}
	}
	return false
}

func (it *stageIterator) nextPiece() bool {
	if !it.step() || !it.recent.reverse && startsAfter(it.value, it.span.End) {
		return false
	}
	_, it.piece, it.err = decodePiece(it.value, it.piece[:0])
	if it.recent.reverse {
		slices.Reverse(it.piece)
	}
	it.rest = it.piece
	return it.err == nil
}

func (it *stageIterator) Key() []byte     { return it.current.Key }
func (it *stageIterator) Record() *Record { return &it.record }
