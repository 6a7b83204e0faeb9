package main

import (
	"context"
	"fmt"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

// grant makes leases with the ids 1 to count.
func (b *bed) grant(ctx context.Context, count int, ttl time.Duration) error {
	return b.inParallel(ctx, count, 256, func(ctx context.Context, c *clientv3.Client, i int) error {
		return failure(clientv3.RetryLeaseClient(c).LeaseGrant(ctx, &pb.LeaseGrantRequest{ID: int64(i + 1), TTL: int64(ttl.Seconds())}))
	})
}

func receiveRenewal(stream pb.Lease_LeaseKeepAliveClient, id int64) error {
	resp, err := stream.Recv()
	if err == nil && (resp.ID != id || resp.TTL <= 0) {
		err = fmt.Errorf("renewing lease %d gave %v", id, resp)
	}
	return err
}

// keepAlives gives each client a stream of its own, as the official client has.
func keepAlives(count int) func(context.Context, *bed) (step, error) {
	return func(ctx context.Context, b *bed) (step, error) {
		var streams []pb.Lease_LeaseKeepAliveClient
		for _, c := range b.clients {
			stream, err := clientv3.RetryLeaseClient(c.Client).LeaseKeepAlive(ctx)
			if err != nil {
				return nil, err
			}
			streams = append(streams, stream)
		}
		return func(_ context.Context, c *client) (int, error) {
			id := 1 + c.Int64N(int64(count))
			if err := streams[c.id].Send(&pb.LeaseKeepAliveRequest{ID: id}); err != nil {
				return 0, err
			}
			return 1, receiveRenewal(streams[c.id], id)
		}, b.grant(ctx, count, time.Hour)
	}
}

// expiry gives each lease a key and renews them all at once. Its step runs
// from when the first is due until the last key is gone.
func expiry(count int) func(context.Context, *bed) (step, error) {
	const ttl = 90 * time.Second // long enough to outlast the loading
	return func(ctx context.Context, b *bed) (step, error) {
		if err := b.grant(ctx, count, ttl); err != nil {
			return nil, err
		}
		err := b.inParallel(ctx, count, 256, func(ctx context.Context, c *clientv3.Client, i int) error {
			return failure(c.Put(ctx, key(i), "", clientv3.WithLease(clientv3.LeaseID(i+1))))
		})
		if err != nil {
			return nil, err
		}
		due := time.After(ttl)
		const streams = 100
		err = b.inParallel(ctx, streams, streams, func(ctx context.Context, c *clientv3.Client, i int) error {
			return renewRun(ctx, c, int64(i*count/streams+1), int64((i+1)*count/streams))
		})
		if err != nil {
			return nil, err
		}
		deletions := b.connection(0).Watch(ctx, prefix, clientv3.WithPrefix(), clientv3.WithFilterPut())
		<-due
		return func(context.Context, *client) (int, error) {
			gone := 0
			for resp := range deletions {
				if gone += len(resp.Events); gone == count {
					return count, nil
				}
			}
			return 0, fmt.Errorf("only %d of %d leases expired", gone, count)
		}, nil
	}
}

func renewRun(ctx context.Context, c *clientv3.Client, first, last int64) error {
	group, ctx := errgroup.WithContext(ctx)
	stream, err := clientv3.RetryLeaseClient(c).LeaseKeepAlive(ctx)
	if err != nil {
		return err
	}
	for _, each := range []func(id int64) error{
		func(id int64) error { return stream.Send(&pb.LeaseKeepAliveRequest{ID: id}) },
		func(id int64) error { return receiveRenewal(stream, id) },
	} {
		group.Go(func() error {
			for id := first; id <= last; id++ {
				if err := each(id); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}
