package maintenance

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// spanMeasureInterval is for how long a span's size is relied on.
	spanMeasureInterval = time.Second
	maxRewriteWait      = 2 * time.Second
)

// SizeLimiter holds spans of tables to limits on what their current rows take on disk. History does not
// count, and so neither do dropped tables.
//
// Each member goes by its own files, and by what it has admitted since it measured them. So a span can
// pass its limit by what the others admit within spanMeasureInterval.
type SizeLimiter struct {
	node    *node.Node
	storage *group.Storage
	guard   *SpaceGuard

	mu sync.Mutex
	// spans is by the first key.
	spans map[string]*limitedSpan
}

type limitedSpan struct {
	mvcc.Span
	// turn guards the rest, and rewriting is held while the span is compacted.
	turn, rewriting chan struct{}

	measuredAt time.Time
	// storedBytes is its size in the files. It may since have gained up to uncertainBytes: the store's
	// unflushed writes, and those that were admitted.
	storedBytes, uncertainBytes int64
}

// NewSizeLimiter returns a limiter that knows no span yet.
func NewSizeLimiter(n *node.Node, storage *group.Storage, guard *SpaceGuard) *SizeLimiter {
	return &SizeLimiter{node: n, storage: storage, guard: guard, spans: map[string]*limitedSpan{}}
}

func (l *SizeLimiter) find(span mvcc.Span) *limitedSpan {
	l.mu.Lock()
	defer l.mu.Unlock()
	s := l.spans[string(span.Start)]
	if s == nil {
		s = &limitedSpan{Span: span, turn: make(chan struct{}, 1), rewriting: make(chan struct{}, 1)}
		l.spans[string(span.Start)] = s
	}
	return s
}

// Admit reports whether a span has room for so many more bytes, and the size that it has.
func (l *SizeLimiter) Admit(ctx context.Context, span mvcc.Span, limit, adds int64) (size int64, admitted bool, err error) {
	s := l.find(span)
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return 0, false, context.Cause(ctx)
	}
	room := limit - adds
	if time.Since(s.measuredAt) > spanMeasureInterval || s.storedBytes+s.uncertainBytes > room {
		if err := l.measureAgainst(ctx, s, room); err != nil || s.storedBytes > room {
			return s.storedBytes, false, err
		}
	}
	s.uncertainBytes += adds
	return s.storedBytes, true, nil
}

// measureAgainst takes as much trouble as is needed to tell whether a span is within a size.
func (l *SizeLimiter) measureAgainst(ctx context.Context, s *limitedSpan, size int64) error {
	if err := l.measure(s, size); err != nil || size < 0 || l.guard.Reading().Level == Exhausted {
		return err
	}
	// Only a flush shows how much of the recent writes is this span's, and how well that compresses.
	if s.storedBytes <= size && s.storedBytes+s.uncertainBytes > size {
		if err := l.storage.Flush(l.node); err != nil {
			return err
		}
		if err := l.measure(s, size); err != nil {
			return err
		}
	}
	if s.storedBytes <= size {
		return nil
	}
	l.rewrite(ctx, s)
	return l.measure(s, size)
}

func (l *SizeLimiter) measure(s *limitedSpan, size int64) error {
	view, err := l.storage.Store.View()
	if err != nil {
		return err
	}
	defer view.Release()
	dropped, err := state.DroppedWithin(&view.Reader, s.Span)
	if err != nil {
		return err
	}
	all, err := view.RowBytes(s.Span)
	if err != nil {
		return err
	}
	gone, err := view.RowBytes(dropped...)
	if err != nil {
		return err
	}
	if all-gone > size {
		// The transaction that asks has a view itself, so no rewrite can drop what was deleted just before it.
		pinned, err := view.PinnedRowBytes(s.Span, dropped)
		if err != nil {
			return err
		}
		gone += pinned
	}
	s.measuredAt = time.Now()
	s.storedBytes = max(all-gone, 0)
	s.uncertainBytes = view.UnflushedBytes()
	return nil
}

// rewrite has the rows that were deleted or replaced stop counting now, and not in Pebble's own time.
// It waits only briefly for that, and does nothing soon after the last time.
func (l *SizeLimiter) rewrite(ctx context.Context, s *limitedSpan) {
	select {
	case s.rewriting <- struct{}{}:
	default:
		return
	}
	ctx, done := context.WithTimeout(ctx, maxRewriteWait)
	defer done()
	l.node.Go(func() {
		defer func() { <-s.rewriting }()
		life, start := l.node.Context(), time.Now()
		err := l.storage.Store.RewriteRows(life, s.Span)
		if err != nil && life.Err() == nil && !errors.Is(err, mvcc.ErrNoRoomToCompact) {
			l.node.Fail(err)
		}
		done()
		node.Sleep(life, max(spanMeasureInterval, (collectionShare-1)*time.Since(start)))
	})
	<-ctx.Done()
}
