package mvcc

import (
	"bytes"
	"slices"
)

// runCursor walks several runs as one, within bounds, deletions included. It refers to no resident
// run's records but for its current value, so one that stands idle does not keep them in memory.
type runCursor struct {
	lower, upper []byte
	reverse      bool
	// positions holds one position for each run that has keys left, newest run first.
	positions []runPosition
	// key is nil at the end. It lies in buffer.
	key, value, buffer []byte
	err                error
}

type runPosition struct {
	run *run
	// page is nil while the run is resident, and afterwards the part that i counts in.
	page *records
	i    int
}

// motion says where a position goes.
type motion struct {
	// target is a key to seek. If it is nil, the position leaves the cursor's key behind.
	target []byte
	// first is set for a position that stands nowhere yet.
	first bool
}

// include adds the runs of a stack, beneath those that the cursor has. It must not have moved.
func (c *runCursor) include(s runs) {
	if len(s) == 0 {
		return
	}
	start := c.lower
	if c.reverse {
		start = c.upper
	}
	for _, r := range slices.Backward(s) {
		if p := (runPosition{run: r}); c.place(&p, motion{target: start, first: true}) != nil {
			c.positions = append(c.positions, p)
		}
	}
	c.move(motion{target: start})
}

func (c *runCursor) next() { c.move(motion{}) }

// seek moves on to the first key at or after the given one, or in reverse to the first before it.
func (c *runCursor) seek(key []byte) {
	if c.key != nil && !c.reached(c.key, key) {
		c.move(motion{target: key})
	}
}

// move moves all positions, drops those that run out, and stands at the nearest key.
func (c *runCursor) move(m motion) {
	var key, value []byte
	for i := 0; i < len(c.positions); i++ {
		p := &c.positions[i]
		in := c.place(p, m)
		if in == nil {
			c.positions = slices.Delete(c.positions, i, i+1)
			i--
		} else if key == nil || c.order(in.key(p.i), key) < 0 {
			key = in.key(p.i)
			value = in.items[p.i].value
		}
	}
	c.value = value
	c.key = nil
	if key != nil && c.err == nil {
		c.buffer = append(c.buffer[:0], key...)
		c.key = c.buffer
	}
}

// place moves one position. It returns the records that it then stands in, or nil if it has run out.
func (c *runCursor) place(p *runPosition, m motion) *records {
	in := p.page
	if in == nil {
		in = p.run.resident.Load()
	}
	if in != nil {
		p.i = c.destination(in, p.i, m)
	}
	if in == nil || p.page != nil && !in.has(p.i) {
		in = c.turnPage(p, m)
	}
	if !in.has(p.i) || c.reached(in.key(p.i), c.end()) {
		return nil
	}
	return in
}

func (c *runCursor) destination(in *records, i int, m motion) int {
	switch {
	case m.target == nil && !bytes.Equal(in.key(i), c.key):
		return i
	case m.target == nil && c.reverse:
		return i - 1
	case m.target == nil:
		return i + 1
	case !m.first && c.reached(in.key(i), m.target):
		return i
	case c.reverse:
		return in.search(m.target) - 1
	}
	return in.search(m.target)
}

// turnPage reads the part of a paged-out run at which a motion ends.
func (c *runCursor) turnPage(p *runPosition, m motion) *records {
	span := Span{c.lower, c.upper}
	switch {
	case c.reverse && m.target == nil:
		span.End = c.key
	case c.reverse:
		span.End = m.target
	case m.target == nil:
		span.Start = Point(c.key).End
	default:
		span.Start = m.target
	}
	page, err := p.run.pages.read(span, c.reverse)
	if err != nil {
		c.err = err
	}
	p.page = page
	p.i = 0
	if c.reverse {
		p.i = len(page.items) - 1
	}
	return page
}

// end is the bound at which the walk ends.
func (c *runCursor) end() []byte {
	if c.reverse {
		return c.lower
	}
	return c.upper
}

// order compares two keys in the direction of the walk.
func (c *runCursor) order(a, b []byte) int {
	if c.reverse {
		return bytes.Compare(b, a)
	}
	return bytes.Compare(a, b)
}

// reached reports whether a walk that stands at a key need not move to seek a target.
func (c *runCursor) reached(key, target []byte) bool {
	return bytes.Compare(key, target) < 0 == c.reverse
}

// walkAll starts a cursor on all the records of a stack.
func walkAll(s runs) *runCursor {
	c := &runCursor{lower: []byte{0}, upper: []byte{0xff}}
	c.include(s)
	return c
}
