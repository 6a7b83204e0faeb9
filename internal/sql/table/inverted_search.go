package table

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

const (
	// maxOpenTerms bounds the iterators of one search. Further terms of a
	// conjunction are left to the test of the rows, and those of a disjunction
	// are read into memory.
	maxOpenTerms = 32
	// maxGatheredBytes bounds what one search reads into memory. Past it, that
	// part of the query finds everything.
	maxGatheredBytes = 32 << 20
	// stepsPerSeek is how many postings are passed over one by one before a jump.
	stepsPerSeek = 24
)

// KeyQuery asks for the rows that have certain terms in one key of an inverted index.
type KeyQuery struct {
	Key int
	builtin.TermQuery
}

// Search starts a scanner that has no index of its own on the rows that may
// meet all the queries. They come in the order in which they are stored.
func (s *Scanner) Search(ctx context.Context, r *txn.Reader, x *catalog.Index, queries []KeyQuery) error {
	s.Close()
	if s.merger != nil {
		s.merger.reverse = false
		for i := range s.merger.scans {
			m := &s.merger.scans[i]
			m.due, m.ended = true, false
			own := m.table.IndexUnder(x.ID)
			// The first release could attach an index of another operator class, which has other terms.
			if !own.SameTerms(x) {
				m.Open(r, nil, Bound{}, Bound{}, false)
			} else if err := m.Search(ctx, r, own, queries); err != nil {
				return err
			}
		}
		return nil
	}
	search := &termSearch{ctx: ctx, reader: r, table: s.table, index: x}
	var all allOf
	for _, q := range queries {
		search.key = q.Key
		all = all.with(search.compile(q.TermQuery))
	}
	if all == nil {
		s.Open(r, nil, Bound{}, Bound{}, false)
	} else {
		s.reader, s.found, s.start = r, all, s.start[:0]
	}
	return search.err
}

// nextFound reads the next row that was found. s.start is the least key that it can have.
func (s *Scanner) nextFound(row []types.Value) (bool, error) {
	key, err := s.found.seek(s.start)
	if key == nil {
		s.Close()
		return false, err
	}
	s.keyBuffer = append(catalog.AppendSpan(s.keyBuffer[:0], s.table.Database, s.table.Storage), key...)
	s.key, s.position = s.keyBuffer, s.keyBuffer[catalog.SpanPrefixBytes:]
	s.start = append(append(s.start[:0], s.position...), 0)
	stored, found, err := s.reader.Get(s.key)
	if !found {
		return false, cmp.Or(err, corrupt(`an inverted index of "%s" has an entry for a row that does not exist`, s.table.Name))
	}
	return true, s.decoder.row(stored.Value, row)
}

// rowKeys is an ordered set of row keys, less their span. A nil one holds all.
type rowKeys interface {
	// seek returns the first key at or after from, or nil. The key is valid until
	// the next call, whose from must be no less.
	seek(from []byte) ([]byte, error)
	close()
}

// termSearch turns a query into the rows that it finds.
type termSearch struct {
	ctx    context.Context
	reader *txn.Reader
	table  *catalog.Table
	index  *catalog.Index
	key    int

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
		return &termRows{ctx: t.ctx, reader: t.reader, prefix: appendTerm(nil, t.table, t.index, t.key, q.Term)}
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
	const terminatorBytes, sliceBytes = 2, 24
	start := appendTerm(nil, t.table, t.index, t.key, q.Term)
	if q.Kind == builtin.TermPrefix {
		start = start[:len(start)-terminatorBytes]
	}
	var listed listedKeys
	it := t.reader.Scan(start, catalog.PrefixEnd(slices.Clone(start)), false)
	defer it.Close()
	for t.err == nil && it.Next() {
		key, err := types.SkipKey(it.Key()[catalog.SpanPrefixBytes+1:], types.Order{})
		listed, t.err = append(listed, slices.Clone(key)), cmp.Or(err, context.Cause(t.ctx))
		if t.gatheredBytes += len(key) + sliceBytes; t.gatheredBytes > maxGatheredBytes {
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

type listedKeys [][]byte

func (l *listedKeys) seek(from []byte) ([]byte, error) {
	i, _ := slices.BinarySearchFunc(*l, from, bytes.Compare)
	if *l = (*l)[i:]; len(*l) == 0 {
		return nil, nil
	}
	return (*l)[0], nil
}

func (*listedKeys) close() {}

type allOf []rowKeys

func (a allOf) with(part rowKeys) allOf {
	if part == nil {
		return a
	}
	return append(a, part)
}

// seek lets each part in turn leap to where the one before it has got, until all agree.
func (a allOf) seek(from []byte) ([]byte, error) {
	for i, agreed := 0, 0; agreed < len(a); i, agreed = (i+1)%len(a), agreed+1 {
		key, err := a[i].seek(from)
		if key == nil {
			return nil, err
		}
		if !bytes.Equal(key, from) {
			from, agreed = slices.Clone(key), 0
		}
	}
	return from, nil
}

func (a allOf) close() { anyOf(a).close() }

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

func appendTerm(dst []byte, t *catalog.Table, x *catalog.Index, key int, term string) []byte {
	dst = append(catalog.AppendSpan(dst, t.Database, x.Storage), byte(key))
	return types.AppendKey(dst, types.NewText(term[:min(len(term), 128)]), types.Order{})
}
