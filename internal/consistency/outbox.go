package consistency

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"

	"github.com/quoratedb/quorate/internal/mvcc"
)

// Each transfer also writes a key. An etcd watcher follows the keys, and a consumer the change feed
// of the receipts, each moving between members. Both must end with the table's rows, and have seen
// each at the same revision.

// follower is what one of them has seen: the revision of each transfer, or 0 if it came in a copy.
type follower struct {
	seen    map[string]int64
	through atomic.Int64
}

func (t *Tables) outbox() mvcc.Span { return mvcc.Prefix(fmt.Appendf(nil, "/outbox/%d/", t.Seed)) }

func (t *Tables) watchOutbox(ctx context.Context, random *rand.Rand) {
	f := &t.watcher
	span := t.outbox()
	note := func(kv *mvccpb.KeyValue) { f.seen[string(kv.Key[len(span.Start):])] = kv.ModRevision }
	for lost := true; Sleep(ctx, retryPause) == nil; {
		turn, cancel := context.WithTimeout(ctx, watchTurn)
		if lost {
			list := &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: span.Start, RangeEnd: span.End}}
			if answer, err := t.Pick(random).Call(turn, &pb.TxnRequest{Success: []*pb.RequestOp{{Request: list}}}); err == nil {
				for _, kv := range answer.(*pb.TxnResponse).Responses[0].GetResponseRange().Kvs {
					note(kv)
				}
				f.through.Store(answer.(*pb.TxnResponse).Header.Revision)
				lost = false
			}
		} else {
			request := &pb.WatchCreateRequest{Key: span.Start, RangeEnd: span.End, StartRevision: f.through.Load() + 1}
			lost = errors.Is(t.Pick(random).Watch(turn, request, func(response *pb.WatchResponse) error {
				if response.Canceled {
					return errCompacted
				}
				for _, e := range response.Events {
					note(e.Kv)
				}
				if !response.Created {
					f.through.Store(response.Header.Revision)
				}
				return nil
			}), errCompacted)
		}
		cancel()
	}
}

// consume keeps a copy of the receipts. Whatever fails, it goes on from the last revision that it has.
func (s *session) consume(ctx context.Context) {
	defer s.close()
	for lost := true; Sleep(ctx, s.Pause) == nil; {
		s.transact(ctx, 0, func(ctx context.Context) (err error) {
			if lost {
				err = s.copyReceipts(ctx)
				lost = err != nil
				return err
			}
			if err = s.readFeed(ctx); err != nil && strings.Contains(err.Error(), "SQLSTATE 72000") {
				lost, err = true, nil
			}
			return err
		})
	}
}

func (s *session) copyReceipts(ctx context.Context) error {
	rows, err := s.query(ctx, "SELECT quorate.revision(), id FROM (SELECT) always LEFT JOIN $transfers ON true")
	for _, row := range rows {
		if _, known := s.consumer.seen[row[1]]; row[1] != "" && !known {
			s.consumer.seen[row[1]] = 0
		}
		s.consumer.through.Store(number(row[0]))
	}
	return err
}

func (s *session) readFeed(ctx context.Context) error {
	f := &s.consumer
	rows, err := s.query(ctx, `SELECT greatest(quorate.revision(), revision), revision, operation, new_row->>'id'
		FROM (SELECT) always LEFT JOIN quorate.changes('$transfers', %d, '%d ms') ON true`, f.through.Load(), s.Pause.Milliseconds())
	var before map[string]int64
	var rewrittenAt string
	for _, row := range rows {
		revision, id := row[1], row[3]
		switch _, known := f.seen[id]; {
		case row[2] == "":
		case row[2] == "REWRITE":
			before = f.seen
			rewrittenAt = revision
			f.seen = map[string]int64{}
		case row[2] != "INSERT" || known:
			s.violate(fmt.Errorf("the feed of receipts, which are only ever added, gave %v", row))
		case revision == rewrittenAt:
			f.seen[id] = before[id]
		default:
			f.seen[id] = number(revision)
		}
		f.through.Store(number(row[0]))
	}
	return err
}

func number(text string) int64 {
	n, _ := strconv.ParseInt(text, 10, 64) // It comes from a bigint column.
	return n
}

// checkFollowers lets both catch up with a revision, and holds them against the receipts there.
func (t *Tables) checkFollowers(ctx context.Context, revision int64, receipts [][]string) (err error) {
	for err == nil && min(t.watcher.through.Load(), t.consumer.through.Load()) < revision {
		err = Sleep(ctx, retryPause)
	}
	t.stopFollowing()
	t.following.Wait()
	if err != nil {
		return fmt.Errorf("the watcher has reached revision %d and the consumer %d, of %d", t.watcher.through.Load(), t.consumer.through.Load(), revision)
	}
	var want []string
	for _, row := range receipts {
		want = append(want, row[0])
	}
	slices.Sort(want)
	for id, at := range t.consumer.seen {
		if at != 0 && at <= revision && t.watcher.seen[id] != at {
			return fmt.Errorf("transfer %s has its row at revision %d, and its key at %d", id, at, t.watcher.seen[id])
		}
	}
	for name, f := range map[string]*follower{"watcher": &t.watcher, "consumer": &t.consumer} {
		// A commit whose client gave up on it may have come later still.
		maps.DeleteFunc(f.seen, func(_ string, at int64) bool { return at > revision })
		if got := slices.Sorted(maps.Keys(f.seen)); !slices.Equal(got, want) {
			return fmt.Errorf("the %s has the transfers %v, and the table %v", name, got, want)
		}
	}
	return nil
}
