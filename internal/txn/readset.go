package txn

import (
	"bytes"
	"slices"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

// A commit's conditions are bounded. Past maxReadSpans, neighbouring spans are joined, with the keys between
// them, and a span with a longer key than maxReadKeyBytes is widened. Both can only add conflicts.
const (
	maxReadSpans    = 8 << 10
	maxReadKeyBytes = 1 << 10
)

// readSet is what a serializable transaction has read.
type readSet struct {
	spans []mvcc.Span
	bytes int
}

func spanBytes(span mvcc.Span) int { return len(span.Start) + len(span.End) + itemOverheadBytes }

func (s *readSet) add(span mvcc.Span) {
	if span.Empty() {
		return
	}
	if len(span.End) > maxReadKeyBytes {
		span.End = mvcc.Prefix(span.End[:maxReadKeyBytes]).End
	}
	span = mvcc.Span{Start: bytes.Clone(span.Start[:min(len(span.Start), maxReadKeyBytes)]), End: bytes.Clone(span.End)}
	s.spans = append(s.spans, span)
	s.bytes += spanBytes(span)
	if len(s.spans) >= 2*maxReadSpans {
		s.shorten()
	}
}

func (s *readSet) shorten() {
	s.spans = mvcc.Disjoint(s.spans)
	if len(s.spans) > maxReadSpans {
		joined := s.spans[:0]
		for pair := range slices.Chunk(s.spans, 2) {
			joined = append(joined, mvcc.Span{Start: pair[0].Start, End: pair[len(pair)-1].End})
		}
		s.spans = joined
	}
	s.bytes = 0
	for _, span := range s.spans {
		s.bytes += spanBytes(span)
	}
}

// packReads makes what the transaction has read a condition of its commit. It checks that here against all
// that this member has applied, and so leaves the appliers only the few revisions that follow.
func (t *Txn) packReads(c *command.Commit) (err error) {
	if len(t.reads.spans) > 0 {
		c.Unchanged = mvcc.Disjoint(t.reads.spans)
		if c.Since, err = t.unchangedThrough(mvcc.Tables, c.Unchanged, t.view.Revision()); err != nil {
			return err
		}
	}
	if k := c.Keys; k != nil && len(k.Unchanged) > 0 {
		k.Since, err = t.unchangedThrough(mvcc.Keys, k.Unchanged, k.Since)
	}
	return err
}

// unchangedThrough returns this member's newest revision, or ErrConflict if some spans have changed since an older one.
func (t *Txn) unchangedThrough(space mvcc.Space, spans []mvcc.Span, since mvcc.Revision) (mvcc.Revision, error) {
	view, err := t.Refreshed().View()
	if err != nil {
		return 0, err
	}
	return view.Revision(), state.CheckUnchanged(view, space, spans, since)
}
