package raftlog

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/disk"
)

// maxIndex leaves room to count on from any index that is read.
const maxIndex = 1 << 62

// ErrDamaged marks a log that has lost something which was synced.
var ErrDamaged = errors.New("the Raft log is damaged")

func damage(path, format string, args ...any) error {
	return fmt.Errorf("%w: %s: %s", ErrDamaged, path, fmt.Sprintf(format, args...))
}

// Options configures a Log.
type Options struct {
	FS  vfs.FS
	Dir string
	// SegmentBytes is the size at which a segment is closed.
	SegmentBytes int64
	// CacheBytes bounds the newest entries, which are kept in memory too. One more entry may be.
	CacheBytes int
	Logger     *slog.Logger
}

// Create makes an empty log that follows the given position, in place of any that is there.
func Create(options Options, base Position) error {
	if err := disk.MakeDir(options.FS, options.Dir); err != nil {
		return err
	}
	numbers, err := listSegments(options)
	if err != nil {
		return err
	}
	for _, number := range numbers {
		if err := options.FS.Remove(segmentPath(options.FS, options.Dir, number)); err != nil {
			return err
		}
	}
	header := segmentHeader{last: base, hard: HardState{Term: base.Term, Commit: base.Index}}
	s, err := createSegment(options.FS, options.Dir, 1, header)
	if err != nil {
		return err
	}
	return s.file.Close()
}

// Exists reports whether there is a log in the directory.
func Exists(options Options) bool {
	numbers, _ := listSegments(options) // A directory that cannot be listed shows no log.
	return len(numbers) > 0
}

// Open reads the log, and begins its next incarnation.
func Open(options Options) (*Log, error) {
	l := &Log{options: options}
	content, err := l.recover()
	if err == nil {
		err = l.rewriteNewest(content)
	}
	if err == nil {
		l.incarnation++
		err = l.roll(l.snapshot, l.last())
	}
	if err != nil {
		return nil, errors.Join(err, l.closeFiles())
	}
	return l, nil
}

func listSegments(options Options) ([]uint64, error) {
	names, err := options.FS.List(options.Dir)
	var numbers []uint64
	for _, name := range names {
		var number uint64
		if _, err := fmt.Sscanf(name, segmentName, &number); err == nil && name == fmt.Sprintf(segmentName, number) {
			numbers = append(numbers, number)
		}
	}
	slices.Sort(numbers)
	return numbers, err
}

// recover reads all segments, and returns what the newest one holds.
func (l *Log) recover() (content []byte, err error) {
	numbers, err := listSegments(l.options)
	if err != nil || len(numbers) == 0 {
		return nil, errors.Join(damage(l.options.Dir, "it holds no log"), err)
	}
	for _, number := range numbers {
		s := &segment{number: number, path: segmentPath(l.options.FS, l.options.Dir, number)}
		if content, err = disk.ReadFile(l.options.FS, s.path); err != nil {
			return nil, err
		}
		if err := l.replay(s, content); err != nil {
			return nil, err
		}
	}
	if last := l.last().Index; l.hard.Commit > last {
		return nil, damage(l.options.Dir, "it ends at entry %d, though %d was committed", last, l.hard.Commit)
	}
	return content, nil
}

// rewriteNewest makes the records that were just read from the newest segment durable, and drops
// whatever follows them.
//
// Its last record may be whole and yet only in the page cache, and a sync cannot be trusted to mend
// that. If the last process stopped because a sync failed, Linux has marked those pages clean, and
// the next sync succeeds without writing them. So the records go into a new file.
func (l *Log) rewriteNewest(content []byte) error {
	s := l.newest()
	// Zeros were only written ahead. Anything else is a record that failed its checksum.
	if broken := bytes.TrimRight(content[s.end:], "\x00"); len(broken) > 0 {
		l.options.Logger.Warn("dropping the last record of the Raft log, which a crash has torn or the disk has damaged",
			"file", s.path, "offset", s.end, "bytes", len(broken), "last-index", l.last().Index)
	}
	return disk.ReplaceFile(l.options.FS, s.path, bytes.NewReader(content[:s.end]))
}

func (l *Log) replay(s *segment, data []byte) error {
	copy(s.salt[:], data)
	payload, ok := openRecord(data, s.salt)
	header, err := decodeHeader(payload)
	if !ok || err != nil || header.last.Index > maxIndex {
		return damage(s.path, "its header fails its checksum")
	}
	if err := l.follow(s, header); err != nil {
		return err
	}
	l.segments = append(l.segments, s)

	for s.end = int64(frameBytes + len(payload)); ; s.end += int64(frameBytes + len(payload)) {
		if payload, ok = openRecord(data[s.end:], s.salt); !ok {
			break
		}
		hard, entries, err := decodeAppend(payload)
		if err != nil || !follows(entries, l.last().Index) {
			return damage(s.path, "the record at byte %d does not follow the one before", s.end)
		}
		l.hard = hard
		l.index.add(entries, location{s, s.end, frameBytes + len(payload)})
	}
	if holdsRecord(data[s.end:], s.salt) {
		return damage(s.path, "the record at byte %d fails its checksum, and synced records follow it", s.end)
	}
	return nil
}

// follows reports whether entries run on without a gap, from no further than just after last.
func follows(entries []*raftpb.Entry, last uint64) bool {
	for i, e := range entries {
		if index := e.GetIndex(); index > maxIndex || index > last+1 || i > 0 && index != last+1 {
			return false
		}
		last = e.GetIndex()
	}
	return true
}

// follow takes up a segment's header, after checking that nothing is missing before it.
func (l *Log) follow(s *segment, header segmentHeader) error {
	if len(l.segments) > 0 {
		switch previous := l.newest(); {
		case previous.number+1 != s.number:
			return damage(s.path, "the segment before it is missing")
		case uint64(previous.end) != header.previousBytes:
			return damage(previous.path, "its records end at byte %d, and should end at %d", previous.end, header.previousBytes)
		}
	}
	if len(l.segments) == 0 || header.snapshot != l.snapshot {
		l.restartAt(header.last)
	}
	s.after = header.last.Index
	l.incarnation = header.incarnation
	l.snapshot = header.snapshot
	l.hard = header.hard
	return nil
}
