package mvcc

import (
	"bytes"
	"flag"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func openStore(tb testing.TB, fs vfs.FS) *Store {
	tb.Helper()
	s, err := Open(Options{
		FS: fs, Dir: "store", MemoryBytes: 4 << 20, Logger: slog.New(slog.DiscardHandler),
		Fault: func(err error) { tb.Error(err) },
	}, 0)
	check(tb, err)
	return s
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

type entry struct {
	Key string
	Record
}

// logical leaves out how a record is stored.
func logical(r Record) Record {
	r.separateBytes = 0
	return r
}

// model keeps a whole copy of one space for every revision.
type model struct {
	*testing.T
	*rand.Rand
	fs      vfs.FS
	store   *Store
	space   Space
	states  []map[string]Record // by revision
	horizon Revision
	// pinned are views that must still show the revision that they were taken at.
	pinned []*View
	// memtableBytes, unless 0, is so small that batches spill, views are paged out, and most spans are deleted whole.
	memtableBytes int64
	// walk is left open over many steps, and unwalked is what it has yet to yield.
	walk     Iterator
	unwalked []entry
	// loads are the open ones, and unchanged the revisions at which one began.
	loads        []*modelLoad
	unchanged    map[Revision]bool
	spansDeleted int
}

func (m *model) open() {
	m.store = openStore(m, m.fs)
	m.store.Batch().UseNewFormats(m.IntN(4) > 0)
	if m.memtableBytes > 0 {
		m.store.db.Load().memtableBytes = m.memtableBytes
		m.store.db.Load().minBucketKeys = 3
	}
}

// walkOn moves the open walk a little, and starts another when it has ended.
func (m *model) walkOn() {
	if m.walk == nil {
		view, span, reverse := m.pinned[len(m.pinned)-1], m.span(), m.IntN(2) == 0
		m.walk = view.Scan(m.space, span, reverse)
		m.unwalked = m.expect(span, view.Revision())
		if reverse {
			slices.Reverse(m.unwalked)
		}
	}
	if len(m.unwalked) == 0 || m.IntN(40) == 0 {
		m.endWalk()
		return
	}
	m.same("a long walk's progress", m.walk.Next(), true)
	m.same("a long walk", entry{string(m.walk.Key()), logical(*m.walk.Record())}, m.unwalked[0])
	m.unwalked = m.unwalked[1:]
}

func (m *model) endWalk() {
	if m.walk != nil {
		m.same("the rest of a long walk", m.collect(m.walk), append([]entry(nil), m.unwalked...))
		m.walk = nil
	}
}

func (m *model) revision() Revision { return Revision(len(m.states) - 1) }

// key draws keys that are prefixes of one another, and hold the bytes that past keys escape.
func (m *model) key() []byte {
	key := make([]byte, 1+m.IntN(5))
	for i := range key {
		key[i] = []byte{0, 1, 'a', 0xff}[m.IntN(4)]
	}
	return key
}

func (m *model) span() Span {
	return []Span{{}, {Start: m.key()}, {m.key(), m.key()}, Prefix(m.key()[:1])}[m.IntN(4)]
}

func (m *model) writeKeys(state map[string]Record) {
	b, revision := m.store.Batch(), m.revision()+1
	writes, deletesAt := 1+m.IntN(60), -1
	if m.IntN(6) == 0 {
		writes, deletesAt = []int{1, 1, 3, 20}[m.IntN(4)], m.IntN(2)
	}
	deletes := m.IntN(10)
	for i := range writes {
		if i == deletesAt {
			m.deleteSpan(state)
		}
		check(m, b.SpillIfLarge(int64(revision)))
		key := m.key()
		old, err := b.Get(Keys, key)
		check(m, err)
		if old.Exists() && m.IntN(10) < deletes {
			check(m, b.Delete(key, old))
			delete(state, string(key))
			continue
		}
		record := Record{Create: revision, Mod: revision, Version: state[string(key)].Version + 1, Lease: m.Int64(), Value: m.value()}
		if was, ok := state[string(key)]; ok {
			record.Create = was.Create
		}
		check(m, b.Put(key, old, record.Value, record.Lease))
		state[string(key)] = record
	}
	b.FinishRevision(int64(revision))
}

// deleteSpan leaves tombstones enough for scans to report a gap.
func (m *model) deleteSpan(state map[string]Record) {
	b, span := m.store.Batch(), m.span()
	keys := slices.DeleteFunc(slices.Sorted(maps.Keys(state)), func(key string) bool { return !span.Contains([]byte(key)) })
	maps.DeleteFunc(state, func(key string, _ Record) bool { return span.Contains([]byte(key)) })
	if b.ManyKeysIn(span) > 0 {
		deleted, err := b.DeleteSpan(span, int64(m.revision()+1))
		check(m, err)
		m.same("DeleteSpan", deleted, len(keys))
		m.spansDeleted++
		return
	}
	for _, key := range keys {
		old, err := b.Head([]byte(key))
		check(m, err)
		check(m, b.Delete([]byte(key), old))
		check(m, b.SpillIfLarge(int64(m.revision()+1)))
	}
}

// rows draws writes, in order, to keys that no open load has.
func (m *model) rows() (writes []Write) {
	keys := map[string]bool{}
	for range 1 + m.IntN(60) {
		keys[string(m.key())] = true
	}
	for _, l := range m.loads {
		for _, w := range l.writes {
			delete(keys, string(w.Key))
		}
	}
	for i, key := range slices.Sorted(maps.Keys(keys)) {
		w := Write{Key: []byte(key), Delete: i > 0 && m.IntN(3) == 0}
		if !w.Delete {
			w.Value = m.value()
		}
		writes = append(writes, w)
	}
	return writes
}

// finishRows notes that the next revision has made some writes.
func (m *model) finishRows(writes []Write) {
	state, revision := maps.Clone(m.states[m.revision()]), m.revision()+1
	for _, w := range writes {
		delete(state, string(w.Key))
		if !w.Delete {
			state[string(w.Key)] = w.record(revision)
		}
	}
	m.store.Batch().FinishRevision(int64(revision))
	m.states = append(m.states, state)
}

func encodeWrites(writes []Write) (encoded Writes) {
	for _, w := range writes {
		encoded = encoded.Append(w)
	}
	return encoded
}

func (m *model) writeRows() {
	if writes := m.rows(); len(writes) > 0 {
		check(m, m.store.Batch().WriteRows(encodeWrites(writes)))
		m.finishRows(writes)
	}
}

// modelLoad is an open load, and the LoadSink of its files.
type modelLoad struct {
	id     LoadID
	writes []Write
	unsent []LoadPiece
}

func (l *modelLoad) Reserve(int) error { return nil }

func (l *modelLoad) Send(piece LoadPiece) error {
	piece.Data = bytes.Clone(piece.Data)
	l.unsent = append(l.unsent, piece)
	return nil
}

// buildLoad begins a load in the store, and makes its pieces in two parts.
func buildLoad(tb testing.TB, s *Store, writes []Write) *modelLoad {
	l := &modelLoad{id: s.Batch().BeginLoad(), writes: writes}
	_, err := s.Batch().Commit(nil)
	check(tb, err)
	check(tb, s.withView(func(v *View) error {
		middle := len(writes) / 2
		for part, writes := range [][]Write{writes[middle:], writes[:middle]} {
			files := v.BuildLoad(l.id, uint32(part), 600, l)
			for _, w := range writes {
				check(tb, files.Add(w))
			}
			check(tb, files.Finish())
			files.Close()
		}
		return nil
	}))
	return l
}

// advanceLoads begins a load, or takes an open one a step further.
func (m *model) advanceLoads() {
	b, place := m.store.Batch(), m.IntN(3)
	if place >= len(m.loads) {
		if writes := m.rows(); len(writes) > 0 {
			m.loads = append(m.loads, buildLoad(m, m.store, writes))
			m.states = append(m.states, m.states[m.revision()])
			m.unchanged[m.revision()] = true
		}
		return
	}
	l := m.loads[place]
	for len(l.unsent) > 0 && m.IntN(12) > 0 {
		check(m, b.WriteLoadPiece(l.id, l.unsent[0]))
		l.unsent = l.unsent[1:]
	}
	switch {
	case m.IntN(8) == 0:
		b.DropLoad(l.id)
	case len(l.unsent) > 0:
		return
	default:
		beside := m.rows()
		beside = beside[:min(len(beside), m.IntN(3))]
		check(m, b.WriteRows(encodeWrites(beside)))
		b.CommitLoad(l.id)
		m.finishRows(append(beside, l.writes...))
		m.commit()
	}
	m.loads = slices.Delete(m.loads, place, place+1)
}

func (m *model) commit() {
	_, err := m.store.Batch().Commit(nil)
	check(m, err)
}

func (m *model) step() {
	switch b := m.store.Batch(); m.IntN(12) {
	case 0:
		m.horizon = max(m.horizon, m.revision()-Revision(m.IntN(10)))
		b.SetHorizon(m.space, m.horizon)
	case 1:
		_, err := m.store.Collect(nil, true)
		check(m, err)
		check(m, m.store.RemoveDroppedLoads())
	case 2, 5, 6:
		if m.space == Tables {
			m.advanceLoads()
			break
		}
		for range m.IntN(30) {
			check(m, b.Sweep())
		}
		m.commit()
	case 3:
		m.commit()
		view, err := m.store.View()
		check(m, err)
		m.pinned = append(m.pinned, view)
	case 4:
		m.commit()
		check(m, m.store.Flush(nil))
		if m.IntN(5) == 0 {
			m.close()
			m.open()
		}
	default:
		if m.space == Tables {
			m.writeRows()
			break
		}
		state := maps.Clone(m.states[m.revision()])
		m.writeKeys(state)
		m.states = append(m.states, state)
	}
	m.verify(&m.store.Batch().Reader, m.store.Batch().CountKeys)
	if len(m.pinned) > 0 {
		view := m.pinned[max(0, len(m.pinned)-1-m.IntN(6))]
		m.verify(&view.Reader, view.CountKeys)
		m.walkOn()
	}
}

func (m *model) close() {
	m.endWalk()
	for _, view := range m.pinned {
		view.Release()
	}
	m.pinned = nil
	check(m, m.store.Close())
}

func (m *model) collect(it Iterator) (entries []entry) {
	defer it.Close()
	for it.Next() {
		record := it.Record()
		record.Value = bytes.Clone(record.Value)
		entries = append(entries, entry{string(it.Key()), logical(*record)})
	}
	check(m, it.Err())
	return entries
}

func (m *model) expect(span Span, at Revision) (entries []entry) {
	for _, key := range slices.Sorted(maps.Keys(m.states[at])) {
		if span.Contains([]byte(key)) {
			entries = append(entries, entry{key, m.states[at][key]})
		}
	}
	return entries
}

// value is now and then large enough to be shared, archived or stored apart.
func (m *model) value() []byte {
	if m.IntN(60) == 0 {
		return fmt.Appendf(nil, "%*d", minSeparateBytes-1+m.IntN(3), m.Uint32())
	}
	if m.IntN(40) == 0 {
		return fmt.Appendf(nil, "%*d", minArchivedBytes-20+m.IntN(40), m.Uint32())
	}
	return fmt.Append(nil, m.Uint32())
}

func (m *model) same(what string, got, want any) {
	m.Helper()
	if !reflect.DeepEqual(got, want) {
		m.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (m *model) verify(r *Reader, count func(Span, Revision) (int, error)) {
	oldest := max(r.Horizon(m.space), FirstRevision)
	span, at := m.span(), oldest+Revision(m.Int64N(int64(r.Revision()-oldest+1)))
	want := m.expect(span, at)
	m.same("ScanAt", m.collect(r.ScanAt(m.space, span, at, false)), want)
	slices.Reverse(want)
	m.same("ScanAt in reverse", m.collect(r.ScanAt(m.space, span, at, true)), want)
	backwards := m.collect(r.Scan(m.space, span, true))
	slices.Reverse(backwards)
	m.same("Scan", backwards, m.expect(span, r.Revision()))
	r.cache.aheadCredit.Store(int64(m.IntN(2)) << 10)
	for range 20 {
		key := m.key()
		record, err := r.GetAt(m.space, key, at)
		check(m, err)
		m.same("GetAt", logical(record), m.states[at][string(key)])
		record, err = r.Get(m.space, key)
		check(m, err)
		m.same("Get", logical(record), m.states[r.Revision()][string(key)])
	}
	if m.space == Keys {
		n, err := count(span, at)
		check(m, err)
		m.same("CountKeys", n, len(want))
	}
	if !r.writing() {
		m.verifyEvents(r, at)
		m.verifyChangedSince(r, at)
	}
}

// verifyChangedSince tries both ways of telling. It suits Tables, where no revision changes a key twice.
func (m *model) verifyChangedSince(r *Reader, after Revision) {
	if m.space != Tables {
		return
	}
	spans := Disjoint([]Span{Point(m.key()), Point(m.key()), Prefix(append(m.key(), 'a'))})
	want := false
	for at := after + 1; at <= r.Revision(); at++ {
		for _, span := range spans {
			want = want || !reflect.DeepEqual(m.expect(span, at-1), m.expect(span, at))
		}
	}
	got, err := r.changesTouch(m.space, spans, after, math.MaxInt)
	check(m, err)
	m.same("ChangedSince, by the changes", got, want)
	got, err = r.spansHaveChanged(m.space, spans, after, math.MaxInt)
	check(m, err)
	m.same("ChangedSince, by the spans", got, want)
}

func (m *model) changes(walk *Changes) (all []Change) {
	for {
		c, err := walk.Next()
		check(m, err)
		if c == nil {
			return all
		}
		all = append(all, *c)
	}
}

// verifyEvents replays the events after a revision, which must lead to a later state.
func (m *model) verifyEvents(r *Reader, at Revision) {
	state := maps.Clone(m.states[at])
	through := at + Revision(m.Int64N(int64(r.Revision()-at+1)))
	changes := m.changes(r.Changes(m.space, at+1, through, false))
	for _, c := range changes {
		e, err := r.Event(m.space, &c, true)
		check(m, err)
		_, existed := state[string(e.Key)]
		m.same("a change's finding its key", c.growth() <= 0, existed)
		m.same("Previous", logical(e.Previous), m.states[c.Revision-1][string(e.Key)])
		state[string(e.Key)] = logical(e.Record)
		if e.Deleted {
			delete(state, string(e.Key))
		}
	}
	m.same("the events' sum", state, m.states[through])
	slices.Reverse(changes)
	m.same("Changes in reverse", m.changes(r.Changes(m.space, at+1, through, true)), changes)
	found, err := r.LastChange(m.space, 0, r.Revision(), int64(at))
	check(m, err)
	for m.unchanged[at] {
		at--
	}
	if at < r.Horizon(m.space) {
		at = FirstRevision
	}
	m.same("LastChange", max(found.Revision, FirstRevision), at)
}

// verifyNothingIsLeft ends the loads and gives up all history, after which only the live records may remain.
func (m *model) verifyNothingIsLeft() {
	b := m.store.Batch()
	for _, l := range m.loads {
		b.DropLoad(l.id)
	}
	for b.Unswept() {
		check(m, b.Sweep())
	}
	b.SetHorizon(m.space, m.revision())
	m.commit()
	check(m, m.store.Flush(nil))
	for more := true; more; {
		var err error
		more, err = m.store.Collect(nil, true)
		check(m, err)
	}
	db := m.store.db.Load()
	for _, r := range []byte{pastRange, archiveRange} {
		left := newCursor(new(db.pebbleOnly()), r+byte(m.space), Span{}, false)
		if left.step() {
			m.Errorf("history is left at %q", left.key)
		}
		left.Close()
	}
	var stored, live int64
	values := newCursor(new(db.pebbleOnly()), valueRange, Span{}, false)
	for values.step() {
		stored += int64(len(values.value))
	}
	values.Close()
	heads := b.ScanHeads(Span{}, Latest, false)
	for heads.Next() {
		live += int64(heads.Record().separateBytes)
	}
	heads.Close()
	m.same("the bytes of separate values", []int64{stored, b.liveValueBytes}, []int64{live, live})
	check(m, m.store.RemoveDroppedLoads())
	files, err := findLoadFiles(m.fs, db.dir)
	check(m, err)
	m.same("the files of loads", len(files.sizes), 0)
}

var modelSeeds = flag.Uint64("seeds", 8, "how many seeds the model runs")

func TestStoreAgreesWithModel(t *testing.T) {
	for seed := range *modelSeeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				T: t, Rand: rand.New(rand.NewPCG(seed, 0)), fs: vfs.NewMem(),
				space: Space(seed % 2), states: []map[string]Record{{}, {}}, horizon: FirstRevision, unchanged: map[Revision]bool{},
			}
			if seed%4 >= 2 {
				m.memtableBytes = 4 << 10
			}
			m.open()
			for range 250 {
				m.step()
			}
			m.verifyNothingIsLeft()
			t.Logf("%d spans were deleted whole", m.spansDeleted)
			m.close()
		})
	}
}
