// Package raftlog is the durable Raft log: the only log that a member keeps.
//
// It is a run of numbered segment files, each a run of records:
//
//	+----------+------------+----------+---------+
//	| salt (8) | length (4) | CRC (4)  | payload |
//	+----------+------------+----------+---------+
//
// A segment's first record is its header, which says all that came before it. Every other record
// is one append: the hard state and any entries. No record is ever changed. An entry that repeats
// an index overrides that entry and all after it when the log is read.
//
// A record is synced before the next is written, so only the last can be torn. The salt, drawn at
// random for each segment, lets recovery look for whole records beyond a broken one. If there is
// none the break is a torn tail, which was never acknowledged and is dropped. If there is one, the
// break is damage in synced data, and the log refuses to open. Each start opens a new segment,
// whose header says where the one before it ended.
//
// Invariant: base <= hard state's commit <= last index.
package raftlog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/wire"
)

const frameBytes = 8 + 4 + 4

type salt [8]byte

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func checksum(record []byte) uint32 {
	return crc32.Update(crc32.Checksum(record[:12], castagnoli), castagnoli, record[frameBytes:])
}

// startRecord leaves room for the frame, which sealRecord fills in once the payload follows it.
func startRecord(buf []byte) wire.Writer { return append(buf[:0], make([]byte, frameBytes)...) }

func sealRecord(record []byte, s salt) {
	copy(record, s[:])
	binary.LittleEndian.PutUint32(record[8:], uint32(len(record)-frameBytes))
	binary.LittleEndian.PutUint32(record[12:], checksum(record))
}

// openRecord returns the payload of the record that data starts with, if it is whole.
func openRecord(data []byte, s salt) (payload []byte, ok bool) {
	if len(data) < frameBytes || salt(data) != s {
		return nil, false
	}
	end := frameBytes + int(binary.LittleEndian.Uint32(data[8:]))
	if end > len(data) || checksum(data[:end]) != binary.LittleEndian.Uint32(data[12:]) {
		return nil, false
	}
	return data[frameBytes:end], true
}

// holdsRecord reports whether a whole record starts anywhere in data.
func holdsRecord(data []byte, s salt) bool {
	for {
		at := bytes.Index(data, s[:])
		if at < 0 {
			return false
		}
		if _, ok := openRecord(data[at:], s); ok {
			return true
		}
		data = data[at+1:]
	}
}

// Position names an entry.
type Position struct{ Index, Term uint64 }

// HardState is what Raft must remember beside its entries.
type HardState struct{ Term, Vote, Commit uint64 }

func (h HardState) write(w *wire.Writer) {
	w.Uint(h.Term)
	w.Uint(h.Vote)
	w.Uint(h.Commit)
}

func readHardState(r *wire.Reader) HardState { return HardState{r.Uint(), r.Uint(), r.Uint()} }

type segmentHeader struct {
	// previousBytes is where the records of the segment before end.
	previousBytes uint64
	incarnation   uint64
	// snapshot is the index of the last snapshot installed. A change discards all earlier entries.
	snapshot uint64
	last     Position
	hard     HardState
}

func (h segmentHeader) write(w *wire.Writer) {
	for _, field := range []uint64{h.previousBytes, h.incarnation, h.snapshot, h.last.Index, h.last.Term} {
		w.Uint(field)
	}
	h.hard.write(w)
}

func decodeHeader(payload []byte) (segmentHeader, error) {
	r := wire.NewReader(payload)
	h := segmentHeader{r.Uint(), r.Uint(), r.Uint(), Position{r.Uint(), r.Uint()}, readHardState(r)}
	return h, r.Finish()
}

func writeAppend(w *wire.Writer, hard HardState, entries []*raftpb.Entry) {
	hard.write(w)
	wire.WriteList(w, entries, func(w *wire.Writer, e *raftpb.Entry) {
		w.Uint(e.GetIndex())
		w.Uint(e.GetTerm())
		w.Byte(byte(e.GetType()))
		w.Bytes(e.GetData())
	})
}

func decodeAppend(payload []byte) (HardState, []*raftpb.Entry, error) {
	r := wire.NewReader(payload)
	hard := readHardState(r)
	entries := wire.ReadList(r, func(r *wire.Reader) *raftpb.Entry {
		return &raftpb.Entry{Index: new(r.Uint()), Term: new(r.Uint()), Type: new(raftpb.EntryType(r.Byte())), Data: r.Bytes()}
	})
	return hard, entries, r.Finish()
}
