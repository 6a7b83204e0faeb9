package catalog

import (
	"bytes"
	"slices"
	"sort"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// partitionMap tells which partition of one table takes which keys. It both routes a row and prunes
// for a condition, so the two cannot disagree. Partitions are named by their place in the table's list.
//
// Keys are encoded as an index's are, so that they compare as bytes:
//
//	range   one entry for each partition: from its lower bound up to its upper bound
//	list    one entry for each value
//	hash    one entry for each partition: its modulus and its remainder
type partitionMap struct {
	strategy syntax.PartitionStrategy
	// Invariant: the entries are sorted, and no two overlap.
	entries []mapEntry
	// fallback is the default partition, or -1.
	fallback int
	moduli   []uint64 // the distinct ones
}

type mapEntry struct {
	Bound
	partition int
}

// Restriction is what conditions say about one column. The zero Restriction allows all values and NULL.
type Restriction struct {
	// If Listed is set, the value is one of Values, which may include NULL.
	Listed bool
	Values []types.Value
	Interval
	NotNull  bool
	Excluded []types.Value
}

// List adds that the value is one of some values. Of two such lists it keeps the shorter, which
// allows no fewer values than both together do.
func (r *Restriction) List(values []types.Value) {
	if !r.Listed || len(values) < len(r.Values) {
		r.Listed = true
		r.Values = values
	}
}

// allows is false for a listed value that the rest of the restriction rules out.
func (r *Restriction) allows(v types.Value) bool {
	return r.Contains(v) && (!r.NotNull || !v.IsNull())
}

// maxCombinations bounds the lookups for lists of values on several keys. Past it, the later keys
// count as unrestricted.
const maxCombinations = 1 << 12

// Encoded keys of values lie between these, and that of NULL is the last.
var (
	leastKey = []byte{types.KeyNullFirst + 1}
	nullKey  = []byte{types.KeyNullLast}
)

// newPartitionMap takes partitions in the order of their bounds.
func newPartitionMap(strategy syntax.PartitionStrategy, partitions []*Table) *partitionMap {
	m := &partitionMap{strategy: strategy, fallback: -1}
	for i, t := range partitions {
		p := t.Partition
		if p.Default {
			m.fallback = i
		}
		if p.Modulus > 0 && !slices.Contains(m.moduli, p.Modulus) {
			m.moduli = append(m.moduli, p.Modulus)
		}
		for _, bound := range p.mapKeys() {
			m.entries = append(m.entries, mapEntry{bound, i})
		}
	}
	slices.SortFunc(m.entries, func(a, b mapEntry) int { return bytes.Compare(a.From, b.From) })
	for i := 1; i < len(m.entries); i++ {
		before, e := &m.entries[i-1], &m.entries[i]
		// Format 1 let one list name a value twice.
		repeated := bytes.Equal(before.From, e.From) && before.partition != e.partition
		if repeated || bytes.Compare(before.To, e.From) > 0 {
			assert.Failf("partitions %q and %q overlap", partitions[before.partition].Name, partitions[e.partition].Name)
		}
	}
	return m
}

// inSequence computes [HierarchyNode.InSequence] for each partition.
func (m *partitionMap) inSequence(count int) []bool {
	result := make([]bool, count)
	seen := make([]bool, count)
	if m.strategy == syntax.ByHash {
		return result
	}
	// A partition that comes back after another's values is out of sequence. The others are in order.
	for i, e := range m.entries {
		continues := i > 0 && m.entries[i-1].partition == e.partition
		takesNull := e.To == nil && bytes.Equal(e.From, nullKey)
		result[e.partition] = !takesNull && (!seen[e.partition] || continues && result[e.partition])
		seen[e.partition] = true
	}
	return result
}

// find returns the partition for the values in some slots of a row, or -1.
func (m *partitionMap) find(row []types.Value, slots []int) int {
	var room [4]types.Value
	values := room[:0]
	for _, slot := range slots {
		values = append(values, row[slot])
	}
	return m.findValues(values)
}

func (m *partitionMap) findValues(values []types.Value) int {
	var room [48]byte
	if m.strategy == syntax.ByHash {
		hash := types.PartitionHash(values)
		for _, modulus := range m.moduli {
			if partition := m.findKey(appendHashKey(room[:0], modulus, hash%modulus)); partition >= 0 {
				return partition
			}
		}
		return -1
	}
	if m.strategy == syntax.ByRange && slices.ContainsFunc(values, types.Value.IsNull) {
		return m.fallback
	}
	return m.findKey(appendPartitionKey(room[:0], values))
}

func appendPartitionKey(dst []byte, values []types.Value) []byte {
	for _, v := range values {
		dst = types.AppendKey(dst, v, types.Order{})
	}
	return dst
}

func (m *partitionMap) findKey(key []byte) int {
	if i := m.firstReaching(key); i < len(m.entries) && bytes.Compare(m.entries[i].From, key) <= 0 {
		return m.entries[i].partition
	}
	return m.fallback
}

// firstReaching returns the place of the first entry that holds key or a greater one.
func (m *partitionMap) firstReaching(key []byte) int {
	return sort.Search(len(m.entries), func(i int) bool {
		e := &m.entries[i]
		if e.To == nil {
			return bytes.Compare(e.From, key) >= 0
		}
		return bytes.Compare(e.To, key) > 0
	})
}

// selectPartitions returns, in order, the partitions that may hold rows which meet the restrictions
// on the given slots. It uses the memory of room, which must be empty.
func (m *partitionMap) selectPartitions(room []int, restrictions []Restriction, slots []int) []int {
	var prefix [4]types.Value
	found := m.selectFrom(room, prefix[:0], 1, restrictions, slots)
	slices.Sort(found)
	found = slices.Compact(found)
	if len(found) > 0 && found[0] < 0 {
		return found[1:] // the rows that no partition takes do not exist
	}
	return found
}

// selectFrom appends the partitions for the rows whose leading keys have the values in prefix, which
// is one of so many combinations. It tries each listed value of the next key in turn.
func (m *partitionMap) selectFrom(found []int, prefix []types.Value, combinations int, restrictions []Restriction, slots []int) []int {
	if len(prefix) == len(slots) {
		return append(found, m.findValues(prefix))
	}
	r := &restrictions[slots[len(prefix)]]
	if r.Listed && (combinations == 1 || combinations*len(r.Values) <= maxCombinations) {
		for _, v := range r.Values {
			if r.allows(v) {
				found = m.selectFrom(found, append(prefix, v), combinations*len(r.Values), restrictions, slots)
			}
		}
		return found
	}
	switch m.strategy {
	case syntax.ByRange:
		return m.selectRanges(found, prefix, restrictions, slots)
	case syntax.ByList:
		return m.selectListed(found, r)
	}
	for _, e := range m.entries {
		found = append(found, e.partition)
	}
	return found
}

// keyRange returns the keys that start with prefix and go on with a value in an interval. The key of
// NULL is above all that can follow a value, so appending it steps past that value.
func keyRange(prefix []byte, interval Interval) (start, end []byte) {
	start = slices.Concat(prefix, leastKey)
	end = slices.Concat(prefix, nullKey)
	if low := interval.Low; low.Set {
		start = types.AppendKey(start[:len(prefix)], low.Value, types.Order{})
		if !low.Inclusive {
			start = append(start, nullKey...)
		}
	}
	if high := interval.High; high.Set {
		end = types.AppendKey(end[:len(prefix)], high.Value, types.Order{})
		if high.Inclusive {
			end = append(end, nullKey...)
		}
	}
	return start, end
}

func (m *partitionMap) selectListed(found []int, r *Restriction) []int {
	start, end := keyRange(nil, r.Interval)
	if bytes.Compare(start, end) >= 0 {
		return found
	}
	excluded := make(map[string]bool, len(r.Excluded))
	for _, v := range r.Excluded {
		excluded[string(types.AppendKey(nil, v, types.Order{}))] = true
	}
	for _, e := range m.entries[m.firstReaching(start):m.firstReaching(end)] {
		if !excluded[string(e.From)] {
			found = append(found, e.partition)
		}
	}
	if r.allows(types.Null) {
		found = append(found, m.findKey(nullKey))
	}
	return append(found, m.fallback)
}

func (m *partitionMap) selectRanges(found []int, prefix []types.Value, restrictions []Restriction, slots []int) []int {
	// A row with a NULL in any key is in the default partition, and in no range.
	onlyNull := slices.ContainsFunc(prefix, types.Value.IsNull)
	mayBeNull := false
	for _, slot := range slots[len(prefix):] {
		r := &restrictions[slot]
		listsNull := slices.ContainsFunc(r.Values, types.Value.IsNull)
		onlyNull = onlyNull || listsNull && len(r.Values) == 1
		mayBeNull = mayBeNull || r.allows(types.Null) && (listsNull || !r.Listed)
	}
	if onlyNull {
		return append(found, m.fallback)
	}
	interval := restrictions[slots[len(prefix)]].Interval
	start, end := keyRange(appendPartitionKey(nil, prefix), interval)
	if interval.Low.Inclusive && len(prefix)+1 < len(slots) {
		start = append(start, leastKey...) // which is above a bound that goes on with MINVALUE
	}
	if bytes.Compare(start, end) >= 0 {
		return found
	}

	// The ranges hold all keys from start up to covered. Any gap belongs to the default partition.
	covered := start
	for _, e := range m.entries[m.firstReaching(start):] {
		if bytes.Compare(e.From, end) >= 0 {
			break
		}
		found = append(found, e.partition)
		if bytes.Compare(e.From, covered) <= 0 {
			covered = e.To
		}
	}
	if mayBeNull || bytes.Compare(covered, end) < 0 {
		found = append(found, m.fallback)
	}
	return found
}
