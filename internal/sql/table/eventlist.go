package table

import (
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/spill"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
	"github.com/quoratedb/quorate/internal/wire"
)

const (
	// maxRecentEventBytes is the size at which a list's events go to disk.
	maxRecentEventBytes = 512 << 10
	// maxRoundBytes bounds the events that are read back together, and so can look ahead for one another.
	maxRoundBytes = 32 << 20
	// eventBytes and queuedCallBytes are about what these take beside their values.
	eventBytes      = 160
	queuedCallBytes = 160
)

// eventList is events in the order of queuing. All but the latest lie in the transaction's temporary file.
type eventList struct {
	chunks []eventChunk
	onDisk int
	// sources has what the events on disk point to, and numbers their places there.
	sources []placedSource
	numbers map[eventSource]int

	recent      []event
	recentBytes int
}

type eventChunk struct {
	extent spill.Extent
	// count may be less than the extent has, after a rollback. bytes is the events' size in memory.
	count, bytes int
}

// eventSource is the part of an event that many share.
type eventSource struct {
	trigger *trigger
	// The rest is of a queuedCall.
	table     *catalog.Table
	described *catalog.Trigger
	event     syntax.TriggerEvents
	user      catalog.RoleID
	changes   *tableChanges
}

// placedSource has the place of the source's first event.
type placedSource struct {
	eventSource
	first int
}

func rowBytes(row []types.Value) (total int) {
	for _, v := range row {
		total += v.Size()
	}
	return total
}

func (e *event) bytes() int {
	size := eventBytes + len(e.key) + rowBytes(e.values) + rowBytes(e.parent)
	if e.queued != nil {
		size += queuedCallBytes + rowBytes(e.queued.call.Old) + rowBytes(e.queued.call.New)
	}
	return size
}

// len takes a nil list as an empty one.
func (l *eventList) len() int {
	if l == nil {
		return 0
	}
	return l.onDisk + len(l.recent)
}

func (l *eventList) add(e event) {
	l.recent = append(l.recent, e)
	l.recentBytes += e.bytes()
}

// dropRecent removes those of the recent events, from the given one on, for which drop holds.
func (l *eventList) dropRecent(from int, drop func(event) bool) {
	kept := slices.DeleteFunc(l.recent[from:], func(e event) bool {
		if drop(e) {
			l.recentBytes -= e.bytes()
			return true
		}
		return false
	})
	l.recent = l.recent[:from+len(kept)]
}

func (l *eventList) truncate(keep int) {
	l.dropRecent(max(keep-l.onDisk, 0), func(event) bool { return true })
	for l.onDisk > keep {
		last := &l.chunks[len(l.chunks)-1]
		dropped := min(last.count, l.onDisk-keep)
		last.count -= dropped
		l.onDisk -= dropped
		if last.count == 0 {
			l.chunks = l.chunks[:len(l.chunks)-1]
		}
	}
	for len(l.sources) > 0 && l.sources[len(l.sources)-1].first >= keep {
		delete(l.numbers, l.sources[len(l.sources)-1].eventSource)
		l.sources = l.sources[:len(l.sources)-1]
	}
}

// has reports whether the trigger of any event passes a test.
func (l *eventList) has(test func(*trigger) bool) bool {
	return l != nil && (slices.ContainsFunc(l.sources, func(s placedSource) bool { return test(s.trigger) }) ||
		slices.ContainsFunc(l.recent, func(e event) bool { return test(e.trigger) }))
}

// spillIfFull moves the recent events to disk, if they are many.
func (l *eventList) spillIfFull(t *txn.Txn) error {
	if l.recentBytes < maxRecentEventBytes {
		return nil
	}
	file, err := t.TempFile()
	if err != nil {
		return err
	}
	var encoded wire.Writer
	for i := range l.recent {
		l.encode(&encoded, &l.recent[i], l.onDisk+i)
	}
	extent, err := file.Append(encoded)
	if err != nil {
		return err
	}
	l.chunks = append(l.chunks, eventChunk{extent, len(l.recent), l.recentBytes})
	l.onDisk += len(l.recent)
	l.recent = nil
	l.recentBytes = 0
	return nil
}

func (l *eventList) encode(w *wire.Writer, e *event, place int) {
	source := eventSource{trigger: e.trigger}
	if q := e.queued; q != nil {
		source = eventSource{e.trigger, q.call.Table, q.call.Trigger, q.call.Event, q.user, q.changes}
	}
	number, known := l.numbers[source]
	if !known {
		if l.numbers == nil {
			l.numbers = map[eventSource]int{}
		}
		number = len(l.sources)
		l.numbers[source] = number
		l.sources = append(l.sources, placedSource{source, place})
	}
	w.Count(number)
	if q := e.queued; q != nil {
		w.Count(q.end)
		writeValues(w, q.call.Old)
		writeValues(w, q.call.New)
	} else {
		w.Bytes(e.key)
		writeValues(w, e.values)
		writeValues(w, e.parent)
	}
}

func writeValues(w *wire.Writer, row []types.Value) {
	w.Bool(row != nil)
	if row != nil {
		w.Bytes(appendValues(nil, row))
	}
}

func readValues(r *wire.Reader, of []*types.Type) (row []types.Value, err error) {
	if !r.Bool() {
		return nil, nil
	}
	row = make([]types.Value, len(of))
	rest := r.Bytes()
	for i := 0; i < len(of) && err == nil; i++ {
		row[i], rest, err = types.DecodeValue(of[i], rest)
	}
	return row, err
}

func (l *eventList) decode(r *wire.Reader) (event, error) {
	source := l.sources[r.Uint()]
	g := source.trigger
	e := event{trigger: g}
	var firstErr, secondErr error
	if g.kind == userTrigger {
		call := TriggerCall{Table: source.table, Trigger: source.described, Event: source.event}
		end := int(r.Uint())
		call.Old, firstErr = readValues(r, g.rowTypes)
		call.New, secondErr = readValues(r, g.rowTypes)
		e.queued = &queuedCall{call: call, user: source.user, changes: source.changes, end: end}
	} else {
		e.key = r.Bytes()
		e.values, firstErr = readValues(r, g.valueTypes)
		e.parent, secondErr = readValues(r, g.rowTypes)
	}
	return e, cmp.Or(firstErr, secondErr)
}

// eachRound visits the events of a list in order, as many at a time as memory allows. visit may change
// its argument, and the list stays as it is.
func (s *Session) eachRound(ctx context.Context, l *eventList, visit func([]event) error) error {
	if l.len() == 0 {
		return nil
	}
	held := s.Memory.Reserve("the queue of triggers and checks")
	defer held.Free()
	var round []event
	for _, chunk := range l.chunks {
		if held.Bytes()+chunk.bytes > maxRoundBytes || !held.TryGrow(chunk.bytes) {
			if err := visit(round); err != nil {
				return err
			}
			round = nil
			if err := held.Resize(ctx, chunk.bytes); err != nil {
				return err
			}
		}
		events, err := l.read(s.Txn, chunk)
		if err != nil {
			return err
		}
		round = append(round, events...)
	}
	return visit(append(round, l.recent...))
}

func (l *eventList) read(t *txn.Txn, chunk eventChunk) ([]event, error) {
	file, err := t.TempFile()
	if err != nil {
		return nil, err
	}
	encoded, err := file.Read(chunk.extent)
	r := wire.NewReader(encoded)
	events := make([]event, chunk.count)
	for i := 0; i < len(events) && err == nil; i++ {
		events[i], err = l.decode(r)
	}
	return events, err
}

// charge follows additions to the running statement's queue.
func (s *Session) charge(ctx context.Context) error {
	q := s.statement.queue()
	if err := q.events.spillIfFull(s.Txn); err != nil {
		return err
	}
	q.checkedEarly = min(q.checkedEarly, len(q.events.recent))
	if q.memory == (memory.Reservation{}) {
		q.memory = s.Memory.Reserve("the queue of triggers and checks, with its transition tables")
	}
	return q.memory.Resize(ctx, q.events.recentBytes+q.transitionBytes)
}
