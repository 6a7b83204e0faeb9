package mvcc

// A point read from the record cache takes a sixth of the time of one from a cached block, and rows take
// little more memory as records than as blocks. So when point reads miss the block cache, it is the record
// cache that grows. Row by row that would take millions of reads, so a read that misses brings the rows
// after it along, as a block would. The caches say how much may be read ahead: see caches.noteRead.

const (
	// readAheadBytes is how much one read brings along.
	readAheadBytes = 32 << 10
	// A read stops ahead once so many rows in a row were cached already.
	maxCachedInARow = 8
)

// readAhead caches the rows that follow one of Tables, which a read has just missed, if there is credit for that.
func (r *Reader) readAhead(key, stored []byte) {
	if r.cache.aheadCredit.Load() <= 0 || r.writing() || !isWorthReadingAhead(key, stored) {
		return
	}
	table := Prefix(key[:min(len(key), tablePrefixBytes)])
	it := r.scanLatest(Tables, Span{key, table.End}, Latest, false)
	defer it.Close() // An error is left for a read that needs the damaged rows.
	admittedBytes, cachedInARow := 0, 0
	for admittedBytes < readAheadBytes && cachedInARow < maxCachedInARow && it.Next() && isWorthReadingAhead(it.key, it.value) {
		cachedInARow++
		if bytes := r.cache.admitAhead(it.key, it.value, r.batchNumber); bytes > 0 {
			admittedBytes += bytes
			cachedInARow = 0
		}
	}
	r.cache.aheadCredit.Add(int64(-admittedBytes))
	r.cache.aheadBytes.Add(int64(admittedBytes))
}

// isWorthReadingAhead leaves out absent rows, and large ones, beside whose size a search costs little.
func isWorthReadingAhead(key, stored []byte) bool {
	return stored != nil && len(key)+len(stored) < minSharedBytes
}
