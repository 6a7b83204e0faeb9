package indexam

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	// maxOpenTerms bounds the iterators of one search. Further terms of a
	// conjunction are left to the test of the rows, and those of a disjunction
	// are read into memory.
	maxOpenTerms = 32
	// stepsPerSeek is how many postings are passed over one by one before a jump.
	stepsPerSeek = 24
)

// rowKeys is an ordered set of row keys, less their span. A nil one holds all.
type rowKeys interface {
	// seek returns the first key at or after from, or nil. The key is valid until
	// the next call, whose from must be no less.
	seek(from []byte) ([]byte, error)
	close()
}

// termSearch turns a query into the rows that it finds.
type termSearch struct {
	inverted
	ctx    context.Context
	reader *txn.Reader
	key    int                  // of the index, that the current query is about
	fits   func(bytes int) bool // see Search.Fits

	open, gatheredBytes int
	err                 error
}

func (t *termSearch) compile(q builtin.TermQuery) rowKeys {
	switch {
	case q.Kind == builtin.AllParts:
		var all allOf
		for _, part := range q.Parts {
			if all == nil || t.open < maxOpenTerms {
				all = all.with(t.compile(part))
			}
		}
		if all == nil {
			return nil
		}
		return all
	case q.Kind == builtin.AnyPart:
		return t.compileAlternatives(q.Parts)
	case q.Kind == builtin.WholeTerm && t.open < maxOpenTerms:
		t.open++
		return &termRows{ctx: t.ctx, reader: t.reader, prefix: t.appendTerm(nil, t.key, q.Term)}
	}
	return t.gather(q)
}

func (t *termSearch) compileAlternatives(parts []builtin.TermQuery) rowKeys {
	var alternatives anyOf
	var listed listedKeys
	for _, part := range parts {
		switch rows := t.compile(part).(type) {
		case nil:
			return nil
		case *listedKeys:
			listed = append(listed, *rows...)
		default:
			alternatives = append(alternatives, rows)
		}
	}
	slices.SortFunc(listed, bytes.Compare)
	if alternatives == nil {
		return &listed
	}
	return append(alternatives, &listed)
}

// gather reads the rows of a term, or of all that start with it, into memory.
func (t *termSearch) gather(q builtin.TermQuery) rowKeys {
	const terminatorBytes, sliceBytes = 2, 80 // A list grows, and is copied into another.
	start := t.appendTerm(nil, t.key, q.Term)
	if q.Kind == builtin.TermPrefix {
		start = start[:len(start)-terminatorBytes]
	}
	var listed listedKeys
	it := t.reader.Scan(start, catalog.PrefixEnd(slices.Clone(start)), false)
	defer it.Close()
	for t.err == nil && it.Next() {
		key, err := rowKeyOfPosting(it.Key())
		t.err = cmp.Or(err, context.Cause(t.ctx))
		listed = append(listed, slices.Clone(key))
		t.gatheredBytes += len(key) + sliceBytes
		if !t.fits(t.gatheredBytes) {
			return nil
		}
	}
	t.err = cmp.Or(t.err, it.Err())
	slices.SortFunc(listed, bytes.Compare)
	return &listed
}

// termRows reads the postings of one term as they are asked for.
type termRows struct {
	ctx      context.Context
	reader   *txn.Reader
	prefix   []byte
	iterator *txn.Iterator
	current  []byte // nil at the end
}

func (t *termRows) seek(from []byte) ([]byte, error) {
	for steps := 0; t.iterator == nil || t.current != nil && bytes.Compare(t.current, from) < 0; steps++ {
		if t.iterator == nil || steps == stepsPerSeek {
			t.close()
			t.iterator = t.reader.Scan(slices.Concat(t.prefix, from), catalog.PrefixEnd(slices.Clone(t.prefix)), false)
		}
		t.current = nil
		if t.iterator.Next() {
			t.current = t.iterator.Key()[len(t.prefix):]
		}
		if err := cmp.Or(t.iterator.Err(), t.ctx.Err()); err != nil {
			return nil, cmp.Or(context.Cause(t.ctx), err)
		}
	}
	return t.current, nil
}

func (t *termRows) close() {
	if t.iterator != nil {
		t.iterator.Close()
	}
}

// listedKeys is a set that is held in memory.
type listedKeys [][]byte

func (l *listedKeys) seek(from []byte) ([]byte, error) {
	i, _ := slices.BinarySearchFunc(*l, from, bytes.Compare)
	*l = (*l)[i:]
	if len(*l) == 0 {
		return nil, nil
	}
	return (*l)[0], nil
}

func (*listedKeys) close() {}

// allOf is the intersection of sets.
type allOf []rowKeys

func (a allOf) with(part rowKeys) allOf {
	if part == nil {
		return a
	}
	return append(a, part)
}

// seek moves each part in turn to the key that the one before it has reached, until all are on one key.
func (a allOf) seek(from []byte) ([]byte, error) {
	for i, agreed := 0, 0; agreed < len(a); i, agreed = (i+1)%len(a), agreed+1 {
		key, err := a[i].seek(from)
		if key == nil {
			return nil, err
		}
		if !bytes.Equal(key, from) {
			from = slices.Clone(key)
			agreed = 0
		}
	}
	return from, nil
}

func (a allOf) close() { anyOf(a).close() }

// anyOf is the union of sets.
type anyOf []rowKeys

func (a anyOf) seek(from []byte) (least []byte, err error) {
	for _, part := range a {
		key, err := part.seek(from)
		if err != nil {
			return nil, err
		}
		if key != nil && (least == nil || bytes.Compare(key, least) < 0) {
			least = key
		}
	}
	return least, nil
}

func (a anyOf) close() {
	for _, part := range a {
		part.close()
	}
}
