package definition

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// Names that were distinct when a definition was created may be the same today, and those that
// USING matched may differ. So each statement's FROM items are first given names, and aliases for
// their columns, under which each reference means one thing:
//
//  1. Each item gets a name that no other item in scope has.
//  2. From the outermost join inwards, the two sides of each USING column get that column's name.
//  3. Each other column gets its own name, with a number if that has been taken.

// level is the scope of one statement.
type level struct {
	outer  *level
	names  []string // of its items
	items  []int    // their numbers
	common []commonTable
	// qualifies is unset where there is only one item, whose name can be left out.
	qualifies bool
	// unqualified are the columns that only a bare name can reach, which no other may have.
	unqualified []string
}

type commonTable struct {
	name    string
	columns []string
}

// item is a FROM item.
type item struct {
	node        syntax.TableExpr
	name        string // empty for a join without an alias
	rowType     *types.Type
	columns     []*column
	left, right *item // of a join, whose first columns are those of USING
}

// column is a column of an item. A join without an alias shares those of its sides.
type column struct {
	key   syntax.ColumnKey
	own   string  // the name that it has without an alias
	inner *column // or else, in a join with an alias, the column whose name it has
	alias string  // as it was written, if it was
	name  string  // as it is to be written, once that is decided
}

// reference tells how to write a column or a whole row.
type reference struct {
	item, column string
	rowType      *types.Type
	bare         bool
}

func (r reference) qualified() *syntax.ColumnRef {
	return &syntax.ColumnRef{Names: []string{r.item, r.column}}
}

func wholeRow(item, part int) syntax.ColumnKey {
	return syntax.ColumnKey{Item: item, Part: part, Slot: syntax.WholeRow}
}

func (w *deparsing) column(key syntax.ColumnKey) syntax.Expr {
	r, ok := w.references[key]
	if !ok && key.Name != "" { // a system column
		r, ok = w.references[wholeRow(key.Item, key.Part)]
		r.column = key.Name
	}
	switch {
	case !ok && key.Item == syntax.OwnRow: // a keyword, which must not be quoted
		return &syntax.SessionValue{Name: "value", Precision: -1}
	case !ok:
		panic(malformed())
	case key.Slot == syntax.WholeRow:
		return &syntax.ColumnRef{Names: []string{r.item}, Star: true}
	case r.item == "" || r.bare || w.level != nil && !w.level.qualifies:
		return &syntax.ColumnRef{Names: []string{r.column}}
	}
	return r.qualified()
}

// enterOwner brings into scope the row of an expression that stands alone.
func (w *deparsing) enterOwner(owner *Owner) {
	w.references[wholeRow(syntax.OwnRow, 0)] = reference{item: owner.Name, rowType: owner.RowType, bare: true}
	for slot, name := range owner.Columns {
		w.references[syntax.ColumnKey{Item: syntax.OwnRow, Slot: slot}] = reference{column: name}
	}
	w.addVersion(syntax.OwnRow, syntax.OldRow, "old")
	w.addVersion(syntax.OwnRow, syntax.NewRow, "new")
}

// addVersion brings into scope another version of an item's row.
func (w *deparsing) addVersion(item, part int, name string) {
	for key, r := range maps.Clone(w.references) {
		if key.Item == item && key.Part == 0 {
			key.Part = part
			r.item = name
			r.bare = false
			w.references[key] = r
		}
	}
}

func (w *deparsing) bringIntoScope(it *item) {
	number := syntax.AliasOf(it.node).Number
	w.references[wholeRow(number, 0)] = reference{item: it.name, rowType: it.rowType}
	for _, c := range it.columns {
		if it.name != "" || c.key.Item == number {
			w.references[c.key] = reference{item: it.name, column: c.name}
		}
	}
	if join, ok := it.node.(*syntax.Join); ok && join.UsingAlias != "" {
		w.references[wholeRow(number, syntax.UsingRow)] = reference{item: join.UsingAlias}
	}
}

// nameItems decides on the names in a statement's FROM list, and writes them into it.
func (w *deparsing) nameItems(s syntax.Statement) []*item {
	if insert, ok := s.(*syntax.Insert); ok && insert.OnConflict != nil {
		w.level.claimName("excluded") // A table that has since been given this name then gets an alias.
	}
	var items []*item
	for _, node := range syntax.FromList(s) {
		items = append(items, w.newItem(node))
	}
	if _, isQuery := s.(*syntax.Query); !isQuery { // The table that is changed can have no column aliases.
		for _, c := range items[0].columns {
			c.name = c.own
		}
	}
	for _, it := range items {
		w.nameUsing(it)
	}
	var reserved []string
	for l := w.level; l != nil; l = l.outer {
		reserved = append(reserved, l.unqualified...)
	}
	for _, it := range items {
		it.nameColumns(reserved)
	}
	return items
}

func (w *deparsing) newItem(node syntax.TableExpr) *item {
	it := &item{node: node}
	alias := syntax.AliasOf(node)
	w.level.items = append(w.level.items, alias.Number)
	ownName := ""
	switch n := node.(type) {
	case *syntax.Table:
		ownName = w.addRelation(it, n)
	case *syntax.DerivedTable:
		it.addColumns(0, syntax.OutputNames(n.Query))
		alias.Name = cmp.Or(alias.Name, "unnamed_subquery")
	case *syntax.FunctionTable:
		w.addFunctions(it, n)
	case *syntax.Join:
		w.addJoin(it, n)
	}
	if name := cmp.Or(alias.Name, ownName); name != "" {
		it.name = w.level.claimName(name)
	}
	if it.name != ownName {
		alias.Name = it.name
	}
	for i, name := range alias.Columns {
		it.columns[i].alias = name
	}
	for _, renamed := range alias.Renamed {
		if c := it.find(renamed.Column); c != nil {
			c.alias = renamed.Name
		}
	}
	return it
}

// addColumns adds a column for each name but the empty ones, whose slot is its index.
func (it *item) addColumns(part int, names []string) {
	for slot, name := range names {
		if name != "" {
			key := syntax.ColumnKey{Item: syntax.AliasOf(it.node).Number, Part: part, Slot: slot}
			it.columns = append(it.columns, &column{key: key, own: name})
		}
	}
}

func (it *item) find(key syntax.ColumnKey) *column {
	if i := slices.IndexFunc(it.columns, func(c *column) bool { return c.key == key }); i >= 0 {
		return it.columns[i]
	}
	return nil
}

// addRelation returns the name that the item has without an alias.
func (w *deparsing) addRelation(it *item, t *syntax.Table) string {
	if t.ID == 0 && t.Schema == "" {
		common := w.level.findCommon(t.Name.Name)
		expect(common != nil)
		it.addColumns(0, common.columns)
		return common.name
	}
	it.addColumns(0, w.Names.Columns(t.Name))
	it.rowType = w.Names.RowType(t.Name)
	if t.ID == 0 { // a system relation
		for _, c := range it.columns {
			c.key.Slot = 0
			c.key.Name = c.own
		}
	}
	full, short := w.Names.Relation(t.Name)
	t.Name = short
	if w.level.findCommon(short.Name) != nil {
		t.Name = full
	}
	return full.Name
}

func (w *deparsing) addFunctions(it *item, t *syntax.FunctionTable) {
	for part, f := range t.Functions {
		names := f.Names
		if f.RowType != 0 {
			rowType := w.Names.Type(f.RowType)
			for i, slot := range w.Names.Slots(rowType) {
				names = append(names, make([]string, slot-len(names))...)
				names = append(names, rowType.Fields[i].Name)
			}
		}
		it.addColumns(part, names)
	}
	if t.Ordinality {
		it.addColumns(len(t.Functions), []string{"ordinality"})
	}
}

func (w *deparsing) addJoin(it *item, j *syntax.Join) {
	it.left = w.newItem(j.Left)
	it.right = w.newItem(j.Right)
	others := slices.Concat(it.left.columns, it.right.columns)
	for i, pair := range j.Pairs {
		it.columns = append(it.columns, &column{key: pair.Merged, own: j.Using[i]})
		others = slices.DeleteFunc(others, func(c *column) bool { return c.key == pair.Left || c.key == pair.Right })
	}
	for _, c := range others {
		if j.Alias.Name != "" {
			c = &column{key: c.key, inner: c}
		}
		it.columns = append(it.columns, c)
	}
	if j.UsingAlias != "" {
		j.UsingAlias = w.level.claimName(j.UsingAlias)
	}
}

// nameUsing names the columns that USING matches, in a join and in those inside it.
func (w *deparsing) nameUsing(it *item) {
	j, ok := it.node.(*syntax.Join)
	if !ok {
		return
	}
	// The names that an outer join has given to columns of this one.
	var taken []string
	for _, c := range it.columns {
		taken = append(taken, c.name)
	}
	for i, pair := range j.Pairs {
		merged := it.columns[i]
		left := it.left.find(pair.Left)
		right := it.right.find(pair.Right)
		if left == nil || right == nil {
			panic(malformed())
		}
		if merged.name == "" {
			merged.name = unique(cmp.Or(merged.alias, merged.own), func(name string) bool {
				return slices.Contains(taken, name) || w.level.isUnqualified(name)
			})
			taken = append(taken, merged.name)
		}
		if it.name == "" && merged.key.Item == j.Alias.Number {
			w.level.unqualified = append(w.level.unqualified, merged.name)
		}
		left.name = merged.name
		right.name = merged.name
		j.Using[i] = merged.name
		merged.own = merged.name
	}
	w.nameUsing(it.left)
	w.nameUsing(it.right)
}

// nameColumns names the remaining columns, by none of the reserved names, and writes the aliases.
func (it *item) nameColumns(reserved []string) {
	if j, ok := it.node.(*syntax.Join); ok {
		inside := j.Using
		if it.name == "" {
			inside = slices.Concat(reserved, j.Using)
		}
		it.left.nameColumns(inside)
		it.right.nameColumns(inside)
		if it.name == "" {
			return
		}
	}
	taken := map[string]bool{}
	for _, c := range it.columns {
		taken[c.name] = true
	}
	var names []string
	_, needsAliases := it.node.(*syntax.FunctionTable)
	for _, c := range it.columns {
		if c.inner != nil {
			c.own = c.inner.name
		}
		if c.name == "" {
			c.name = unique(cmp.Or(c.alias, c.own), func(name string) bool { return taken[name] || slices.Contains(reserved, name) })
			taken[c.name] = true
		}
		names = append(names, c.name)
		needsAliases = needsAliases || c.name != c.own
	}
	alias := syntax.AliasOf(it.node)
	alias.Columns = nil
	if needsAliases {
		alias.Name = it.name
		alias.Columns = names
	}
	if t, ok := it.node.(*syntax.FunctionTable); ok && len(t.Functions) == 1 {
		for i := range t.Functions[0].Columns { // which are written in the place of the aliases
			t.Functions[0].Columns[i].Name = names[i]
		}
	}
}

// unique returns a name, with a number if it has been taken.
func unique(name string, taken func(string) bool) string {
	const maxNameBytes = 63
	candidate := name
	for n := 1; taken(candidate); n++ {
		suffix := "_" + strconv.Itoa(n)
		candidate = strings.ToValidUTF8(name[:min(len(name), maxNameBytes-len(suffix))], "") + suffix
	}
	return candidate
}

// any reports whether this level or one around it passes a test.
func (l *level) any(test func(*level) bool) bool {
	return l != nil && (test(l) || l.outer.any(test))
}

func (l *level) claimName(wanted string) string {
	name := unique(wanted, func(name string) bool {
		return l.any(func(l *level) bool { return slices.Contains(l.names, name) })
	})
	l.names = append(l.names, name)
	return name
}

func (l *level) isUnqualified(name string) bool {
	return l.any(func(l *level) bool { return slices.Contains(l.unqualified, name) })
}

func (l *level) hasItems() bool { return l.any(func(l *level) bool { return len(l.items) > 0 }) }

func (l *level) findCommon(name string) *commonTable {
	for ; l != nil; l = l.outer {
		if i := slices.IndexFunc(l.common, func(t commonTable) bool { return t.name == name }); i >= 0 {
			return &l.common[i]
		}
	}
	return nil
}

// isReadBy reports whether a function in FROM reads another item of the same query.
func (l *level) isReadBy(t *syntax.FunctionTable) (reads bool) {
	syntax.Walk(t, func(n syntax.Node) bool {
		if c, ok := n.(*syntax.Column); ok && slices.Contains(l.items, c.Item) {
			reads = true
		}
		return !reads
	})
	return reads
}
