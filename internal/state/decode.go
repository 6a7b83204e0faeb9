package state

import (
	"iter"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/command"
)

// Applying is a pipeline, of which only the middle step must take the entries one by one:
//
//	decode (here)            --+
//	                           +--> decide and write (apply.go) --> fan out to watchers (package watch)
//	prefetch (prefetch.go)   --+
//
// Handing work to another goroutine costs some microseconds. So each of the other steps runs beside the
// applier only when it has far more than that to do.
const (
	minDecodedAheadBytes = 64 << 10
	// maxDecodedAhead bounds the memory of the entries that wait for the applier.
	maxDecodedAhead = 8
)

// decodedEntry is an entry with its commands, or else with the error of decoding them.
type decodedEntry struct {
	*raftpb.Entry
	proposal command.ProposalID
	commands []command.Command
	// isEmpty is true of the entry with which a leader begins its term.
	isEmpty bool
	err     error
}

// decode uses the list of commands again.
func (d *decodedEntry) decode(entry *raftpb.Entry) {
	d.forget()
	d.Entry = entry
	data := entry.GetData()
	if entry.GetType() == raftpb.EntryConfChange {
		var change raftpb.ConfChange
		d.err = proto.Unmarshal(data, &change)
		data = change.GetContext()
	}
	d.isEmpty = len(data) == 0
	if !d.isEmpty && d.err == nil {
		d.proposal, d.commands, d.err = command.Decode(data, d.commands)
	}
}

// forget lets go of the entry's memory.
func (d *decodedEntry) forget() {
	clear(d.commands)
	*d = decodedEntry{commands: d.commands[:0]}
}

// decodeEach yields each entry with its place, decoded into d.
func (d *decodedEntry) decodeEach(entries []*raftpb.Entry) iter.Seq2[int, *decodedEntry] {
	return func(yield func(int, *decodedEntry) bool) {
		defer d.forget()
		ahead, stop := decodeAhead(entries)
		if ahead != nil {
			defer close(stop)
		}
		for i, entry := range entries {
			if ahead != nil {
				*d = <-ahead
			} else {
				d.decode(entry)
			}
			if !yield(i, d) {
				return
			}
		}
	}
}

// decodeAhead has another goroutine decode some entries until stop is closed. It returns nil if they are too few.
func decodeAhead(entries []*raftpb.Entry) (decoded <-chan decodedEntry, stop chan<- struct{}) {
	size := 0
	for _, entry := range entries[min(len(entries), 1):] { // The applier would wait for the first anyway.
		size += len(entry.GetData())
	}
	if size < minDecodedAheadBytes {
		return nil, nil
	}
	results := make(chan decodedEntry, maxDecodedAhead)
	stopped := make(chan struct{})
	go func() {
		for _, entry := range entries {
			var d decodedEntry
			d.decode(entry)
			select {
			case results <- d:
			case <-stopped:
				return
			}
		}
	}()
	return results, stopped
}
