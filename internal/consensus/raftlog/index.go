package raftlog

import (
	"sort"

	"go.etcd.io/raft/v3/raftpb"
)

// maxRunBytes is the size from which a run takes no further record.
const maxRunBytes = 64 << 10

// index knows where the entries lie. It has one item for each run of them, so that its memory is
// about a thousandth of the log's size, however small they are.
//
// Invariant: the runs follow one another without a gap, and the first holds the entry after base.
type index struct {
	base Position
	runs []run
	// writtenBytes is the size of all the entries that this process has seen.
	writtenBytes int64
}

// run is consecutive entries of one term, in consecutive records. Those may hold other entries too.
type run struct {
	term, first, last uint64
	location
	// bytesBefore is writtenBytes as the run began.
	bytesBefore int64
}

// entryOverheadBytes is about what an entry takes in memory beside its data.
const entryOverheadBytes = 160

func entryBytes(e *raftpb.Entry) int { return len(e.GetData()) + entryOverheadBytes }

func (x *index) last() Position {
	if len(x.runs) == 0 {
		return x.base
	}
	newest := &x.runs[len(x.runs)-1]
	return Position{newest.last, newest.term}
}

// runOf returns the run of an entry that the log holds.
func (x *index) runOf(entry uint64) *run {
	return &x.runs[sort.Search(len(x.runs), func(i int) bool { return x.runs[i].last >= entry })]
}

func (x *index) restartAt(base Position) {
	x.base = base
	x.runs = nil
}

// add takes the entries of a record. Each overrides what the log held from its index on.
func (x *index) add(entries []*raftpb.Entry, at location) {
	for _, e := range entries {
		if e.GetIndex() <= x.base.Index {
			// Only in recovery: what this overrides lay in a segment that has been removed.
			x.restartAt(Position{e.GetIndex(), e.GetTerm()})
			continue
		}
		x.dropFrom(e.GetIndex())
		if len(x.runs) == 0 || !x.runs[len(x.runs)-1].extend(e, at) {
			x.runs = append(x.runs, run{e.GetTerm(), e.GetIndex(), e.GetIndex(), at, x.writtenBytes})
		}
		x.writtenBytes += int64(entryBytes(e))
	}
}

// extend adds the next entry to a run, if it can go there.
func (r *run) extend(e *raftpb.Entry, at location) bool {
	length := int(at.offset-r.offset) + at.length
	if e.GetTerm() != r.term || at.segment != r.segment || length > max(r.length, maxRunBytes) {
		return false
	}
	r.last = e.GetIndex()
	r.length = length
	return true
}

func (x *index) dropFrom(entry uint64) {
	for x.last().Index >= entry {
		newest := &x.runs[len(x.runs)-1]
		if max(newest.first, x.base.Index+1) < entry {
			newest.last = entry - 1
		} else {
			x.runs = x.runs[:len(x.runs)-1]
		}
	}
}

func (x *index) dropThrough(entry uint64) {
	entry = min(entry, x.last().Index)
	if entry <= x.base.Index {
		return
	}
	x.base = Position{entry, x.runOf(entry).term}
	for len(x.runs) > 0 && x.runs[0].last <= entry {
		x.runs = x.runs[1:]
	}
}
