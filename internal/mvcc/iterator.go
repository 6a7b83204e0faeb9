package mvcc

import (
	"bytes"
	"cmp"
)

// Iterator walks records. Key and Record are valid until the next call of Next.
type Iterator interface {
	Next() bool
	Key() []byte
	Record() *Record
	Err() error
	Close()
}

// Seeker looks up many keys of Tables in rising order, for less than a Get each, and without
// filling the cache.
type Seeker struct {
	reader *Reader
	cursor cursor
	// valid is unset once the cursor has run out.
	valid bool
	// steps is how many to try before a seek. It rises while the keys lie close together, and else falls.
	steps  int
	target []byte
}

// maxSeekerSteps is about how many steps cost as much as a seek.
const maxSeekerSteps = 8

// Seeker prepares to look up keys within span. It must be closed.
func (r *Reader) Seeker(span Span) *Seeker {
	return &Seeker{reader: r, cursor: newCursor(&r.source, latestRange+byte(Tables), span, false), valid: true}
}

// Get returns a record that is valid until the next call. Keys that fall in a gap between stored
// rows, as new rows mostly do, cost no seek.
func (s *Seeker) Get(key []byte) (Record, error) {
	if s.isBefore(key) {
		s.advance(key)
	}
	if !s.valid || !bytes.Equal(s.cursor.Key(), key) {
		return Record{}, s.cursor.err
	}
	return s.reader.decodeRecord(Tables, s.cursor.value)
}

// advance moves to the first record at or after a key.
func (s *Seeker) advance(key []byte) {
	for range s.steps {
		// Large values lie side by side, and each step among them would read a block of that size.
		if len(s.cursor.value) >= blockBytes {
			break
		}
		s.valid = s.cursor.step()
		if !s.isBefore(key) {
			s.steps = min(s.steps+2, maxSeekerSteps)
			return
		}
	}
	s.steps = max(s.steps-1, 1)
	s.target = rangeKey(s.target[:0], latestRange+byte(Tables), key)
	s.valid = s.cursor.seek(s.target)
}

func (s *Seeker) isBefore(key []byte) bool {
	return s.valid && (!s.cursor.started || bytes.Compare(s.cursor.Key(), key) < 0)
}

// Close releases the seeker.
func (s *Seeker) Close() { s.cursor.Close() }

// Overlay merges two iterators that run in one direction. Where both have a key, top's record
// wins, and where that is the zero Record the key is left out.
func Overlay(base, top Iterator, reverse bool) Iterator {
	return &overlay{base: base, top: top, reverse: reverse, stepBase: true, stepTop: true}
}

type overlay struct {
	base, top, current Iterator
	reverse            bool
	stepBase, stepTop  bool
	hasBase, hasTop    bool
}

func (o *overlay) Next() bool {
	for {
		if o.stepBase {
			o.hasBase = o.base.Next()
			if !o.hasBase && o.base.Err() != nil {
				return false
			}
		}
		if o.stepTop {
			o.hasTop = o.top.Next()
			if !o.hasTop && o.top.Err() != nil {
				return false
			}
		}
		o.stepBase = o.hasBase
		o.stepTop = o.hasTop
		if o.hasBase && o.hasTop {
			order := bytes.Compare(o.base.Key(), o.top.Key())
			if o.reverse {
				order = -order
			}
			o.stepBase = order <= 0
			o.stepTop = order >= 0
		}
		switch {
		case !o.stepTop:
			o.current = o.base
			return o.stepBase
		case o.top.Record().Exists():
			o.current = o.top
			return true
		}
	}
}

func (o *overlay) Key() []byte     { return o.current.Key() }
func (o *overlay) Record() *Record { return o.current.Record() }
func (o *overlay) Err() error      { return cmp.Or(o.base.Err(), o.top.Err()) }
func (o *overlay) Close()          { o.base.Close(); o.top.Close() }
