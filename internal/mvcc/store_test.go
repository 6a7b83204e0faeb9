package mvcc

import (
	"bytes"
	"cmp"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/wire"
)

func put(tb testing.TB, s *Store, key, value string) {
	tb.Helper()
	b := s.Batch()
	old, err := b.Get(Keys, []byte(key))
	check(tb, err)
	check(tb, b.Put([]byte(key), old, []byte(value), 0))
	b.FinishRevision(0)
	_, err = b.Commit([]byte(value))
	check(tb, err)
}

func countStored(tb testing.TB, s *Store, r byte) (n int) {
	c := newCursor(new(s.db.Load().pebbleOnly()), r, Span{}, false)
	defer c.Close()
	for c.step() {
		n++
	}
	check(tb, c.Err())
	return n
}

func TestCollectFreesOnlyWhatTheHorizonHasPassed(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	for i := range 100 {
		put(t, s, "a", strings.Repeat("x", i%2*minArchivedBytes))
	}
	s.Batch().SetHorizon(Keys, 92)
	put(t, s, "b", "")
	_, err := s.Collect(nil, true)
	check(t, err)
	// Revisions 92 to 101 replaced a record of a, and 102 made b. What 92 replaced is below the horizon.
	if past, changes := countStored(t, s, pastRange), countStored(t, s, changesRange); past != 9 || changes != 11 {
		t.Errorf("%d past records and %d changesets of changes are left, want 9 and 11", past, changes)
	}
	if archived := countStored(t, s, archiveRange); archived != 4 {
		t.Errorf("%d archived records are left, want 4", archived)
	}
}

func TestDurableMarkerFollowsFlushes(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	put(t, s, "a", "flushed")
	check(t, s.Flush(nil))
	put(t, s, "a", "unflushed")
	if marker, err := s.DurableMarker(); string(marker) != "flushed" || err != nil {
		t.Errorf("got %q, %v", marker, err)
	}
}

func TestViewOutlivesInstall(t *testing.T) {
	sender, receiver := openStore(t, vfs.NewMem()), openStore(t, vfs.NewMem())
	defer sender.Close()
	defer receiver.Close()
	put(t, sender, "a", "new")
	put(t, receiver, "a", "old")
	before, err := receiver.View()
	check(t, err)
	defer before.Release()

	checkpoint, err := sender.Checkpoint(nil)
	check(t, err)
	var stream bytes.Buffer
	check(t, checkpoint.Send(&stream, nil))
	check(t, checkpoint.Close())
	for cut := 0; cut < stream.Len(); cut += 512 {
		if err := receiver.Receive(bytes.NewReader(stream.Bytes()[:cut]), 7); err == nil {
			t.Fatalf("a snapshot cut off after %d of %d bytes was taken for whole", cut, stream.Len())
		}
	}
	check(t, receiver.Receive(&stream, 7))
	check(t, receiver.Install(7))

	after, err := receiver.View()
	check(t, err)
	defer after.Release()
	for want, view := range map[string]*View{"old": before, "new": after} {
		if record, err := view.Get(Keys, []byte("a")); string(record.Value) != want || err != nil {
			t.Errorf("got %q, %v; want %q", record.Value, err, want)
		}
	}
}

func TestPollingAQueueStepsOverFewTombstones(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	b, job := s.Batch(), func(i int) []byte { return fmt.Appendf(nil, "job%06d", i) }
	write := func(writes Writes) {
		check(t, b.WriteRows(writes))
		b.FinishRevision(0)
		_, err := b.Commit(nil)
		check(t, err)
	}
	// The first job is never finished, and the last is added as each other one is.
	for i := range 100 {
		write(Writes(nil).Append(Write{Key: job(i)}))
	}
	for i := 1; i < 5000; i++ {
		view, err := s.View()
		check(t, err)
		it := view.scanLatest(Tables, Prefix([]byte("job")), Latest, false)
		if stuck := it.Next(); !stuck || !it.Next() || !bytes.Equal(it.Key(), job(i)) {
			t.Fatalf("job %d is not the next", i)
		}
		if it.dead() > 4*minGapTombstones {
			t.Fatalf("finding job %d stepped over %d tombstones", i, it.dead())
		}
		it.Close()
		view.Release()
		write(Writes(nil).Append(Write{Key: job(i), Delete: true}).Append(Write{Key: job(i + 99)}))
	}
}

func FuzzDecoders(f *testing.F) {
	f.Add(pastKey(nil, Keys, []byte("a\x00b"), 7))
	f.Add(appendRecord(nil, Keys, Record{Create: 2, Mod: 3, Version: 2, Value: []byte("v")}))
	f.Add((&header{revision: 9}).append(nil))
	f.Add([]byte(Writes(nil).Append(Write{Key: []byte("k"), Value: []byte("v")})))
	var changeset wire.Writer
	(&Change{Revision: 5, Key: []byte("k"), replacedBytes: 3}).append(&changeset, true)
	f.Add([]byte(changeset))
	f.Fuzz(func(t *testing.T, data []byte) {
		// Damage must give an error or nonsense, never a panic.
		_, _, _ = decodePastKey(nil, data)
		_, _ = new(Reader).decodeRecord(Keys, data)
		_, _ = decodeHeader(data)
		_ = Writes(data).Each(func(Write) error { return nil })
		_, _ = eachInChangeset(data, func(*Change) bool { return true })

		key, revision, err := decodePastKey(nil, pastKey(nil, Tables, data, 42))
		if !bytes.Equal(key, data) || revision != 42 || err != nil {
			t.Errorf("the past key of %q reads back as %q, %d, %v", data, key, revision, err)
		}
		a, b := data[:len(data)/2], data[len(data)/2:]
		if order := bytes.Compare(a, b); order != 0 && order != bytes.Compare(pastKey(nil, Keys, a, Latest), pastKey(nil, Keys, b, 0)) {
			t.Errorf("the past keys of %q and %q are out of order", a, b)
		}
	})
}

func TestDiscardReachesAcrossTheFilesOfAFlush(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	const rows = 600
	key := func(i int) []byte { return fmt.Appendf(nil, "%03d", i) }
	b := s.Batch()
	write := func(step int) {
		var writes Writes
		for i := 0; i < rows; i += step {
			writes = writes.Append(Write{Key: key(i), Value: make([]byte, 300)})
		}
		check(t, b.WriteRows(writes))
		b.FinishRevision(0)
	}
	flush := func() {
		_, err := b.Commit(nil)
		check(t, cmp.Or(err, s.Flush(nil)))
	}
	write(1)
	flush()
	write(2)
	for _, span := range []Span{{key(300), key(450)}, {key(10), key(330)}, {key(590), key(rows)}} {
		b.DiscardRows(span)
	}
	flush()
	if left := countStored(t, s, latestRange+byte(Tables)); left != 150 {
		t.Errorf("%d rows are left, want 150", left)
	}
}

func TestSmallFilesDoNotPileUp(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	const flushes, rowsEach = 100, 40
	for d := range flushes {
		var writes Writes
		for i := range rowsEach {
			writes = writes.Append(Write{Key: fmt.Appendf(nil, "%03d%03d", d, i), Value: make([]byte, 138)})
		}
		check(t, s.Batch().WriteRows(writes))
		s.Batch().FinishRevision(0)
		_, err := s.Batch().Commit(nil)
		check(t, cmp.Or(err, s.Flush(nil)))
	}
	check(t, s.MergeSmallFiles(t.Context()))
	files, rows := s.db.Load().pebble.Metrics().Total().TablesCount, countStored(t, s, latestRange+byte(Tables))
	if files > 30 || rows != flushes*rowsEach {
		t.Errorf("%d files hold %d rows", files, rows)
	}
}

func TestCompactionWithoutRoomIsGivenUp(t *testing.T) {
	var hasRoom atomic.Bool
	s, err := Open(Options{
		FS: vfs.NewMem(), Dir: "store", MemoryBytes: 256 << 20, Logger: slog.New(slog.DiscardHandler),
		MayCompact: hasRoom.Load, Fault: func(err error) { t.Error(err) },
	}, 0)
	check(t, err)
	defer s.Close()
	// Two flushes that overlap cannot be moved into place, and must be merged.
	noise := make([]byte, 64<<10)
	for round := range 2 {
		for i := range 16 {
			cryptorand.Read(noise)
			put(t, s, fmt.Sprint(i, "/", round), string(noise))
		}
		check(t, s.Flush(nil))
	}
	if err := s.Rewrite(t.Context(), true); !errors.Is(err, ErrNoRoomToCompact) {
		t.Fatalf("without room: %v", err)
	}
	hasRoom.Store(true)
	check(t, s.Rewrite(t.Context(), true))
	if n := countStored(t, s, latestRange+byte(Keys)); n != 32 {
		t.Errorf("%d keys are left", n)
	}
}
