package watch

import (
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// Event is one of etcd's events, ready to send.
type Event struct {
	Revision mvcc.Revision
	// Field is the event as a whole field of a WatchResponse, tag and length included. Appended to
	// the encoding of such a message, it adds the event to it. It is shared, and must not change.
	Field []byte
}

// eventsField is the number of WatchResponse's list of events.
const eventsField = 11

// encodings holds the two forms of one event, each made when a watcher first wants it.
type encodings struct{ plain, withPrevious []byte }

func (e *encodings) of(w *watcher, event func() *mvcc.Event) []byte {
	form := &e.plain
	if w.previous {
		form = &e.withPrevious
	}
	if *form == nil {
		*form = encodeEvent(event(), w.previous)
	}
	return *form
}

func (e *encodings) bytes() int { return len(e.plain) + len(e.withPrevious) }

func encodeEvent(e *mvcc.Event, withPrevious bool) []byte {
	event := &mvccpb.Event{Kv: e.Record.KeyValue(e.Key)}
	if e.Deleted {
		event.Type = mvccpb.Event_DELETE
	}
	// etcd takes any first version for a creation, also of a key that the same revision deleted.
	if withPrevious && e.Previous.Exists() && e.Record.Create != e.Record.Mod {
		event.PrevKv = e.Previous.KeyValue(e.Key)
	}
	size := proto.Size(event)
	field := make([]byte, 0, protowire.SizeTag(eventsField)+protowire.SizeBytes(size))
	field = protowire.AppendVarint(protowire.AppendTag(field, eventsField, protowire.BytesType), uint64(size))
	// Only strings and required fields can fail to encode, and an event has neither.
	field, _ = proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(field, event)
	return field
}
