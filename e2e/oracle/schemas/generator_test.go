package schemas

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
)

// generator writes random steps for the schema as it stands. Names and values come from small
// pools, so that they meet: keys collide, children find parents, and a new object takes a name
// that an old one gave up.
type generator struct {
	*rand.Rand
	moves  []move
	schema *schema
	// forTwins is set where the subject's tables are partitioned by id, and the reference's are plain.
	forTwins bool
	txStatus byte
	// lastID is the last value that was given to the column id, which every table has.
	lastID int
	// serial numbers the names that must never repeat.
	serial int
	// lastQueries are sent again now and then, to meet the plans that were cached for them.
	lastQueries []step
}

// move is a kind of step.
type move struct {
	name   string
	weight int
	write  func(*generator) step
}

// impossible is what a move panics with when the schema lacks what it needs.
type impossible struct{}

func (g *generator) next(s *schema, txStatus byte) step {
	g.schema = s
	g.txStatus = txStatus
	if control, ok := g.controlTransaction(txStatus); ok {
		return step{move: "transaction control", sql: control, changesSchema: true}
	}
	for {
		if next, ok := g.try(g.pickMove()); ok {
			return next
		}
	}
}

func (g *generator) controlTransaction(txStatus byte) (sql string, ok bool) {
	switch {
	case txStatus == failed:
		return g.choose("ROLLBACK TO s", "ROLLBACK TO s", "ROLLBACK"), true
	case txStatus == idle && g.oneIn(25):
		return "BEGIN; SAVEPOINT s", true
	case txStatus == inTransaction && g.oneIn(3):
		return g.choose("COMMIT", "COMMIT", "COMMIT", "ROLLBACK", "SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s",
			"SET CONSTRAINTS ALL DEFERRED", "SET CONSTRAINTS ALL IMMEDIATE"), true
	}
	return "", false
}

func (g *generator) pickMove() move {
	total := 0
	for _, m := range g.moves {
		total += m.weight
	}
	point := g.IntN(total)
	for _, m := range g.moves {
		if point < m.weight {
			return m
		}
		point -= m.weight
	}
	panic("the weights changed")
}

func (g *generator) try(m move) (next step, ok bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (impossible{}) {
			panic(cause)
		}
	}()
	next = m.write(g)
	if next.move == "" {
		next.move = m.name
	}
	return next, true
}

// require abandons the move unless a condition holds.
func require(condition bool) {
	if !condition {
		panic(impossible{})
	}
}

// pick abandons the move if there is nothing to pick.
func pick[T any](g *generator, items []T) T {
	require(len(items) > 0)
	return items[g.IntN(len(items))]
}

// some picks from one to most different items, in a random order.
func some[T any](g *generator, items []T, most int) []T {
	require(len(items) > 0)
	items = slices.Clone(items)
	g.Shuffle(len(items), func(i, j int) { items[i], items[j] = items[j], items[i] })
	return items[:1+g.IntN(min(most, len(items)))]
}

func (g *generator) choose(pieces ...string) string { return pick(g, pieces) }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

// maybe returns a clause, with a space before it, one time in n.
func (g *generator) maybe(n int, clause string) string {
	if g.oneIn(n) {
		return " " + clause
	}
	return ""
}

// newName picks the prefix and a digit. Nearly always it avoids the names that are taken.
func (g *generator) newName(prefix string, taken ...string) string {
	for {
		name := fmt.Sprint(prefix, g.IntN(10))
		isTaken := slices.ContainsFunc(taken, func(other string) bool { return unqualified(other) == name })
		if !isTaken || g.oneIn(30) {
			return name
		}
	}
}

func (g *generator) newRelationName(prefix string) string {
	return g.newName(prefix, each(g.schema.relations, func(r *relation) string { return r.name })...)
}

func (g *generator) uniqueName(prefix string) string {
	g.serial++
	return fmt.Sprint(prefix, "_", g.serial)
}

func (g *generator) namespace() string { return g.choose("public", "public", "public", "other") }

func each[T any](items []T, text func(T) string) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = text(item)
	}
	return texts
}

// list joins the text of each item with commas.
func list[T any](items []T, text func(T) string) string {
	return strings.Join(each(items, text), ", ")
}

func nameOf(c column) string { return c.name }

var sprintf = fmt.Sprintf

// ddl is a step that may change the schema.
func ddl(format string, args ...any) step {
	return step{sql: fmt.Sprintf(format, args...), changesSchema: true}
}

// neutralDDL is a step that may change the schema, but no result.
func neutralDDL(format string, args ...any) step {
	s := ddl(format, args...)
	s.neutral = true
	return s
}
