package spill

// filter is a Bloom filter in which a key has all its bits in one word.
type filter []uint64

const keysPerFilterWord = 4

func filterBits(hash uint64) uint64 {
	return 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

// filterWord returns the place of a key's word, in a filter of so many.
func filterWord(hash uint64, words int) int { return int(hash >> 32 * uint64(words) >> 32) }

func (f filter) add(hashes []uint64) {
	for _, hash := range hashes {
		f[filterWord(hash, len(f))] |= filterBits(hash)
	}
}

func admits(word, hash uint64) bool { return word&filterBits(hash) == filterBits(hash) }

// summary is a filter in memory for many runs at once, so that a key which is in none of them is found absent
// without a read for each. It grows by adding larger filters. The largest lets more keys through as it fills.
type summary struct {
	filters []filter
	// room is how many more keys the last filter is meant for.
	room int
}

const (
	minSummaryWords = 16 << 10
	maxSummaryWords = 1 << 20
	summaryGrowth   = 4
)

// add takes the hashes of some keys. Unless mayGrow is set, it takes no more memory than its least.
func (s *summary) add(hashes []uint64, mayGrow bool) {
	words := minSummaryWords
	if len(s.filters) > 0 {
		words = summaryGrowth * len(s.filters[len(s.filters)-1])
	}
	if len(s.filters) == 0 || s.room <= 0 && mayGrow && words <= maxSummaryWords {
		s.filters = append(s.filters, make(filter, words))
		s.room = keysPerFilterWord * words
	}
	s.filters[len(s.filters)-1].add(hashes)
	s.room -= len(hashes)
}

func (s *summary) mayHold(hash uint64) bool {
	for _, f := range s.filters {
		if admits(f[filterWord(hash, len(f))], hash) {
			return true
		}
	}
	return false
}

func (s *summary) bytes() (total int) {
	for _, f := range s.filters {
		total += 8 * len(f)
	}
	return total
}
