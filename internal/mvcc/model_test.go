package mvcc

import (
	"bytes"
	"fmt"
	"log/slog"
	"maps"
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
	// memtableBytes, unless 0, is so small that batches spill and views are paged out.
	memtableBytes int64
	// walk is left open over many steps, and unwalked is what it has yet to yield.
	walk     Iterator
	unwalked []entry
}

func (m *model) open() {
	m.store = openStore(m, m.fs)
	if m.memtableBytes > 0 {
		m.store.db.Load().memtableBytes = m.memtableBytes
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
	m.same("a long walk", entry{string(m.walk.Key()), *m.walk.Record()}, m.unwalked[0])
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
	if m.IntN(8) == 0 && len(state) > 0 {
		m.deleteSpan(state)
		return
	}
	deletes := m.IntN(10)
	for range 1 + m.IntN(60) {
		check(m, b.SpillIfLarge(int64(revision)))
		key := m.key()
		old, err := b.Get(Keys, key)
		check(m, err)
		if old.Exists() && m.IntN(10) < deletes {
			b.Delete(key, old)
			delete(state, string(key))
			continue
		}
		record := Record{Create: revision, Mod: revision, Version: state[string(key)].Version + 1, Lease: m.Int64(), Value: m.value()}
		if was, ok := state[string(key)]; ok {
			record.Create = was.Create
		}
		b.Put(key, old, record.Value, record.Lease)
		state[string(key)] = record
	}
	b.FinishRevision(int64(revision))
}

// deleteSpan leaves tombstones enough for scans to report a gap.
func (m *model) deleteSpan(state map[string]Record) {
	b, span := m.store.Batch(), m.span()
	for i, key := range slices.Sorted(maps.Keys(state)) {
		if i == 0 || span.Contains([]byte(key)) {
			b.Delete([]byte(key), state[key])
			check(m, b.SpillIfLarge(int64(m.revision()+1)))
			delete(state, key)
		}
	}
	b.FinishRevision(int64(m.revision() + 1))
}

func (m *model) writeRows(state map[string]Record) {
	b, revision := m.store.Batch(), m.revision()+1
	keys := map[string]bool{}
	for range 1 + m.IntN(60) {
		keys[string(m.key())] = true
	}
	sorted := slices.Sorted(maps.Keys(keys))
	staged, id := m.IntN(3) == 0, StageID(fmt.Sprintf("%08d", revision))
	for number, piece := range slices.Collect(slices.Chunk(sorted, 7)) {
		var writes Writes
		for i, key := range piece {
			w := Write{Key: []byte(key), Delete: i > 0 && m.IntN(3) == 0}
			delete(state, key)
			if !w.Delete {
				w.Value = m.value()
				state[key] = Record{Mod: revision, Value: w.Value}
			}
			writes = writes.Append(w)
		}
		if staged {
			check(m, b.Stage(id, uint64(number), writes))
		} else {
			check(m, b.WriteRows(writes))
		}
	}
	if staged {
		b.Publish(id, Span{[]byte(sorted[0]), Point([]byte(sorted[len(sorted)-1])).End}, int64(revision))
	}
	b.FinishRevision(int64(revision))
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
	case 2:
		check(m, b.Fold(b.Bytes()+m.IntN(4000)))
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
		state := maps.Clone(m.states[m.revision()])
		if m.space == Keys {
			m.writeKeys(state)
		} else {
			m.writeRows(state)
		}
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
		entries = append(entries, entry{string(it.Key()), *record})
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

// value is now and then large enough to be shared and archived.
func (m *model) value() []byte {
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
	for range 20 {
		key := m.key()
		record, err := r.GetAt(m.space, key, at)
		check(m, err)
		m.same("GetAt", record, m.states[at][string(key)])
		record, err = r.Get(m.space, key)
		check(m, err)
		m.same("Get", record, m.states[r.Revision()][string(key)])
	}
	if m.space == Keys {
		n, err := count(span, at)
		check(m, err)
		m.same("CountKeys", n, len(want))
	}
	if !r.writing() && at <= r.FoldedThrough() {
		m.verifyEvents(r, at)
	}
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
	through := at + Revision(m.Int64N(int64(r.FoldedThrough()-at+1)))
	changes := m.changes(r.Changes(m.space, at+1, through, false))
	for _, c := range changes {
		e, err := r.Event(m.space, &c, true)
		check(m, err)
		m.same("Previous", e.Previous, m.states[c.Revision-1][string(e.Key)])
		state[string(e.Key)] = e.Record
		if e.Deleted {
			delete(state, string(e.Key))
		}
	}
	m.same("the events' sum", state, m.states[through])
	slices.Reverse(changes)
	m.same("Changes in reverse", m.changes(r.Changes(m.space, at+1, through, true)), changes)
	found, err := r.LastChange(m.space, 0, r.Revision(), int64(at))
	check(m, err)
	m.same("LastChange", max(found.Revision, FirstRevision), at)
}

func TestStoreAgreesWithModel(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			m := &model{
				T: t, Rand: rand.New(rand.NewPCG(seed, 0)), fs: vfs.NewMem(),
				space: Space(seed % 2), states: []map[string]Record{{}, {}}, horizon: FirstRevision,
			}
			if seed%4 >= 2 {
				m.memtableBytes = 4 << 10
			}
			m.open()
			for range 250 {
				m.step()
			}
			m.close()
		})
	}
}
