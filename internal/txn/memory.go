package txn

import (
	"context"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/spill"
)

const (
	// The buffer of writes spills at maxBufferBytes, or from minBufferBytes on if memory is short.
	minBufferBytes = 256 << 10
	maxBufferBytes = 8 << 20
	// entryCopies is how often what travels in the commit's own entry is in memory at once: here, in
	// the command, and in the entry.
	entryCopies = 3
)

// Client is whom a transaction works for.
type Client struct {
	// Memory is charged for all that the transaction holds.
	Memory *memory.Account
	// Context returns that of the client's present request, which ends a wait for memory or the disk.
	Context func() context.Context
	// StartAside, unless it is nil, has a free processor do some short work, and returns a function that waits
	// for that. It returns nil if none is free.
	StartAside func(work func()) (wait func())
}

// chargeWrites follows a write. It gets memory for the buffer, or else spills that.
func (t *Txn) chargeWrites() error {
	missing := t.writes.Bytes() - t.writeMemory.Bytes()
	buffered := t.writes.BufferedBytes()
	if buffered < maxBufferBytes && t.writeMemory.TryGrow(max(missing, 0)) {
		return nil
	}
	if buffered >= minBufferBytes {
		t.writes.Frugal = buffered < maxBufferBytes
		if err := t.writes.Spill(t.manager.node.Scratch(), "writes"); err != nil {
			return err
		}
		if err := t.mergeWrites(); err != nil {
			return err
		}
	}
	return t.writeMemory.Resize(t.client.Context(), t.writes.Bytes())
}

// prepareRead merges the runs of the writes, if readers have been searching many.
func (t *Txn) prepareRead() error {
	if !t.writes.Searched() {
		return nil
	}
	return t.mergeWrites()
}

func (t *Txn) mergeWrites() error {
	for merge := t.writes.StartMerge(); merge != nil; merge = t.writes.StartMerge() {
		err := merge.Run(t.client.Context())
		merge.Finish()
		if err != nil {
			return err
		}
	}
	return nil
}

// entryBytes is the size of what must travel in the commit's own entry.
func (t *Txn) entryBytes() int {
	return t.keys.bytes() + t.messageBytes + t.reads.bytes + t.keyReads.bytes
}

// chargeOthers gets memory for all but the writes to tables, and for so many bytes that are about to be added.
func (t *Txn) chargeOthers(more int) error {
	size := t.locks.Bytes() + t.prefetched.bytes + entryCopies*t.entryBytes() + more
	if missing := size - t.otherMemory.Bytes(); missing >= 0 && t.otherMemory.TryGrow(missing) {
		return nil
	}
	return t.otherMemory.Resize(t.client.Context(), size)
}

// TempFile returns a file for the caller's own use, which lasts as long as the transaction.
func (t *Txn) TempFile() (_ *spill.File, err error) {
	if t.file == nil {
		t.file, err = spill.NewFile(t.manager.node.Scratch(), "events")
	}
	return t.file, err
}
