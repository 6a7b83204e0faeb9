package consistency

import (
	"context"
	"math/rand/v2"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"
)

const shortTTL = 2 * time.Second

// holdShortLeases renews one short lease after another, sometimes too late. A lease must last its
// TTL from the moment that its last successful renewal was asked for, and once gone must stay gone.
func (k *Keys) holdShortLeases(ctx context.Context, random *rand.Rand) {
	call := func(request proto.Message) (proto.Message, error) {
		ctx, cancel := context.WithTimeout(ctx, requestTimeout)
		defer cancel()
		return k.Pick(random).Call(ctx, request)
	}
	for n := leaseCount; Sleep(ctx, retryPause) == nil; n++ {
		id := k.leaseID(n)
		safeUntil := time.Now().Add(shortTTL)
		if _, err := call(&pb.LeaseGrantRequest{ID: id, TTL: int64(shortTTL / time.Second)}); err != nil {
			continue
		}
		for seenGone := 0; seenGone < 3; {
			pause := time.Duration(random.Int64N(int64(3 * shortTTL / 2)))
			if seenGone > 0 {
				pause = k.Pause
			}
			if Sleep(ctx, pause) != nil {
				return
			}
			asked := time.Now()
			response, err := call(&pb.LeaseKeepAliveRequest{ID: id})
			if err != nil {
				continue
			}
			switch alive := response.(*pb.LeaseKeepAliveResponse).TTL > 0; {
			case alive && seenGone > 0:
				k.violate("lease %x was renewed after it was gone", id)
			case alive:
				safeUntil = asked.Add(shortTTL)
			case time.Now().Before(safeUntil):
				k.violate("lease %x expired %v early", id, time.Until(safeUntil))
				fallthrough
			default:
				seenGone++
			}
		}
	}
}
