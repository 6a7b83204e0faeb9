// Package syntax turns the text of PostgreSQL statements into trees.
//
// The lexer cuts the text into tokens without copying it, and a
// recursive-descent parser builds the tree. Nothing here knows of tables or
// types: a name is only a name until the binder resolves it. A tree can also
// hold the outcome of that, to be stored: see ast_resolved.go.
//
// The tree follows the source closely, but for what PostgreSQL itself treats
// as mere spelling:
//
//   - Unquoted names are folded to lower case, and cut to 63 bytes.
//   - Parentheses leave no node.
//   - SQL's keyword types take their catalog names: "double precision" is
//     pg_catalog.float8.
//   - SQL's keyword functions are ordinary calls in pg_catalog:
//     EXTRACT(year FROM d) is extract('year', d), TRIM(LEADING x FROM s) is
//     ltrim(s, x), t AT TIME ZONE z is timezone(z, t).
//   - DATE '2020-01-01' is a cast of a string.
//   - LIKE, ILIKE and SIMILAR TO are the operators ~~, ~~* and ~ (or !~~, !~~*
//     and !~), whose pattern passes through like_escape or similar_to_escape
//     where needed. != is <>.
//   - TABLE t is SELECT * FROM t.
//
// No tree is deeper than [MaxDepth], so later stages may recurse freely. Trees
// are shared between sessions: only the caller of the parser may change one.
package syntax

// Position is a place in the source: one more than its byte offset, so that
// zero stands for a node that no text spelled.
type Position int

// Pos returns the byte offset, or -1 for none. A node gets the method by
// embedding its Position.
func (p Position) Pos() int { return int(p) - 1 }

// Node is any part of a tree that an error can point at.
type Node interface{ Pos() int }

// Ident is a name and where it stood.
type Ident struct {
	Position
	Name string
}

// Name is the name of a relation, type or function. Database and Schema are
// empty unless they were written.
type Name struct {
	Position
	Database, Schema, Name string
	// Resolved: the object, in place of the rest. A system relation or a built-in function keeps its name.
	ID ObjectID
}

// String returns the name as error messages show it, without quotes.
func (n Name) String() string {
	if n.Schema == "" {
		return n.Name
	}
	return n.Schema + "." + n.Name
}

// TypeName names a type.
type TypeName struct {
	Name
	// Modifiers are the numbers in varchar(10) or numeric(8,2). An interval
	// has its IntervalField mask first, then its precision if one was given.
	Modifiers []int32
	Array     bool
	// OfColumn marks table.column%TYPE: Name.Name is then the column, Schema
	// the table and Database its schema.
	OfColumn bool
}

// The bits of an interval's field mask, which are PostgreSQL's.
const (
	IntervalFieldMonth  = 1 << 1
	IntervalFieldYear   = 1 << 2
	IntervalFieldDay    = 1 << 3
	IntervalFieldHour   = 1 << 10
	IntervalFieldMinute = 1 << 11
	IntervalFieldSecond = 1 << 12
	IntervalFieldAll    = 0x7fff
)

// Option is one entry in a list of options, such as COPY's or EXPLAIN's.
type Option struct {
	Position
	Name     string
	Value    string   // a word, string or number; "*" for a star
	HasValue bool     // false for a bare name
	List     []string // a parenthesized list of names
}
