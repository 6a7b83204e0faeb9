package exec

import (
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/sql/types"
)

// A spool's list of pages would grow with its file. So the list spills too: neighbours that are on disk are
// written to an index page, which takes their place. Index pages are folded in the same way, into a tree.

// pagesPerIndex is how many pages of one level are folded into one of the next.
const pagesPerIndex = 32

// page is a run of rows, in memory or else in the file.
type page struct {
	first, end int
	values     []types.Value
	stored     extent
	bytes      int // that its values take in memory, or the most of any page under an index
	level      int // 0 for rows, and more for an index
}

// indexColumns are those of a page's row in an index.
var indexColumns = slices.Repeat([]*types.Type{types.Int8}, 6)

func (s *spool) addPage(p page) {
	s.pages = append(s.pages, p)
	for from := len(s.pages) - pagesPerIndex; from >= 0; from = len(s.pages) - pagesPerIndex {
		level := s.pages[from].level
		if slices.ContainsFunc(s.pages[from:], func(p page) bool { return p.values != nil || p.level != level }) {
			return
		}
		s.foldPages(from)
	}
}

// foldPages replaces the last pages, which are on disk, by an index.
func (s *spool) foldPages(from int) {
	folded := s.pages[from:]
	index := page{first: folded[0].first, end: folded[len(folded)-1].end, level: folded[0].level + 1}
	rows := make([]types.Value, 0, len(folded)*len(indexColumns))
	for _, p := range folded {
		index.bytes = max(index.bytes, p.bytes)
		for _, n := range [...]int64{int64(p.first), int64(p.end), p.stored.offset, p.stored.size, int64(p.bytes), int64(p.level)} {
			rows = append(rows, types.NewInt(n))
		}
	}
	index.stored = s.file.write(rows, indexColumns, sizeOf(rows))
	s.file.memory.grow(-len(folded) * pageEntryBytes)
	s.pages = append(s.pages[:from], index)
}

func (f *tempFile) readIndex(index page) (pages []page) {
	for row := range slices.Chunk(f.read(nil, index.stored, indexColumns), len(indexColumns)) {
		pages = append(pages, page{
			first: int(row[0].Int()), end: int(row[1].Int()), stored: extent{row[2].Int(), row[3].Int()},
			bytes: int(row[4].Int()), level: int(row[5].Int()),
		})
	}
	return pages
}

// findPage returns the page that has a row.
func (c *cursor) findPage(row int) page {
	pages := c.indexed
	if pages == nil || row < pages[0].first || row >= pages[len(pages)-1].end {
		pages = c.spool.pages
	}
	for {
		p := pages[sort.Search(len(pages), func(i int) bool { return pages[i].end > row })]
		if p.level == 0 {
			return p
		}
		pages = c.spool.file.readIndex(p)
		c.indexed = pages
	}
}
