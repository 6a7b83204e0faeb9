package mvcc

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2/objstorage"
)

// LoadPiece is some bytes of one of a load's files.
type LoadPiece struct {
	File, Offset uint64
	Data         []byte
	// Last is set if its builder has no more pieces.
	Last bool
}

// pieceCutter cuts the files of a load into pieces. Pebble writes each file from a goroutine of its own,
// so the pieces wait here until the builder takes them.
type pieceCutter struct {
	pieceBytes int
	nextFile   uint64

	mu  sync.Mutex
	cut []LoadPiece
	// spare is the memory of a piece that has been sent, or nil.
	spare []byte
	// hasCut spares the builder the mutex at each row.
	hasCut atomic.Bool
}

func (c *pieceCutter) createFile([]byte) (objstorage.Writable, error) {
	w := &pieceWriter{cutter: c, piece: LoadPiece{File: c.nextFile}}
	c.nextFile++
	return w, nil
}

// take returns the pieces that have been cut since the last call.
func (c *pieceCutter) take() []LoadPiece {
	if !c.hasCut.Load() {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hasCut.Store(false)
	taken := c.cut
	c.cut = nil
	return taken
}

// recycle takes back the Data of a piece.
func (c *pieceCutter) recycle(data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spare = data
}

// newData returns room for a whole piece.
func (c *pieceCutter) newData() []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	data := slices.Grow(c.spare[:0], c.pieceBytes)
	c.spare = nil
	return data
}

func (c *pieceCutter) add(piece LoadPiece) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.cut = append(c.cut, piece)
	c.hasCut.Store(true)
}

// pieceWriter is one file, as Pebble sees it.
type pieceWriter struct {
	cutter *pieceCutter
	piece  LoadPiece
}

func (w *pieceWriter) Write(data []byte) error {
	pieceBytes := w.cutter.pieceBytes
	for len(data) > 0 {
		if len(w.piece.Data) == pieceBytes {
			w.cutter.add(w.piece)
			w.piece.Offset += uint64(pieceBytes)
			w.piece.Data = w.cutter.newData()
		}
		taken := min(len(data), pieceBytes-len(w.piece.Data))
		w.piece.Data = append(w.piece.Data, data[:taken]...)
		data = data[taken:]
	}
	return nil
}

func (w *pieceWriter) Finish() error {
	w.cutter.add(w.piece)
	return nil
}

func (w *pieceWriter) Abort() {}
