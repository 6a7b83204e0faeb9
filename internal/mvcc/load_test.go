package mvcc

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/quoratedb/quorate/internal/disk/disktest"
	"github.com/quoratedb/quorate/internal/wire"
)

// describeRows lists the rows at a revision, each with its Mod and the start of its value.
func describeRows(tb testing.TB, r *Reader, at Revision) string {
	var rows []string
	it := r.ScanAt(Tables, Span{}, at, false)
	defer it.Close()
	for it.Next() {
		rows = append(rows, fmt.Sprintf("%s@%d=%.3s", it.Key(), it.Record().Mod, it.Record().Value))
	}
	check(tb, it.Err())
	return strings.Join(rows, " ")
}

func expectRows(tb testing.TB, r *Reader, at Revision, want string) {
	tb.Helper()
	if got := describeRows(tb, r, at); got != want {
		tb.Fatalf("at revision %d the rows are %q, want %q", at, got, want)
	}
}

func row(key, value string) Write {
	return Write{Key: []byte(key), Value: []byte(strings.Repeat(value, 100))}
}

// TestLoadSurvivesACrashAtEveryWrite replays, after each crash, the steps that the store's marker says it lacks.
func TestLoadSurvivesACrashAtEveryWrite(t *testing.T) {
	memory := vfs.NewCrashableMem()
	var mu sync.Mutex
	var crashes []*vfs.MemFS
	random := rand.New(rand.NewPCG(1, 1))
	recording := false
	s := openStore(t, errorfs.Wrap(disktest.LockLinks(memory, &mu), errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if recording && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			for _, kept := range []int{0, 50, 100} {
				crashes = append(crashes, memory.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: random}))
			}
		}
		return nil
	})))
	check(t, s.Batch().WriteRows(encodeWrites([]Write{row("a", "old"), row("b", "old"), row("c", "old")})))
	s.Batch().FinishRevision(0)
	l := buildLoad(t, s, []Write{row("a", "new"), {Key: []byte("b"), Delete: true}, row("d", "new")})
	check(t, s.Flush(nil))

	var steps []func(*Batch) error
	for _, piece := range l.unsent {
		steps = append(steps, func(b *Batch) error { return b.WriteLoadPiece(l.id, piece) })
	}
	steps = append(steps, func(b *Batch) error {
		err := b.WriteRows(encodeWrites([]Write{row("c", "own")}))
		b.CommitLoad(l.id)
		return err
	}, func(b *Batch) error { return b.WriteRows(encodeWrites([]Write{row("d", "end")})) })
	replay := func(s *Store) {
		b := s.Batch()
		for done := len(b.Marker()); done < len(steps); done++ {
			check(t, steps[done](b))
			b.FinishRevision(0)
			_, err := b.Commit(make([]byte, done+1))
			check(t, err)
			if done%2 == 1 {
				check(t, s.Flush(nil))
			}
		}
		expectRows(t, &b.Reader, 3, "a@2=old b@2=old c@2=old")
		expectRows(t, &b.Reader, 4, "a@4=new c@4=own d@4=new")
		expectRows(t, &b.Reader, 5, "a@4=new c@4=own d@5=end")
		check(t, s.Flush(nil))
		check(t, s.Close())
	}
	mu.Lock()
	recording = true
	mu.Unlock()
	replay(s)

	mu.Lock()
	defer mu.Unlock()
	for _, fs := range crashes {
		reopened := openStore(t, fs)
		if b := reopened.Batch(); b.Revision() == 3 {
			expectRows(t, &b.Reader, Latest, "a@2=old b@2=old c@2=old")
		}
		replay(reopened)
	}
	t.Logf("%d crashes", len(crashes))
}

// TestStagesOfTheFirstReleaseAreMovedAtOpening writes the header as that release did, with two published stages.
func TestStagesOfTheFirstReleaseAreMovedAtOpening(t *testing.T) {
	fs := vfs.NewMem()
	s := openStore(t, fs)
	b := s.Batch()
	check(t, b.WriteRows(encodeWrites([]Write{row("a", "old"), row("b", "old")})))
	b.FinishRevision(0)
	check(t, b.Stage("1", 0, encodeWrites([]Write{row("a", "one"), row("c", "one")})))
	check(t, b.Stage("2", 0, encodeWrites([]Write{row("a", "two")})))
	check(t, b.Stage("2", 1, encodeWrites([]Write{{Key: []byte("b"), Delete: true}})))
	check(t, b.Stage("3", 0, encodeWrites([]Write{row("c", "end")})))
	_, err := b.Commit(nil)
	check(t, err)
	check(t, s.Flush(nil))
	var h wire.Writer
	h.Uint(4)
	h.Int(-1)
	h.Int(-1)
	wire.WriteList(&h, []publishedStage{{"1", 3, 30}, {"2", 4, 40}}, func(w *wire.Writer, stage publishedStage) {
		w.String(string(stage.id))
		w.Uint(uint64(stage.revision))
		w.Int(stage.time)
		w.String("a")
		w.String("d")
	})
	db := s.db.Load().pebble
	check(t, db.Set([]byte{headerRange}, h, pebble.NoSync))
	check(t, db.Flush())
	check(t, s.Close())

	s = openStore(t, fs)
	defer s.Close()
	b = s.Batch()
	check(t, b.PublishStage("3", 50))
	expectRows(t, &b.Reader, 2, "a@2=old b@2=old")
	expectRows(t, &b.Reader, 3, "a@3=one b@2=old c@3=one")
	expectRows(t, &b.Reader, 4, "a@4=two c@3=one")
	expectRows(t, &b.Reader, 5, "a@4=two c@5=end")
	var changes []string
	check(t, b.EachChange(Tables, 3, func(c *Change) bool {
		changes = append(changes, fmt.Sprint(string(c.Key), c.Time))
		return true
	}))
	if want := []string{"a30", "c30", "a40", "b40", "c50"}; !slices.Equal(changes, want) {
		t.Errorf("the changes are %v, want %v", changes, want)
	}
}

func TestNewRowsGoStraightToTheLowestLevel(t *testing.T) {
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	b := s.Batch()
	check(t, b.WriteRows(encodeWrites([]Write{row("a", "old"), row("z", "old")})))
	b.FinishRevision(0)
	var writes []Write
	for i := range 5000 {
		writes = append(writes, row(fmt.Sprintf("new span%05d", i), "new"))
	}
	l := buildLoad(t, s, writes)
	check(t, s.Rewrite(t.Context(), true)) // One file now reaches from a to z.
	for _, piece := range l.unsent {
		check(t, b.WriteLoadPiece(l.id, piece))
	}
	b.CommitLoad(l.id)
	b.FinishRevision(0)
	_, err := b.Commit(nil)
	check(t, err)
	levels, err := s.db.Load().pebble.SSTables()
	check(t, err)
	for _, f := range slices.Concat(levels[:len(levels)-1]...) {
		if strings.Contains(string(f.Smallest.UserKey), "new span") {
			t.Errorf("the file from %q lies above the lowest level", f.Smallest.UserKey)
		}
	}
}

// TestSeekerJumpsLargeValues looks up some neighbours, which has it try steps, and then a key beyond large values.
func TestSeekerJumpsLargeValues(t *testing.T) {
	const neighbours, largeBytes = 10, 1 << 20
	s := openStore(t, vfs.NewMem())
	defer s.Close()
	var writes []Write
	for i := range neighbours {
		writes = append(writes, row(fmt.Sprint("a", i), "old"))
	}
	for i := range maxSeekerSteps {
		value := make([]byte, largeBytes)
		_, _ = rand.NewChaCha8([32]byte{byte(i)}).Read(value) // It never fails.
		writes = append(writes, Write{Key: fmt.Append(nil, "b", i), Value: value})
	}
	writes = append(writes, row("c", "old"))
	check(t, s.Batch().WriteRows(encodeWrites(writes)))
	s.Batch().FinishRevision(0)
	_, err := s.Batch().Commit(nil)
	check(t, err)
	check(t, s.Flush(nil))

	check(t, s.withView(func(v *View) error {
		stored := v.Seeker(Span{})
		defer stored.Close()
		for _, w := range append(writes[:neighbours:neighbours], writes[len(writes)-1]) {
			if record, err := stored.Get(w.Key); err != nil || !bytes.Equal(record.Value, w.Value) {
				t.Errorf("the key %q has the value %.10q: %v", w.Key, record.Value, err)
			}
		}
		if read := stored.cursor.it.Stats().InternalStats.BlockBytes; read >= 2*largeBytes {
			t.Errorf("it has read %d bytes", read)
		}
		return nil
	}))
}
