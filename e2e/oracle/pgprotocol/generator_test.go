package pgprotocol

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"
)

// The session under test writes only to own and deferred, and the second session only to shared,
// so that neither ever waits for the other.
const (
	schema = `CREATE TABLE own (n int PRIMARY KEY, hits int DEFAULT 0);
		CREATE TABLE deferred (n int UNIQUE DEFERRABLE INITIALLY DEFERRED);
		CREATE TABLE shared (n int PRIMARY KEY);
		CREATE FUNCTION noisy(n int) RETURNS int LANGUAGE plpgsql AS $$ BEGIN RAISE NOTICE 'row %', n; RETURN n; END $$;
		CREATE FUNCTION count_shared() RETURNS bigint STABLE LANGUAGE sql AS $$ SELECT count(*) FROM shared $$`
	resetRows = `DELETE FROM own; DELETE FROM deferred; DELETE FROM shared;
		INSERT INTO own VALUES (1), (2), (3); INSERT INTO shared VALUES (1), (2)`
)

// In these statements, $1 is an integer.
var (
	queries = []string{
		"SELECT n FROM shared ORDER BY n", "SELECT count(*) FROM shared WHERE n >= $1", "SELECT n, hits FROM own ORDER BY n",
		"SELECT n FROM own WHERE n = $1", "SELECT own.n FROM own JOIN shared USING (n) ORDER BY 1 FOR UPDATE OF own",
		"SELECT noisy(n) FROM generate_series(1, 3) n", "SELECT 6 / (n - $1) AS q FROM generate_series(1, 4) n",
		"SELECT count_shared() FROM generate_series(1, 2)", "SELECT", "SHOW application_name", "COPY (SELECT n FROM own ORDER BY n) TO STDOUT",
	}
	writes = []string{
		"INSERT INTO own VALUES ($1)", "INSERT INTO own SELECT max(n) + 10 FROM shared ON CONFLICT DO NOTHING",
		"INSERT INTO own VALUES ($1 + 20), ($1 + 30) RETURNING n", "UPDATE own SET hits = hits + 1", "DELETE FROM own WHERE n = $1 RETURNING hits",
		"WITH gone AS (DELETE FROM own WHERE n > 3 RETURNING n) SELECT n FROM gone ORDER BY n", "INSERT INTO deferred VALUES ($1 % 2)",
		"DO $$ BEGIN PERFORM noisy(0); END $$", "SET application_name = 'one'", "SET LOCAL application_name = 'two'",
	}
	controls = []string{
		"BEGIN", "BEGIN", "BEGIN", "BEGIN ISOLATION LEVEL REPEATABLE READ", "BEGIN READ ONLY", "COMMIT", "COMMIT", "ROLLBACK", "ROLLBACK",
		"SAVEPOINT s", "SAVEPOINT s", "ROLLBACK TO s", "ROLLBACK TO s", "RELEASE s",
	}
	// These reach the statements and portals of the protocol by their names.
	byName = []string{
		"DECLARE p NO SCROLL CURSOR FOR SELECT n FROM shared ORDER BY n", "CLOSE p", "CLOSE ALL",
		"PREPARE a AS SELECT n FROM shared ORDER BY n", "DEALLOCATE a", "DEALLOCATE ALL",
	}
	faults = []string{"", "SELEC", "SELECT * FROM missing", "SELECT 1 / 0", "INSERT INTO own VALUES (1 / 0)", "SELECT 1; SELECT 2"}
)

// A step is a batch of messages, or else a statement that the second session commits.
type step struct {
	batch     []message
	meanwhile string
}

// generator makes sequences that are mostly, but not always, what a driver would send.
type generator struct {
	*rand.Rand
	// takesParameter tells, for each statement name, what its last Parse had. That may have failed.
	takesParameter map[string]bool
	portals        []string // that have been bound, and may be gone
	inPipeline     bool     // there has been an Execute since the last Sync
	hasReturning   bool     // a write that returns rows has been parsed
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

func (g *generator) oneIn(n int) bool { return g.IntN(n) == 0 }

func (g *generator) sequence() (steps []step) {
	for i := range 12 {
		if g.oneIn(2) {
			steps = append(steps, step{meanwhile: fmt.Sprintf("INSERT INTO shared VALUES (%d)", i+3)})
		}
		var batch []message
		for range 1 + g.IntN(3) {
			batch = append(batch, g.messages()...)
		}
		if !g.oneIn(3) {
			batch = append(batch, g.sync())
		}
		steps = append(steps, step{batch: batch})
	}
	outcome := &pgproto3.Query{String: "SELECT n, hits FROM own UNION ALL SELECT n, -1 FROM deferred ORDER BY 1, 2"}
	return append(steps, step{batch: []message{&pgproto3.Sync{}, &pgproto3.Query{String: "COMMIT"}, outcome}})
}

func (g *generator) messages() []message {
	statement, portal := pick(g, "", "", "a", "b"), pick(g, "", "", "p", "q")
	switch n := g.IntN(100); {
	case n < 22:
		return append(g.parseAndBind(statement, portal), g.execute(portal)...)
	case n < 38:
		return g.parseAndBind(statement, portal)
	case n < 42:
		return []message{g.parse(statement)}
	case n < 48:
		return append([]message{g.bind(statement, portal)}, g.execute(portal)...)
	case n < 66:
		return g.execute(pick(g, append(g.portals[max(len(g.portals)-2, 0):], g.portals...)...))
	case n < 70:
		return []message{pick(g, &pgproto3.Describe{ObjectType: 'S', Name: statement}, &pgproto3.Describe{ObjectType: 'P', Name: portal})}
	case n < 73:
		return []message{pick(g, &pgproto3.Close{ObjectType: 'S', Name: statement}, &pgproto3.Close{ObjectType: 'P', Name: portal})}
	case n < 75:
		return []message{&pgproto3.Flush{}}
	case n < 76:
		return []message{g.sync()}
	case n < 82:
		return g.copyIn()
	case n < 92:
		return g.simpleQuery(pick(g, controls...))
	case n < 94:
		return g.simpleQuery(pick(g, "FETCH 1 FROM p", "FETCH ALL FROM q", "MOVE 1 IN p"))
	}
	text := g.text()
	if g.oneIn(3) {
		text += "; " + g.text()
	}
	return g.simpleQuery(strings.ReplaceAll(text, "$1", g.number()))
}

// The protocol has a simple query destroy the unnamed portal. If the query fails or is empty,
// PostgreSQL leaves remains of one, which depend on how far it got. This removes them.
var closeUnnamed = &pgproto3.Close{ObjectType: 'P'}

func (g *generator) simpleQuery(text string) []message {
	return append(g.endPipeline(), &pgproto3.Query{String: text}, closeUnnamed)
}

// endPipeline comes before a simple query. PostgreSQL 18.6 cannot referee one that follows an Execute
// without a Sync: it leaves the transaction open, and answers a later message with an internal error.
func (g *generator) endPipeline() []message {
	if !g.inPipeline {
		return nil
	}
	return []message{g.sync()}
}

func (g *generator) sync() message {
	g.inPipeline = false
	return &pgproto3.Sync{}
}

func (g *generator) text() string {
	return pick(g, pick(g, queries, queries, queries, queries, queries, writes, writes, writes, controls, controls, byName, faults)...)
}

func (g *generator) number() string { return fmt.Sprint(1 + g.IntN(8)) }

func (g *generator) parse(name string) message {
	text := g.text()
	g.hasReturning = g.hasReturning || strings.Contains(text, "RETURNING")
	g.takesParameter[name] = strings.Contains(text, "$1")
	return &pgproto3.Parse{Name: name, Query: text}
}

func (g *generator) parseAndBind(statement, portal string) (all []message) {
	if statement != "" && !g.oneIn(8) {
		all = append(all, &pgproto3.Close{ObjectType: 'S', Name: statement})
	}
	if portal != "" && !g.oneIn(4) {
		all = append(all, &pgproto3.Close{ObjectType: 'P', Name: portal})
	}
	return append(all, g.parse(statement), g.bind(statement, portal))
}

func (g *generator) bind(statement, portal string) message {
	g.portals = append(g.portals, portal)
	bind := &pgproto3.Bind{PreparedStatement: statement, DestinationPortal: portal}
	if g.takesParameter[statement] != g.oneIn(40) {
		bind.Parameters = [][]byte{[]byte(g.number())}
		if g.oneIn(20) {
			bind.Parameters[0] = pick(g, nil, []byte("x"))
		}
	}
	if g.oneIn(6) {
		bind.ResultFormatCodes = pick(g, []int16{1}, []int16{1}, []int16{0, 1})
	}
	return bind
}

func (g *generator) execute(portal string) (all []message) {
	g.inPipeline = true
	if g.oneIn(3) {
		all = append(all, &pgproto3.Describe{ObjectType: 'P', Name: portal})
	}
	limit := pick[uint32](g, 0, 0, 1, 2)
	all = append(all, &pgproto3.Execute{Portal: portal, MaxRows: limit})
	// PostgreSQL hides the writes of a suspended portal from its own transaction, until a later
	// message such as Parse happens to count a new command. Quorate shows them at once.
	if limit > 0 && g.hasReturning {
		all = append(all, &pgproto3.Close{ObjectType: 'S', Name: "count"}, &pgproto3.Parse{Name: "count"})
	}
	return all
}

// copyIn has names of its own, so that no other Execute starts a COPY for which no data follows.
func (g *generator) copyIn() []message {
	const text, name = "COPY own (n) FROM STDIN", "copy"
	var all []message
	simple := g.oneIn(4)
	if simple {
		all = append(g.endPipeline(), &pgproto3.Query{String: text})
	} else {
		g.inPipeline = true
		all = []message{
			&pgproto3.Close{ObjectType: 'S', Name: name}, &pgproto3.Close{ObjectType: 'P', Name: name}, &pgproto3.Parse{Name: name, Query: text},
			&pgproto3.Bind{PreparedStatement: name, DestinationPortal: name}, &pgproto3.Execute{Portal: name},
		}
	}
	if g.oneIn(2) { // as libpq does, which cannot know that it has sent a COPY
		all = append(all, &pgproto3.Sync{})
	}
	for range g.IntN(3) {
		all = append(all, &pgproto3.CopyData{Data: []byte(pick(g, "4", "4", "5", "5", "6", "6", "x") + g.number() + "\n")})
	}
	var end message = &pgproto3.CopyDone{}
	if g.oneIn(6) {
		end = &pgproto3.CopyFail{Message: "given up"}
	}
	if simple {
		return append(all, end, closeUnnamed)
	}
	return append(all, end)
}
