package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strconv"
	"sync/atomic"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"
)

const (
	prefix    = "/registry/items/"
	keyCount  = 100_000
	batchSize = 100
	pageSize  = 500
)

func key(i int) string { return fmt.Sprintf("%s%08d", prefix, i) }

// noise is what values are cut from. It does not compress, and is large enough
// that neighbouring values seldom overlap.
var noise = func() string {
	data := make([]byte, 64<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data) // it never fails
	return string(data)
}()

// valueHeadBytes start each value: its key's number, its size, and where in noise the rest is from.
const valueHeadBytes = 12

// value is new each time, so that no store can compress a key's history.
func value(i, size int) string { return valueFrom(i, size, rand.IntN(len(noise)-size)) }

func valueFrom(i, size, place int) string {
	head := make([]byte, 0, valueHeadBytes)
	for _, field := range []int{i, size, place} {
		head = binary.BigEndian.AppendUint32(head, uint32(field))
	}
	return string(head) + noise[place:][:size-valueHeadBytes]
}

func checkValue(i int, got []byte) error {
	if len(got) < valueHeadBytes || string(got) != valueFrom(i, len(got), int(binary.BigEndian.Uint32(got[8:]))%(len(noise)-len(got))) {
		return fmt.Errorf("%s has the wrong value", key(i))
	}
	return nil
}

// inParallel calls do for 0 to count-1, over all connections.
func (b *bed) inParallel(ctx context.Context, count, workers int, do func(ctx context.Context, c *clientv3.Client, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for worker := range workers {
		group.Go(func() error {
			for i := int(next.Add(1)) - 1; i < count; i = int(next.Add(1)) - 1 {
				if err := do(ctx, b.connection(worker), i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

func (b *bed) load(ctx context.Context, count int) error {
	return b.inParallel(ctx, count/batchSize, 8, func(ctx context.Context, c *clientv3.Client, batch int) error {
		return putBatch(ctx, c, batch*batchSize, 1, count)
	})
}

func putBatch(ctx context.Context, c *clientv3.Client, first, stride, count int) error {
	ops := make([]clientv3.Op, batchSize)
	for j := range ops {
		i := (first + j*stride) % count
		ops[j] = clientv3.OpPut(key(i), value(i, 256))
	}
	resp, err := c.Txn(ctx).Then(ops...).Commit()
	if err == nil && len(resp.Responses) != batchSize {
		err = fmt.Errorf("%d puts got %d responses", batchSize, len(resp.Responses))
	}
	return err
}

func puts(count, size int) func(context.Context, *bed) (step, error) {
	return func(_ context.Context, b *bed) (step, error) {
		revisions := make([]int64, len(b.clients))
		return func(ctx context.Context, c *client) (int, error) {
			i := c.IntN(count)
			written := value(i, size)
			resp, err := c.Put(ctx, key(i), written)
			if err != nil {
				return 0, err
			}
			if resp.Header.Revision <= revisions[c.id] {
				return 0, fmt.Errorf("revision %d follows %d", resp.Header.Revision, revisions[c.id])
			}
			revisions[c.id] = resp.Header.Revision
			if c.IntN(readBackEvery) > 0 {
				return 1, nil
			}
			return 1, readBack(ctx, c, i, resp.Header.Revision, written)
		}, nil
	}
}

const readBackEvery = 1000

func readBack(ctx context.Context, c *client, i int, revision int64, want string) error {
	resp, err := c.Get(ctx, key(i), clientv3.WithRev(revision))
	if err == nil && (len(resp.Kvs) != 1 || string(resp.Kvs[0].Value) != want) {
		err = fmt.Errorf("%s does not read back at revision %d", key(i), revision)
	}
	return err
}

func batches(context.Context, *bed) (step, error) {
	return func(ctx context.Context, c *client) (int, error) {
		return batchSize, putBatch(ctx, c.Client, c.IntN(keyCount), 997, keyCount)
	}, nil
}

func gets(count int) func(context.Context, *bed) (step, error) {
	return func(ctx context.Context, b *bed) (step, error) {
		return func(ctx context.Context, c *client) (int, error) {
			i := c.IntN(count)
			resp, err := c.Get(ctx, key(i))
			if err != nil {
				return 0, err
			}
			if len(resp.Kvs) != 1 {
				return 0, fmt.Errorf("%s is missing", key(i))
			}
			return 1, checkValue(i, resp.Kvs[0].Value)
		}, b.load(ctx, count)
	}
}

// pages reads from a random key to the end of the prefix, as a client that
// continues a list does.
func pages(count int) func(context.Context, *bed) (step, error) {
	return func(ctx context.Context, b *bed) (step, error) {
		return func(ctx context.Context, c *client) (int, error) {
			i := c.IntN(count - pageSize)
			resp, err := c.Get(ctx, key(i), clientv3.WithRange(clientv3.GetPrefixRangeEnd(prefix)), clientv3.WithLimit(pageSize))
			if err != nil {
				return 0, err
			}
			if len(resp.Kvs) != pageSize || resp.Count != int64(count-i) {
				return 0, fmt.Errorf("the page at %s has %d keys of %d", key(i), len(resp.Kvs), resp.Count)
			}
			return 1, checkValue(i+pageSize-1, resp.Kvs[pageSize-1].Value)
		}, b.load(ctx, count)
	}
}

// compareAndSwap gives each client its own objects, so every swap must succeed.
func compareAndSwap(_ context.Context, b *bed) (step, error) {
	const objectsEach = 40
	revisions := make([]int64, len(b.clients)*objectsEach)
	return func(ctx context.Context, c *client) (int, error) {
		i := c.id*objectsEach + c.IntN(objectsEach)
		resp, err := c.Txn(ctx).
			If(clientv3.Compare(clientv3.ModRevision(key(i)), "=", revisions[i])).
			Then(clientv3.OpPut(key(i), value(i, 2048+c.IntN(4096)))).
			Else(clientv3.OpGet(key(i))).
			Commit()
		if err != nil {
			return 0, err
		}
		if !resp.Succeeded {
			return 0, fmt.Errorf("%s is not at revision %d", key(i), revisions[i])
		}
		revisions[i] = resp.Header.Revision
		return 1, nil
	}, nil
}

// mixed is 65% gets, 28% puts, 5% lists of 20 and 2% deletes. Keys follow a
// Zipf law, and so do sizes, from 64 bytes to 16 KB.
func mixed(ctx context.Context, b *bed) (step, error) {
	var keys, sizes []*rand.Zipf
	for _, c := range b.clients {
		keys = append(keys, rand.NewZipf(c.Rand, 1.1, 10, keyCount-1))
		sizes = append(sizes, rand.NewZipf(c.Rand, 1.5, 1, 255))
	}
	return func(ctx context.Context, c *client) (int, error) {
		i := int(keys[c.id].Uint64()) * 7919 % keyCount // the hot keys are scattered
		var options []clientv3.OpOption
		switch n := c.IntN(100); {
		case n < 28:
			return 1, failure(c.Put(ctx, key(i), value(i, 64*(1+int(sizes[c.id].Uint64())))))
		case n < 30:
			return 1, failure(c.Delete(ctx, key(i)))
		case n < 35:
			options = append(options, clientv3.WithRange(key(i+20)))
		}
		resp, err := c.Get(ctx, key(i), options...)
		if err != nil {
			return 0, err
		}
		for _, kv := range resp.Kvs {
			j, err := strconv.Atoi(string(kv.Key[len(prefix):]))
			if err := cmp.Or(err, checkValue(j, kv.Value)); err != nil {
				return 0, err
			}
		}
		return 1, nil
	}, b.load(ctx, keyCount)
}

func overJSON(_ context.Context, b *bed) (step, error) {
	type pair struct {
		Key   []byte `json:"key"`
		Value []byte `json:"value,omitempty"`
	}
	web := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: len(b.clients)}}
	post := func(url string, request pair) (reply struct{ Kvs []pair }, err error) {
		body, err := json.Marshal(request)
		if err != nil {
			return reply, err
		}
		resp, err := web.Post(url, "application/json", bytes.NewReader(body))
		if err != nil {
			return reply, err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return reply, fmt.Errorf("%s: %s", url, resp.Status)
		}
		return reply, json.NewDecoder(resp.Body).Decode(&reply)
	}
	return func(_ context.Context, c *client) (int, error) {
		i := c.IntN(keyCount)
		url := b.Cluster.Members[c.id%len(b.Cluster.Members)].ClientURL
		if _, err := post(url+"/v3/kv/put", pair{[]byte(key(i)), []byte(value(i, 256))}); err != nil {
			return 0, err
		}
		reply, err := post(url+"/v3/kv/range", pair{Key: []byte(key(i))})
		if err != nil {
			return 0, err
		}
		if len(reply.Kvs) != 1 {
			return 0, fmt.Errorf("%s is missing", key(i))
		}
		return 2, checkValue(i, reply.Kvs[0].Value)
	}, nil
}
