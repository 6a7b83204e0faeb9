package spill

import (
	"bytes"

	"github.com/tidwall/btree"
)

const treeDegree = 32

func (b *buffer) treeKey(a address) []byte {
	if a == soughtAddress {
		return b.sought
	}
	return b.key(a)
}

// prepareScan gives the tree all the records that a walk may see.
func (b *buffer) prepareScan(w *walk) {
	b.lent = true
	if b.tree == nil {
		less := func(x, y address) bool { return bytes.Compare(b.treeKey(x), b.treeKey(y)) < 0 }
		b.tree = btree.NewBTreeGOptions(less, btree.Options{Degree: treeDegree, NoLocks: true})
	}
	if id, ok := w.soleGroup(); ok {
		if g := b.group(id); g != nil {
			b.addToTree(g, w)
		}
		return
	}
	left := b.behind[:0]
	for _, g := range b.behind {
		b.addToTree(g, w)
		g.listed = g.inTree < len(g.records)
		if g.listed {
			left = append(left, g)
		}
	}
	b.behind = left
}

// addToTree gives the tree the records of a group that it lacks, unless a walk sees none of those.
func (b *buffer) addToTree(g *group, w *walk) {
	if g.inTree == len(g.records) || b.version(g.records[g.inTree]) > w.snapshot {
		return
	}
	b.edits++
	var hint btree.PathHint
	last, _ := b.tree.Max()
	for _, a := range b.sorted(g, g.inTree) {
		if b.tree.Len() == 0 || bytes.Compare(b.key(a), b.key(last)) > 0 {
			last = a
			b.tree.Load(a)
		} else if older, replaced := b.tree.SetHint(a, &hint); replaced {
			b.link(a, older, w.undone)
		}
	}
	g.inTree = len(g.records)
}

// bufferSource yields what a snapshot sees of a buffer, which may take writes meanwhile.
type bufferSource struct {
	walk
	buffer  *buffer
	it      btree.IterG[address]
	placed  bool
	edits   int // the buffer's, when it took its place
	current storedEntry
}

func (s *bufferSource) next() (*storedEntry, error) {
	b := s.buffer
	for s.step() {
		key := b.key(s.it.Item())
		if s.passedEnd(key) {
			break
		}
		if a := b.visible(s.it.Item(), s.snapshot, s.undone); a != noAddress {
			b.read(a, &s.current.Entry)
			s.previous = key
			return &s.current, nil
		}
	}
	return nil, nil
}

func (s *bufferSource) step() bool {
	b := s.buffer
	inPlace := s.placed && s.edits == b.edits
	switch {
	case inPlace && s.reverse:
		return s.it.Prev()
	case inPlace:
		return s.it.Next()
	}
	s.placed = true
	s.edits = b.edits
	s.it = b.tree.Iter()
	b.sought = s.resumeAt()
	switch {
	case !s.reverse:
		return s.it.Seek(soughtAddress)
	case b.sought != nil && s.it.Seek(soughtAddress):
		return s.it.Prev()
	}
	return s.it.Last()
}
