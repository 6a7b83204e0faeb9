package main

import (
	"context"
	"encoding/binary"
	"fmt"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// watchers spreads count watchers evenly over some keys. A step puts one of
// the keys and waits until all of its watchers have the event, and an operation
// is one event at one watcher.
func watchers(count, keys int) func(context.Context, *bed) (step, error) {
	return func(ctx context.Context, b *bed) (step, error) { return watchKeys(ctx, b, count, keys, 256) }
}

func watchKeys(ctx context.Context, b *bed, count, keys, size int) (step, error) {
	type delivery struct {
		pending atomic.Int64
		done    chan struct{}
	}
	deliveries := make([]delivery, len(b.clients)) // a value starts with its writer's id
	for i := range deliveries {
		deliveries[i].done = make(chan struct{}, 1)
	}
	failures := make(chan error, count)
	follow := func(responses clientv3.WatchChan) error {
		last := int64(0)
		for resp := range responses {
			for _, event := range resp.Events {
				if event.Kv.ModRevision <= last {
					return fmt.Errorf("event %d follows %d", event.Kv.ModRevision, last)
				}
				last = event.Kv.ModRevision
				if d := &deliveries[binary.BigEndian.Uint16(event.Kv.Value)]; d.pending.Add(-1) == 0 {
					d.done <- struct{}{}
				}
			}
		}
		return fmt.Errorf("a watch ended after revision %d", last)
	}
	for i := range count {
		responses := b.connection(i).Watch(ctx, key(i%keys), clientv3.WithCreatedNotify())
		if created := <-responses; !created.Created {
			return nil, fmt.Errorf("create a watcher: %w", created.Err())
		}
		go func() { failures <- follow(responses) }()
	}
	return func(ctx context.Context, c *client) (int, error) {
		d := &deliveries[c.id]
		d.pending.Store(int64(count / keys))
		id := string(binary.BigEndian.AppendUint16(nil, uint16(c.id)))
		if _, err := c.Put(ctx, key(c.IntN(keys)), id+value(c.IntN(keyCount), size-len(id))); err != nil {
			return 0, err
		}
		select {
		case <-d.done:
			return count / keys, nil
		case err := <-failures:
			return 0, err
		case <-ctx.Done():
			return 0, ctx.Err()
		}
	}, nil
}

// stalledWatcher uses a bare stream, since the official client would go on
// reading into a buffer of its own.
func stalledWatcher(ctx context.Context, b *bed) (step, error) {
	stream, err := pb.NewWatchClient(b.connection(0).ActiveConnection()).Watch(ctx)
	if err != nil {
		return nil, err
	}
	create := &pb.WatchCreateRequest{Key: []byte(key(0)), PrevKv: true}
	if err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}); err != nil {
		return nil, err
	}
	if _, err := stream.Recv(); err != nil {
		return nil, err
	}
	return watchKeys(ctx, b, 10, 1, 4096)
}
