package raftlog

import (
	"bytes"
	"crypto/rand"
	"fmt"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/disk"
)

const (
	segmentName = "%016x.log"

	// A sync that grows a file must also commit the file system's journal, and takes over twice as
	// long. So small records are written over zeros laid down ahead of them, this many at a time.
	zeroAheadBytes = 512 << 10
	// maxZeroedRecordBytes is the size from which a record bears the cost of growing the file.
	maxZeroedRecordBytes = 64 << 10
	// The log is read only after a crash, or for a follower that has fallen behind.
	uncacheEveryBytes = 2 << 20
)

var zeros [zeroAheadBytes]byte

type segment struct {
	number uint64
	path   string
	salt   salt
	// after is the index that the log ended at when the segment began.
	after uint64
	// file is open only while this is the newest segment, so that a long log takes no more descriptors.
	file vfs.File
	// end is where the records end, and zeroedTo where the file does.
	end, zeroedTo int64
}

func segmentPath(fs vfs.FS, dir string, number uint64) string {
	return fs.PathJoin(dir, fmt.Sprintf(segmentName, number))
}

// createSegment gives the file its name only once its header is durable.
func createSegment(fs vfs.FS, dir string, number uint64, header segmentHeader) (*segment, error) {
	s := &segment{number: number, path: segmentPath(fs, dir, number), after: header.last.Index}
	rand.Read(s.salt[:])
	record := startRecord(nil)
	header.write(&record)
	sealRecord(record, s.salt)
	s.end = int64(len(record))
	s.zeroedTo = int64(len(record))
	err := disk.ReplaceFile(fs, s.path, bytes.NewReader(record))
	if err == nil {
		s.file, err = fs.OpenReadWrite(s.path, vfs.WriteCategoryUnspecified)
	}
	return s, err
}

func (s *segment) close() error {
	file := s.file
	if file == nil {
		return nil
	}
	s.file = nil
	return file.Close()
}

// append seals and syncs a record, and returns where it lies.
func (s *segment) append(record []byte, maxFileBytes int64) (location, error) {
	sealRecord(record, s.salt)
	at := location{s, s.end, len(record)}
	end := s.end + int64(len(record))
	if _, err := s.file.WriteAt(record, s.end); err != nil {
		return at, err
	}
	if end > s.zeroedTo && end < maxFileBytes && len(record) < maxZeroedRecordBytes {
		// The zeros keep pace with the segment, so that a member that writes little has little.
		ahead := min(zeroAheadBytes, 8*end, maxFileBytes-end)
		if _, err := s.file.WriteAt(zeros[:ahead], end); err != nil {
			return at, err
		}
		s.zeroedTo = end + ahead
	}
	s.end = end
	err := s.file.SyncData()
	if at.offset/uncacheEveryBytes != end/uncacheEveryBytes {
		disk.Uncache(s.file, end-end%uncacheEveryBytes)
	}
	return at, err
}

// location is where one or more records lie.
type location struct {
	segment *segment
	offset  int64
	length  int
}

// recordReader keeps open the segment that it read last.
type recordReader struct {
	fs      vfs.FS
	segment *segment
	file    vfs.File
}

func (r *recordReader) close() {
	if r.file != nil {
		_ = r.file.Close() // Nothing was written.
		r.file = nil
	}
}

// read returns the entries of a run.
func (r *recordReader) read(p run) ([]*raftpb.Entry, error) {
	if r.segment != p.segment {
		r.close()
		file, err := r.fs.Open(p.segment.path)
		if err != nil {
			return nil, err
		}
		r.segment = p.segment
		r.file = file
	}
	data := make([]byte, p.length)
	if _, err := r.file.ReadAt(data, p.offset); err != nil {
		return nil, fmt.Errorf("read %s: %w", p.segment.path, err)
	}
	entries := make([]*raftpb.Entry, p.last-p.first+1)
	for offset := 0; offset < len(data); {
		payload, ok := openRecord(data[offset:], p.segment.salt)
		_, appended, err := decodeAppend(payload)
		if !ok || err != nil {
			return nil, damage(p.segment.path, "the record at byte %d fails its checksum", p.offset+int64(offset))
		}
		for _, e := range appended {
			if p.first <= e.GetIndex() && e.GetIndex() <= p.last {
				entries[e.GetIndex()-p.first] = e
			}
		}
		offset += frameBytes + len(payload)
	}
	return entries, nil
}
