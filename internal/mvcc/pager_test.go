package mvcc

import (
	"bytes"
	"fmt"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// writeKeys puts or deletes so many keys in one revision, and commits it.
func writeKeys(t *testing.T, s *Store, count int, value []byte) Events {
	t.Helper()
	b := s.Batch()
	for i := range count {
		key := fmt.Appendf(nil, "%06d", i)
		old, err := b.Get(Keys, key)
		check(t, err)
		if value == nil {
			check(t, b.Delete(key, old))
		} else {
			check(t, b.Put(key, old, value, 0))
		}
		check(t, b.SpillIfLarge(1))
		if resident := b.pending.residentBytes(); resident > 2*b.db.memtableBytes {
			t.Fatalf("the batch has %d bytes in memory", resident)
		}
	}
	b.FinishRevision(1)
	events, err := b.Commit(nil)
	check(t, err)
	return events
}

func hasPages(t *testing.T, s *Store) bool {
	t.Helper()
	page, err := s.db.Load().allPages().read(Span{End: []byte{0xff}}, false)
	check(t, err)
	return len(page.items) > 0
}

func TestOldViewsKeepLittleInMemory(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	valueOf := func(round int) []byte { return bytes.Repeat([]byte{byte(round)}, 1000) }
	var views []*View
	for round := range 40 {
		writeKeys(t, s, 30, valueOf(round))
		view, err := s.View()
		check(t, err)
		views = append(views, view)
		check(t, s.Flush(nil))
	}
	var pinned int64
	for round, view := range views {
		for _, r := range view.source.active.runs {
			if in := r.resident.Load(); in != nil {
				pinned += in.bytes()
			}
		}
		record, err := view.Get(Keys, []byte("000007"))
		if err != nil || !bytes.Equal(record.Value, valueOf(round)) {
			t.Errorf("view %d reads the record of revision %d, %v", round, record.Mod, err)
		}
		view.Release()
	}
	if limit := (pinnedMemtables + 1) * s.memtableBytes(); pinned > limit || !hasPages(t, s) {
		t.Errorf("the views kept %d bytes in memory, and the bound is %d", pinned, limit)
	}
	check(t, s.Flush(nil))
	if hasPages(t, s) {
		t.Error("pages outlast their views")
	}
}

func TestACrashLeavesNothingOfASpilledRevision(t *testing.T) {
	fs := vfs.NewCrashableMem()
	s := openStore(t, fs)
	defer s.Close()
	if events := writeKeys(t, s, 3000, make([]byte, 500)); !events.Dropped || len(events.All) > 0 {
		t.Errorf("a revision of many memtables keeps %d events", len(events.All))
	}
	check(t, s.Flush(nil))
	b := s.Batch()
	for it := b.Scan(Keys, Span{}, false); it.Next(); {
		check(t, b.Delete(bytes.Clone(it.Key()), *it.Record()))
		check(t, b.SpillIfLarge(1))
		if b.openParts > 3 {
			it.Close()
			break
		}
	}
	check(t, s.Flush(nil))

	restarted := openStore(t, fs.CrashClone(vfs.CrashCloneCfg{}))
	defer restarted.Close()
	count, err := restarted.Batch().CountKeys(Span{}, Latest)
	if count != 3000 || err != nil || hasPages(t, restarted) {
		t.Errorf("%d keys are left, %v; pages are left: %t", count, err, hasPages(t, restarted))
	}
	writeKeys(t, restarted, 3000, nil)
	count, err = restarted.Batch().CountKeys(Span{}, Latest)
	if count != 0 || err != nil {
		t.Errorf("%d keys outlast their deletion, %v", count, err)
	}
}
