package indexam

import (
	"context"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// unstored is the method of an index that is only recorded, such as one of kind brin. It has no
// entries and offers no path. The other methods without entries build on it.
type unstored struct{ target }

func (unstored) Capabilities() Capabilities { return Capabilities{} }
func (unstored) AddEntries(*Entries, Row)   {}
func (unstored) KeyMemory(types.Value) int  { return 0 }
func (unstored) Path([]Clause) (Path, bool) { return Path{}, false }
func (unstored) Order() []*catalog.Index    { return nil }
func (unstored) NewCursor() Cursor          { return nil }

func (unstored) Check(context.Context, *txn.Reader, RowDecoder, bool) error { return nil }

// virtual is the method of an index on a relation whose rows are computed. Whoever computes them
// does the scanning too, and may take the search as a mere hint.
type virtual struct{ unstored }

func (virtual) Capabilities() Capabilities {
	return Capabilities{ScanName: "Index Scan", Named: true, YieldsRows: true}
}

func (v virtual) Path(clauses []Clause) (Path, bool) {
	path := keyPrefixPath(v.index, clauses)
	path.Lossy = true
	for _, i := range path.Points {
		if clauses[i].Test == IsNull {
			return Path{}, false
		}
	}
	return path, KindOf(v.index).CanOrder || len(path.Points) == len(v.index.Keys)
}

func (v virtual) Order() []*catalog.Index {
	if KindOf(v.index).CanOrder {
		return []*catalog.Index{v.index}
	}
	return nil
}

// ByAddress stands for the search of any table by ctid, which is a row's key less its span.
var ByAddress = &catalog.Index{Name: "ctid", Unique: true, Keys: []catalog.IndexKey{{Column: -1, Type: types.Tid}}}

// address is the method of [ByAddress].
type address struct{ unstored }

func (address) Capabilities() Capabilities {
	return Capabilities{ScanName: "Tid Scan", YieldsRows: true}
}

func (a address) Path(clauses []Clause) (Path, bool) {
	path := keyPrefixPath(a.index, clauses)
	return path, len(path.Points) == 1 && clauses[path.Points[0]].Test != IsNull
}

func (a address) NewCursor() Cursor {
	return &addressCursor{orderedCursor{target: a.target, onRows: true}}
}

type addressCursor struct{ orderedCursor }

func (c *addressCursor) Open(_ context.Context, r *txn.Reader, search *Search) {
	c.reader = r
	c.oneKey = true
	c.start = c.appendRowKey(c.start[:0], []byte(search.Equal[0].Text()))
}
