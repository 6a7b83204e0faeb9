package mvcc

import (
	"bytes"
	"cmp"
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// A file that overlaps no stored row goes straight to Pebble's lowest level. So a file ends where the
	// prefix that names a table or an index changes. A load of many small tables would make a file for each,
	// so after maxSmallFiles they share one.
	tablePrefixBytes = 8
	maxSmallFiles    = 16
	// listedBytes is the size of one changeset of a load's list.
	listedBytes = 16 << 10
)

// LoadSink takes what a LoadBuilder makes. It is called only on the goroutine that calls the builder.
type LoadSink interface {
	// Send takes a piece, whose Data is valid during the call.
	Send(LoadPiece) error
	// Reserve is called before a replaced row of the given size is copied.
	Reserve(bytes int) error
}

// LoadBuilder turns writes into the files of a load. It must be closed.
type LoadBuilder struct {
	id     LoadID
	sink   LoadSink
	stored *Seeker

	latest, past, archive, changes tableWriter
	smallFiles                     int
	cutter                         pieceCutter

	// listed is the open changeset, which will be stored under its last key.
	listed  wire.Writer
	lastKey []byte

	key, value []byte // scratch
}

// BuildLoad starts on the files of a load that the view shows as open. Several builders may work on one load
// at once, each with a part number and a range of keys of its own.
func (v *View) BuildLoad(id LoadID, part uint32, pieceBytes int, sink LoadSink) *LoadBuilder {
	assert.That(v.revision >= Revision(id), "load %d is built from revision %d", id, v.revision)
	b := &LoadBuilder{id: id, sink: sink, stored: v.Seeker(Span{}), cutter: pieceCutter{pieceBytes: pieceBytes, nextFile: uint64(part) << 32}}
	for _, w := range b.writers() {
		*w = tableWriter{db: v.db, maxBytes: 2 * v.db.memtableBytes, rangeBytes: 1, create: b.cutter.createFile}
	}
	return b
}

func (b *LoadBuilder) writers() [4]*tableWriter {
	return [...]*tableWriter{&b.latest, &b.past, &b.archive, &b.changes}
}

// Add takes a write whose key follows all the others. After an error from Reserve, it may be given that again.
func (b *LoadBuilder) Add(w Write) error {
	if err := b.send(b.cutter.take()); err != nil {
		return err
	}
	old, err := b.stored.Get(w.Key)
	if err != nil || w.Delete && !old.Exists() {
		return err
	}
	change := Change{Revision: Revision(b.id), Key: w.Key, Deleted: w.Delete}
	if old.Exists() {
		if change.replacedBytes, err = b.keepPast(w.Key, old); err != nil {
			return err
		}
	}
	if err := b.setLatest(w); err != nil {
		return err
	}
	change.append(&b.listed, len(b.listed) == 0)
	b.lastKey = append(b.lastKey[:0], w.Key...)
	if len(b.listed) < listedBytes {
		return nil
	}
	return b.closeChangeset()
}

// keepPast writes a replaced row into history, and returns its size.
func (b *LoadBuilder) keepPast(key []byte, old Record) (size int, err error) {
	if err := b.sink.Reserve(len(old.Value)); err != nil {
		return 0, err
	}
	b.value = appendRecord(b.value[:0], Tables, old)
	size = len(b.value)
	if size >= minArchivedBytes {
		b.key = archiveKey(b.key[:0], Tables, key, Revision(b.id))
		if err := b.archive.add(b.key, b.value); err != nil {
			return 0, err
		}
		b.value = appendStub(b.value[:0], old.Mod)
	}
	b.key = pastKey(b.key[:0], Tables, key, Revision(b.id))
	return size, b.past.add(b.key, b.value)
}

func (b *LoadBuilder) setLatest(w Write) error {
	if !bytes.HasPrefix(w.Key, b.lastKey[:min(len(b.lastKey), tablePrefixBytes)]) {
		if err := b.endTable(); err != nil {
			return err
		}
	}
	b.key = rangeKey(b.key[:0], latestRange+byte(Tables), w.Key)
	if w.Delete {
		return b.latest.add(b.key, nil)
	}
	b.value = append(binary.AppendUvarint(append(b.value[:0], loadedRecord), uint64(b.id)), w.Value...)
	return b.latest.add(b.key, b.value)
}

func (b *LoadBuilder) endTable() error {
	if b.latest.bytes < b.latest.db.smallTableBytes() {
		if b.smallFiles == maxSmallFiles {
			return nil
		}
		b.smallFiles++
	}
	return b.latest.finish(nil)
}

func (b *LoadBuilder) closeChangeset() error {
	if len(b.listed) == 0 {
		return nil
	}
	err := b.changes.add(loadListKey(b.id, b.lastKey), b.listed)
	b.listed = b.listed[:0]
	return err
}

// Finish sends the last pieces.
func (b *LoadBuilder) Finish() error {
	err := cmp.Or(b.closeChangeset(), b.latest.finish(nil), b.past.finish(nil), b.archive.finish(nil), b.changes.finish(nil))
	if err != nil {
		return err
	}
	pieces := b.cutter.take()
	if len(pieces) > 0 {
		pieces[len(pieces)-1].Last = true
	}
	return b.send(pieces)
}

func (b *LoadBuilder) send(pieces []LoadPiece) error {
	for i, piece := range pieces {
		pieces[i] = LoadPiece{} // The pieces of a large row are freed as they go.
		if err := b.sink.Send(piece); err != nil {
			return err
		}
		b.cutter.recycle(piece.Data)
	}
	return nil
}

// Close releases the builder, and sends nothing more.
func (b *LoadBuilder) Close() {
	b.stored.Close()
	for _, w := range b.writers() {
		_ = w.finish(nil) // An open file is of no use now.
	}
}
