package catalog

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/txn"
)

// Any DDL starts a new version of the catalog, and most of what was decoded or worked out in the old
// one is still true. So each answer keeps its footprint: the rows that were read to make it, and the
// other answers that it used. In a new version an answer is checked by reading those rows' revisions
// again, which decodes nothing, and is then the very same value.
//
//	the type mood[]  ->  the descriptor of mood    ->  row o16390 at revision 7
//	                 ->  the descriptor of public  ->  row o2200, absent
//
// A plan has a footprint too: see [Dependencies].

// A question is something to look up. Kinds of question that are about the
// same row differ in their topic.
type question struct {
	topic string
	id    ID
	row   rowName
}

// An answer is immutable.
type answer struct {
	question question
	value    any
	footprint
}

// footprint is all that a result was made from.
type footprint struct {
	rows    []rowRead
	answers map[*answer]struct{}
	// pinned holds answers that need no checking. The result points into them, so they must stay paid for.
	pinned    map[*answer]struct{}
	readBytes int // of the rows' values
	// conditions stand for whatever else was looked at.
	conditions []func(*Snapshot) bool
	// ofPlan is set in the footprint of a plan, which alone may depend on a session's names.
	ofPlan     bool
	forSession []func(*Names) bool
	// uncommitted is set if any of that was written by the reader's own transaction, and
	// oneVersion if it is true in no other version of the catalog.
	uncommitted, oneVersion bool
}

// rowRead is a row as it was read. Its revision is zero if it was absent.
type rowRead struct {
	name     rowName
	revision mvcc.Revision
	value    string // of an uncommitted row, whose revision says nothing
}

// A tracker takes the footprint of what one session is working out. A nil one takes none.
type tracker struct {
	current *footprint
	// decoding is set while the session has the turn: see awaitTurnToDecode.
	decoding bool
}

func (t *tracker) active() bool { return t != nil && t.current != nil }

// redirect has reads noted in f, or nowhere if that is nil, until the result is called.
func (t *tracker) redirect(f *footprint) (restore func()) {
	outer := t.current
	t.current = f
	return func() { t.current = outer }
}

func (t *tracker) noteRow(name rowName, row txn.Row) {
	if !t.active() {
		return
	}
	t.current.readBytes += len(row.Value)
	read := rowRead{name: name, revision: row.Revision}
	if row.Revision == txn.Uncommitted {
		read.value = string(row.Value)
		t.current.uncommitted = true
	}
	t.current.rows = append(t.current.rows, read)
}

func (t *tracker) noteScan(prefix rowName, values [][]byte) {
	if !t.active() {
		return
	}
	for _, value := range values {
		t.current.readBytes += len(value) + referenceBytes
	}
	t.noteCondition(func(c *Snapshot) bool {
		now, err := c.store.scan(prefix)
		return err == nil && slices.EqualFunc(now, values, bytes.Equal)
	})
}

func (t *tracker) noteAnswer(a *answer) {
	if !t.active() {
		return
	}
	f := t.current
	if f.answers == nil {
		f.answers = make(map[*answer]struct{})
	}
	f.answers[a] = struct{}{}
	f.uncommitted = f.uncommitted || a.uncommitted
	f.oneVersion = f.oneVersion || a.oneVersion
}

func (t *tracker) noteCondition(holds func(*Snapshot) bool) {
	if t.active() {
		t.current.conditions = append(t.current.conditions, holds)
	}
}

func (t *tracker) tracksPlan() bool { return t.active() && t.current.ofPlan }

func (t *tracker) noteForSession(holds func(*Names) bool) {
	if t.tracksPlan() {
		t.current.forSession = append(t.current.forSession, holds)
	}
}

// dependOnVersion limits what is being worked out to the present version of the catalog.
func (c *Snapshot) dependOnVersion() {
	if t := c.store.tracker; t.active() {
		version := c.Version()
		t.noteCondition(func(c *Snapshot) bool { return c.Version() == version })
		t.current.oneVersion = true
	}
}

// unchanged reports whether all in a footprint is as it was. If a row cannot be read it says no, and
// whoever then makes the result anew reports the error.
func (c *Snapshot) unchanged(f *footprint) bool {
	defer c.store.tracker.redirect(nil)()
	for _, read := range f.rows {
		row, err := c.store.get(read.name)
		if err != nil || row.Revision != read.revision || row.Revision == txn.Uncommitted && string(row.Value) != read.value {
			return false
		}
	}
	for a := range f.answers {
		if !c.stillTrue(a) {
			return false
		}
	}
	return !slices.ContainsFunc(f.conditions, func(holds func(*Snapshot) bool) bool { return !holds(c) })
}

func (c *Snapshot) stillTrue(a *answer) bool {
	if c.generation.find(a.question) == a {
		return true
	}
	// Ahead of its snapshot, a catalog shows tables otherwise than their rows alone say: see forOlderRows.
	if c.rows != nil || !c.unchanged(&a.footprint) || c.moved() {
		return false
	}
	c.generation.add(a)
	return true
}

// moved reports whether the reader has come to show another version than c's. A reader of the latest
// state moves on with each lock that is granted.
func (c *Snapshot) moved() bool {
	v, err := c.readVersion()
	return err != nil || v != c.Version()
}

// recall returns the answer to a question, and calls load only if none that is still true is known.
// load must read through c, and must not depend on a session.
func recall[T any](c *Snapshot, q question, load func() (T, error)) (T, error) {
	a := c.knownAnswer(q)
	if a == nil {
		a = &answer{question: q}
		value, err := loadAnswer(c, a, load)
		if err != nil || c.moved() {
			c.dependOnVersion()
			return value, err
		}
		a.value = value
		if err := c.cache.pay(a); err != nil {
			return value, err
		}
		a = c.generation.add(a)
		if !a.oneVersion && !c.store.reader.Past() {
			c.cache.latest.add(c.Database.ID, a)
		}
	}
	c.store.tracker.noteAnswer(a)
	value, _ := a.value.(T) // a nil interface stays nil
	return value, nil
}

func (c *Snapshot) knownAnswer(q question) *answer {
	if a := c.generation.find(q); a != nil {
		return a
	}
	for _, a := range c.cache.latest.candidates(c.Database.ID, q) {
		if a != nil && c.stillTrue(a) {
			return a
		}
	}
	return nil
}

func loadAnswer[T any](c *Snapshot, a *answer, load func() (T, error)) (T, error) {
	defer c.store.tracker.redirect(&a.footprint)()
	if c.rows != nil {
		c.dependOnVersion()
	}
	return load()
}

// recallInVersion is recall for an answer that rests on more than this database's rows, or on all of them.
func recallInVersion[T any](c *Snapshot, q question, load func() (T, error)) (T, error) {
	return recall(c, q, func() (T, error) {
		c.dependOnVersion()
		own := c.store.tracker.current
		var used footprint
		defer c.store.tracker.redirect(&used)()
		value, err := load()
		own.pinned = used.answers
		return value, err
	})
}

// Memo returns what build makes of the whole catalog, which is shared by all who see
// the same version of it. It must not depend on a session's settings, and should be [Sized].
func Memo[T any](c *Snapshot, topic string, build func() (T, error)) (T, error) {
	return recallInVersion(c, question{topic: topic}, build)
}

// Derive returns what build makes of one descriptor, of what else it looks up in c, and of the
// roles. It keeps that while those stay the same.
func Derive[T any](c *Snapshot, d Descriptor, topic ID, build func() (T, error)) (T, error) {
	id := d.Common().ID
	if current, err := c.Object(id); err != nil || current != d {
		return build()
	}
	return recall(c, question{topic: "derived", id: id, row: rowName("").and(topic)}, func() (value T, err error) {
		users := c.Version().users
		c.store.tracker.noteCondition(func(c *Snapshot) bool { return c.Version().users == users })
		if _, err := c.Object(id); err != nil { // which puts it in the footprint
			return value, err
		}
		return build()
	})
}
