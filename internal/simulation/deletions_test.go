package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/consistency"
)

// fillAndDelete keeps a range so full that deleting it leaves a sweep. A member that has to return the deleted
// keys deletes them one by one instead, and its state must still be the same as the others'.
func (w *world) fillAndDelete(ctx context.Context, random *rand.Rand) {
	key := func(n int) []byte { return fmt.Appendf(nil, "bulk/%03d", n) }
	for consistency.Sleep(ctx, 700*time.Millisecond) == nil {
		m := w.pick(random)
		lease := int64(0)
		if granted, err := m.Call(ctx, &pb.LeaseGrantRequest{TTL: 3}); err == nil && random.IntN(3) == 0 {
			lease = granted.(*pb.LeaseGrantResponse).ID
		}
		fill := &pb.TxnRequest{}
		for n := random.IntN(3); n < 600; n += 1 + random.IntN(3) {
			put := &pb.PutRequest{Key: key(n), Value: make([]byte, []int{1, 1, 1, 200}[random.IntN(4)]), Lease: lease}
			fill.Success = append(fill.Success, &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: put}})
		}
		fill.Success[0].GetRequestPut().Value = make([]byte, 9<<10)
		_, _ = m.Call(ctx, fill) // What matters is that all members do the same.
		deletion := &pb.DeleteRangeRequest{Key: key(random.IntN(2) * 50), RangeEnd: key(500 + random.IntN(200)), PrevKv: random.IntN(2) == 0}
		if _, err := w.pick(random).Call(ctx, deletion); err == nil {
			w.counters.add("large deletions", 1)
		}
	}
}
