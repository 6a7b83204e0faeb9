package spill

import (
	"bytes"
	"cmp"
	"slices"
)

const (
	// minRadixRecords is the number of records from which a radix sort beats comparisons.
	minRadixRecords = 48
	// maxRadixWords bounds the recursion, which long keys with few differences would make deep.
	maxRadixWords = 6
)

// sortItem is a record with the eight bytes of its key that it is being sorted by.
type sortItem struct {
	word   uint64
	record address
}

// sorted returns a group's records from a place on, in order of key and then of writing.
func (b *buffer) sorted(g *group, from int) []address {
	if g.rising || len(g.records)-from == 1 {
		return g.records[from:]
	}
	records := slices.Clone(g.records[from:])
	var scratch []sortItem
	if len(records) >= minRadixRecords {
		scratch = make([]sortItem, 2*len(records))
	}
	half := len(scratch) / 2
	b.sort(records, scratch[:half], scratch[half:], 0, maxRadixWords)
	return records
}

func (b *buffer) compare(x, y address) int {
	if order := bytes.Compare(b.key(x), b.key(y)); order != 0 {
		return order
	}
	return cmp.Compare(x, y)
}

// sort orders records whose keys agree up to an offset. It sorts them by the first word in which they differ,
// and then each set of ties by the rest. items and spare are scratch, of the same length as records.
func (b *buffer) sort(records []address, items, spare []sortItem, offset, wordsLeft int) {
	if slices.IsSortedFunc(records, b.compare) {
		return
	}
	if len(records) < minRadixRecords || wordsLeft == 0 {
		slices.SortFunc(records, b.compare)
		return
	}
	offset += b.sharedBytes(records, offset)
	for i, a := range records {
		items[i] = sortItem{wordAt(b.key(a), offset), a}
	}
	items, spare = sortByWord(items, spare)
	for i, item := range items {
		records[i] = item.record
	}
	for start, end := 0, 0; start < len(items); start = end {
		for end < len(items) && items[end].word == items[start].word {
			end++
		}
		if end-start > 1 {
			b.sort(records[start:end], items[start:end], spare[start:end], offset+8, wordsLeft-1)
		}
	}
}

// sharedBytes counts the bytes from an offset on that the keys of all the records have in common.
func (b *buffer) sharedBytes(records []address, offset int) int {
	rest := func(a address) []byte {
		key := b.key(a)
		return key[min(offset, len(key)):]
	}
	shared := rest(records[0])
	for _, a := range records {
		for key := rest(a); !bytes.HasPrefix(key, shared); {
			shared = shared[:len(shared)-1]
		}
	}
	return len(shared)
}

// sortByWord is a stable radix sort, which skips the bytes that all words share. It returns its two
// arguments, first the one that has the result.
func sortByWord(items, spare []sortItem) (sorted, other []sortItem) {
	var differences uint64
	for _, item := range items {
		differences |= item.word ^ items[0].word
	}
	for shift := uint(0); shift < 64; shift += 8 {
		if byte(differences>>shift) == 0 {
			continue
		}
		var places [256]uint32
		for _, item := range items {
			places[byte(item.word>>shift)]++
		}
		total := uint32(0)
		for digit, count := range places {
			places[digit] = total
			total += count
		}
		for _, item := range items {
			digit := byte(item.word >> shift)
			spare[places[digit]] = item
			places[digit]++
		}
		items, spare = spare, items
	}
	return items, spare
}
