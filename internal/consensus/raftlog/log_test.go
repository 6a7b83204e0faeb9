package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/disk/disktest"
)

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func newEntry(index, term uint64) *raftpb.Entry {
	return &raftpb.Entry{Index: &index, Term: &term, Type: raftpb.EntryNormal.Enum(), Data: fmt.Appendf(nil, "entry %d of term %d", index, term)}
}

func create(tb testing.TB, fs vfs.FS, segmentBytes int64) (*Log, Options) {
	options := Options{FS: fs, Dir: "log", SegmentBytes: segmentBytes, CacheBytes: 1000, Logger: slog.New(slog.DiscardHandler)}
	check(tb, Create(options, Position{1, 1}))
	l, err := Open(options)
	check(tb, err)
	return l, options
}

func TestLogAgreesWithModelAcrossCrashes(t *testing.T) {
	for seed := range uint64(50) {
		random, fs := rand.New(rand.NewPCG(seed, 0)), vfs.NewCrashableMem()
		l, options := create(t, fs, []int64{300, 3000}[seed%2])
		// The model holds every entry by index. Those up to base need not be in the log.
		model, base, hard := []*raftpb.Entry{nil, newEntry(1, 1)}, uint64(1), HardState{Term: 1, Commit: 1}
		for range 200 {
			last := uint64(len(model) - 1)
			switch random.IntN(10) {
			case 0:
				fs = fs.CrashClone(vfs.CrashCloneCfg{})
				options.FS = fs
				var err error
				l, err = Open(options)
				check(t, err)
			case 1:
				base = max(base, hard.Commit-random.Uint64N(min(hard.Commit, 4)))
				check(t, l.Truncate(base))
			case 2:
				if random.IntN(4) == 0 {
					base = last + 1 + random.Uint64N(5)
					hard.Commit = base
					model = append(append(model, make([]*raftpb.Entry, base-last-1)...), newEntry(base, hard.Term))
					check(t, l.Reset(hard, Position{base, hard.Term}))
				}
			case 3:
				hard.Term++
				last = hard.Commit + random.Uint64N(last-hard.Commit+1)
				fallthrough
			default:
				model = model[:last+1]
				for range 1 + random.IntN(4) {
					model = append(model, newEntry(uint64(len(model)), hard.Term))
				}
				hard.Commit += random.Uint64N(min(last-hard.Commit, 3) + 1)
				check(t, l.Append(hard, model[last+1:]))
			}
			got, err := l.Entries(base+1, l.Last().Index+1, math.MaxUint64)
			check(t, err)
			term, err := l.Term(base)
			check(t, err)
			if !proto.Equal(&raftpb.Message{Entries: got}, &raftpb.Message{Entries: model[base+1:]}) || term != model[base].GetTerm() || l.HardState() != hard {
				t.Fatalf("seed %d: the log has term %d, %v and %v; want %v and %v", seed, term, l.HardState(), got, hard, model[base:])
			}
		}
	}
}

func TestLongLogTakesLittleMemoryAndFewReads(t *testing.T) {
	reads := 0
	l, _ := create(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt {
			reads++
		}
		return nil
	})), 1<<20)
	const last = 20_000
	for index := uint64(2); index <= last; index++ {
		check(t, l.Append(HardState{Term: 1}, []*raftpb.Entry{newEntry(index, 1)}))
	}
	for index := uint64(2); index <= last; index++ {
		got, err := l.Entries(index, index+1, 0)
		if err != nil || !proto.Equal(got[0], newEntry(index, 1)) {
			t.Fatalf("entry %d reads as %v, %v", index, got, err)
		}
	}
	if len(l.runs) > last/1000 || reads > len(l.runs) {
		t.Errorf("%d entries take %d runs, and %d reads", last, len(l.runs), reads)
	}
	const wanted = 1 << 20
	if kept := l.BytesAfter(l.EndBeforeBytes(wanted)); kept < wanted || kept > wanted*3/2 {
		t.Errorf("%d bytes are kept for %d", kept, wanted)
	}
}

// logEnd is where the next record will go.
func logEnd(l *Log) location { return location{segment: l.newest(), offset: l.newest().end} }

// TestDamageIsNeverTakenForATear changes each byte of a log in turn. Only in the very last record
// may that pass, and then only that record may be lost.
func TestDamageIsNeverTakenForATear(t *testing.T) {
	fs := vfs.NewCrashableMem()
	l, options := create(t, fs, 200)
	const last = 12
	var tail location
	for index := uint64(2); index <= last; index++ {
		tail = logEnd(l)
		check(t, l.Append(HardState{Term: 1, Commit: index - 1}, []*raftpb.Entry{newEntry(index, 1)}))
	}
	if len(l.segments) < 3 || tail.segment != l.newest() {
		t.Fatal("the test needs several segments, and its last record in the last")
	}
	for _, s := range l.segments {
		for offset := range s.end {
			options.FS = fs.CrashClone(vfs.CrashCloneCfg{})
			data, err := disk.ReadFile(options.FS, s.path)
			check(t, err)
			data[offset] ^= 0x40
			check(t, disk.WriteFile(options.FS, s.path, bytes.NewReader(data)))

			reopened, err := Open(options)
			if s == tail.segment && offset >= tail.offset {
				if err != nil || reopened.Last().Index != last-1 {
					t.Fatalf("a tear at byte %d of %s was not repaired: %v", offset, s.path, err)
				}
			} else if !errors.Is(err, ErrDamaged) {
				t.Fatalf("damage at byte %d of %s gave %v", offset, s.path, err)
			}
		}
	}
}

func TestMissingSegmentIsDamage(t *testing.T) {
	l, options := create(t, vfs.NewMem(), 1)
	for index := uint64(2); index < 5; index++ {
		check(t, l.Append(HardState{Term: 1}, []*raftpb.Entry{newEntry(index, 1)}))
	}
	check(t, l.Close())
	check(t, options.FS.Remove(l.segments[2].path))
	if _, err := Open(options); !errors.Is(err, ErrDamaged) {
		t.Errorf("got %v", err)
	}
}

func TestNothingIsWrittenAfterAFailedSync(t *testing.T) {
	syncs, failing := 0, false
	l, _ := create(t, errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing && op.Kind == errorfs.OpFileSyncData {
			syncs++
			return errorfs.ErrInjected
		}
		return nil
	})), 1<<20)
	failing = true
	for range 2 {
		if err := l.Append(HardState{Term: 1}, nil); err == nil || syncs != 1 {
			t.Errorf("after %d syncs, got %v", syncs, err)
		}
	}
}

// FuzzRecovery gives the log records that pass their checksum and hold anything at all.
func FuzzRecovery(f *testing.F) {
	header, record := startRecord(nil), startRecord(nil)
	segmentHeader{last: Position{1, 1}}.write(&header)
	writeAppend(&record, HardState{Term: 1, Commit: 2}, []*raftpb.Entry{newEntry(2, 1), newEntry(3, 1)})
	f.Add([]byte(header[frameBytes:]), []byte(record[frameBytes:]), []byte("torn"))
	f.Fuzz(func(t *testing.T, header, record, tail []byte) {
		var data []byte
		for _, payload := range [][]byte{header, record, record} {
			sealed := append(startRecord(nil), payload...)
			sealRecord(sealed, salt{1})
			data = append(data, sealed...)
		}
		options := Options{FS: vfs.NewMem(), Dir: "log", SegmentBytes: 1 << 20, Logger: slog.New(slog.DiscardHandler)}
		check(t, disk.MakeDir(options.FS, options.Dir))
		check(t, disk.WriteFile(options.FS, segmentPath(options.FS, options.Dir, 1), bytes.NewReader(append(data, tail...))))
		l, err := Open(options)
		if err != nil {
			return
		}
		first, _ := l.FirstIndex()
		entries, err := l.Entries(first, l.Last().Index+1, math.MaxUint64)
		check(t, err)
		for i, e := range entries {
			if e.GetIndex() != first+uint64(i) {
				t.Fatalf("entry %d stands at %d", e.GetIndex(), first+uint64(i))
			}
		}
	})
}

func TestDroppedRecordIsLogged(t *testing.T) {
	l, options := create(t, vfs.NewMem(), 1<<20)
	var logged strings.Builder
	options.Logger = slog.New(slog.NewTextHandler(&logged, nil))
	for _, damaged := range []bool{false, true} {
		tail := logEnd(l)
		check(t, l.Append(HardState{Term: 1}, []*raftpb.Entry{newEntry(l.Last().Index+1, 1)}))
		if damaged {
			_, err := tail.segment.file.WriteAt([]byte("damage"), tail.offset+frameBytes)
			check(t, err)
		}
		check(t, l.Close())
		var err error
		l, err = Open(options)
		check(t, err)
		if strings.Contains(logged.String(), tail.segment.path) != damaged {
			t.Errorf("damaged: %v, and the log says %q", damaged, logged.String())
		}
	}
}

func TestRecordWhoseSyncFailedIsDurableOnceItIsRecovered(t *testing.T) {
	memory := vfs.NewCrashableMem()
	cache := disktest.NewPageCache()
	failing := false
	l, options := create(t, cache.Over(errorfs.Wrap(memory, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing && op.Kind == errorfs.OpFileSyncData {
			return errorfs.ErrInjected
		}
		return nil
	}))), 1<<20)
	failing = true
	if l.Append(HardState{Term: 1}, []*raftpb.Entry{newEntry(2, 1)}) == nil {
		t.Fatal("the sync did not fail")
	}
	failing = false
	check(t, l.Close())

	// The member starts again, reads the entry, and from then on may acknowledge it.
	l, err := Open(options)
	check(t, err)
	recovered := l.Last()
	options.FS = memory.CrashClone(vfs.CrashCloneCfg{})
	check(t, cache.Lose(options.FS))
	l, err = Open(options)
	check(t, err)
	if l.Last() != recovered {
		t.Errorf("the log ended at %v, and after a power cut at %v", recovered, l.Last())
	}
}
