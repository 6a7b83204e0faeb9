package backup

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/binary"
	"errors"
	"io"
	"slices"

	"github.com/tidwall/btree"

	"github.com/quoratedb/quorate/internal/disk"
)

// A sorter orders distinct items, spilling sorted runs to temporary files.
type sorter struct {
	scratch *disk.Scratch
	// runBytes is how much it holds in memory.
	runBytes int

	items [][]byte
	size  int
	runs  []*disk.TempFile
}

func (s *sorter) add(item []byte) error {
	const sliceBytes = 24
	s.items = append(s.items, item)
	s.size = s.size + len(item) + sliceBytes
	if s.size < s.runBytes {
		return nil
	}
	return s.spill()
}

func (s *sorter) spill() error {
	file, err := s.scratch.Create("backup-run")
	if err != nil {
		return err
	}
	s.runs = append(s.runs, file)
	slices.SortFunc(s.items, bytes.Compare)
	out := bufio.NewWriter(file)
	for _, item := range s.items {
		// Flush reports a write that failed.
		_, _ = out.Write(append(binary.AppendUvarint(out.AvailableBuffer(), uint64(len(item))), item...))
	}
	s.items = nil
	s.size = 0
	return out.Flush()
}

// each merges the runs. visit may keep its item.
func (s *sorter) each(visit func(item []byte) error) error {
	if err := s.spill(); err != nil {
		return err
	}
	var heads btree.Map[string, *bufio.Reader]
	advance := func(run *bufio.Reader) error {
		size, err := binary.ReadUvarint(run)
		if errors.Is(err, io.EOF) {
			return nil
		}
		item := make([]byte, size)
		if err == nil {
			_, err = io.ReadFull(run, item)
		}
		heads.Set(string(item), run)
		return err
	}
	for _, file := range s.runs {
		if err := advance(bufio.NewReader(io.NewSectionReader(file, 0, file.Size()))); err != nil {
			return err
		}
	}
	for item, run, ok := heads.PopMin(); ok; item, run, ok = heads.PopMin() {
		if err := cmp.Or(visit([]byte(item)), advance(run)); err != nil {
			return err
		}
	}
	return nil
}

func (s *sorter) close() {
	for _, file := range s.runs {
		_ = file.Close() // The next start removes it otherwise.
	}
}
