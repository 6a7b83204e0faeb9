package spill

import (
	"bytes"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
)

// model is the list of the writes that are not undone.
type model struct {
	*testing.T
	*rand.Rand
	scratch *disk.Scratch
	actual  Map
	writes  []Entry
	serial  int
	// scans are under way, and stay open across writes, spills and merges.
	scans []*openScan
	merge *Merge
}

type openScan struct {
	*Iterator
	rest []Entry
}

func (m *model) check(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m *model) key() []byte {
	switch m.IntN(6) {
	case 0:
		return []byte("hot key.")
	case 2:
		return []byte("short\x00\x00\x00\x00\x00")[:1+m.IntN(10)]
	case 1:
		return fmt.Appendf(nil, "rising..%06d", m.IntN(m.serial+1))
	}
	return fmt.Appendf(nil, "table%03d%0*d%s", m.IntN(3), m.IntN(20), m.IntN(300), "\x00\x00"[:m.IntN(3)])
}

func (m *model) write(key []byte) {
	e := Entry{Key: key, Delete: m.IntN(8) == 0, Version: m.actual.Snapshot() + 1}
	if !e.Delete {
		e.Value = fmt.Appendf(nil, "%*d", []int{0, 0, 300, minLargeBytes}[m.IntN(4)], e.Version)
	}
	m.actual.Write(e.Key, e.Value, e.Delete)
	m.writes = append(m.writes, e)
}

func (m *model) state(snapshot Version) map[string]Entry {
	state := map[string]Entry{}
	for _, e := range m.writes {
		if e.Version <= snapshot {
			state[string(e.Key)] = e
		}
	}
	return state
}

func (m *model) same(got, want Entry) {
	m.Helper()
	if !bytes.Equal(got.Key, want.Key) || !bytes.Equal(got.Value, want.Value) || got.Delete != want.Delete || got.Version != want.Version {
		m.Fatalf("got %q at version %d, want %q at %d", got.Key, got.Version, want.Key, want.Version)
	}
}

func (m *model) read() {
	snapshot := []Version{Newest, Version(m.Uint64N(uint64(m.actual.Snapshot()) + 1))}[m.IntN(2)]
	state := m.state(snapshot)
	for range 30 {
		key := m.key()
		got, err := m.actual.Get(key, snapshot)
		m.check(err)
		m.same(got, state[string(key)])
	}
	start := [][]byte{nil, m.key()}[m.IntN(2)]
	end := [][]byte{nil, m.key(), fmt.Appendf(nil, "table%03d", m.IntN(4))}[m.IntN(3)]
	scan := &openScan{Iterator: m.actual.Scan(start, end, m.IntN(2) == 0, snapshot)}
	for _, key := range slices.Sorted(maps.Keys(state)) {
		if key >= string(start) && (end == nil || key < string(end)) {
			scan.rest = append(scan.rest, state[key])
		}
	}
	if scan.reverse {
		slices.Reverse(scan.rest)
	}
	m.scans = append(m.scans, scan)
}

// advance takes some steps, and reports whether the scan has ended.
func (m *model) advance(scan *openScan) bool {
	for range m.IntN(100) {
		if !scan.Next() {
			m.check(scan.Err())
			if len(scan.rest) > 0 {
				m.Fatalf("a scan ends before %q", scan.rest[0].Key)
			}
			return true
		}
		if len(scan.rest) == 0 {
			m.Fatalf("a scan goes on to %q", scan.Entry().Key)
		}
		m.same(*scan.Entry(), scan.rest[0])
		scan.rest = scan.rest[1:]
	}
	return false
}

func (m *model) step() {
	switch m.IntN(10) {
	case 0:
		keep := max(len(m.writes)-m.IntN(150), 0)
		m.actual.Truncate(keep)
		if keep < len(m.writes) {
			m.scans = slices.DeleteFunc(m.scans, func(s *openScan) bool { return s.snapshot >= m.writes[keep].Version })
		}
		m.writes = m.writes[:keep]
	case 1, 2, 3:
		m.check(m.actual.Spill(m.scratch, "test"))
	case 4:
		if m.merge != nil {
			m.check(m.merge.Run(m.Context()))
			m.merge.Finish()
		}
		m.actual.Frugal = m.IntN(4) == 0
		m.merge = m.actual.StartMerge()
	case 5:
		for range m.IntN(50) {
			m.serial++
			m.write(fmt.Appendf(nil, "rising..%06d", m.serial))
		}
	case 6:
		m.read()
	default:
		count := m.IntN(40)
		if m.IntN(200) == 0 {
			count += 4000
		}
		for range count {
			m.write(m.key())
		}
	}
	m.scans = slices.DeleteFunc(m.scans, m.advance)
}

// checkSplit reads the parts of a split map, one after another.
func (m *model) checkSplit() {
	const parts = 4
	m.check(m.actual.Spill(m.scratch, "test"))
	state := m.state(Newest)
	rest := slices.Sorted(maps.Keys(state))
	scans := m.actual.Split(parts)
	if len(scans) < 2 || len(scans) > parts {
		m.Errorf("a split into %d parts has %d", parts, len(scans))
	}
	for _, scan := range scans {
		for ; scan.Next(); rest = rest[1:] {
			m.same(*scan.Entry(), state[rest[0]])
		}
		m.check(scan.Err())
	}
	if len(rest) > 0 {
		m.Errorf("the parts end before %q", rest[0])
	}
}

func TestMapAgreesWithModel(t *testing.T) {
	for seed := range uint64(6) {
		fs := vfs.NewMem()
		fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40})
		m := &model{T: t, Rand: rand.New(rand.NewPCG(seed, 0)), scratch: disk.NewScratch(fs, "scratch", disk.NewSpace(fs, 0, ""))}
		for range 1200 {
			m.step()
		}
		if m.actual.runs[0].level < 2 {
			t.Errorf("seed %d has merged only to level %d", seed, m.actual.runs[0].level)
		}
		m.checkSplit()
		m.actual.Close()
		if m.scratch.Bytes() != 0 {
			t.Errorf("%d bytes are left on disk", m.scratch.Bytes())
		}
	}
}
