// Package consistency loads a cluster, records all that its clients see, and checks that against
// what Quorate promises. It is for tests, and knows the cluster only through [Member], so that the
// simulation and the tests on real processes share it.
//
// Every write leaves a value that no other does. One watcher, the recorder, follows the whole
// history. That tells which of the writes that got no answer took effect, and is in turn checked
// against every answer that a client did get.
package consistency

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"
)

// Member is a way to one member of a cluster.
type Member interface {
	// Call runs a Txn, LeaseGrant, LeaseRevoke, LeaseKeepAlive or Compaction request.
	Call(ctx context.Context, request proto.Message) (proto.Message, error)
	// Watch passes on one watcher's responses, and asks for progress now and then, until an error.
	Watch(ctx context.Context, request *pb.WatchCreateRequest, receive func(*pb.WatchResponse) error) error
}

// ErrNotSent is the error of a call that certainly reached no member.
var ErrNotSent = errors.New("the request was not sent")

const (
	keyCount = 6
	// leaseCount bounds the leases of one run. They never expire within it.
	leaseCount = 64
	longTTL    = 100_000
	// maxUnknownLeaseChanges bounds the grants and revocations that got no answer. No watch tells
	// whether or when they took effect, so each one doubles the orders that the checker may have to try.
	maxUnknownLeaseChanges = 10

	clients  = 4
	watchers = 2

	requestTimeout = 4 * time.Second
	retryPause     = 50 * time.Millisecond
)

// Keys is one run of clients on keys, leases and watches.
type Keys struct {
	// Seed fixes what each client asks. Runs on one cluster need different seeds.
	Seed uint64
	// Pick returns one of the members, which need not be up.
	Pick func(*rand.Rand) Member
	// Pause is the longest that a client waits between requests.
	Pause time.Duration

	began time.Time
	// clock orders calls and returns, of which many can share an instant on a simulated clock.
	clock               atomic.Int64
	leasesUsed          atomic.Int64
	answered            atomic.Int64
	unknownLeaseChanges atomic.Int64
	// startRevision is the store's before the first write.
	startRevision int64

	stopClients, stopWatchers context.CancelFunc
	clientsDone, watchersDone sync.WaitGroup

	mu         sync.Mutex
	operations []Operation
	watches    []*watchLog // the first is the recorder's
	violations []error
}

func (k *Keys) prefix() string      { return fmt.Sprintf("/check/%d/", k.Seed) }
func (k *Keys) key(i int) []byte    { return fmt.Appendf(nil, "%s%d", k.prefix(), i) }
func (k *Keys) leaseID(i int) int64 { return int64(k.Seed%(1<<40))<<20 | int64(i) }

func (k *Keys) random(stream int) *rand.Rand { return rand.New(rand.NewPCG(k.Seed, uint64(stream))) }

func (k *Keys) violate(format string, args ...any) {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.violations = append(k.violations, fmt.Errorf(format, args...))
}

// Answered counts the operations that have had a definite answer.
func (k *Keys) Answered() int { return int(k.answered.Load()) }

// Start sets the clients and watchers to work. The cluster must be able to answer.
func (k *Keys) Start(ctx context.Context) error {
	k.began = time.Now()
	first, err := k.insist(ctx, Input{Kind: Read, Key: allKeys})
	if err != nil {
		return err
	}
	k.startRevision = first.Revision
	clientCtx, stopClients := context.WithCancel(ctx)
	watchCtx, stopWatchers := context.WithCancel(ctx)
	k.stopClients = stopClients
	k.stopWatchers = stopWatchers
	recorder := k.newWatchLog(k.startRevision + 1)
	k.watchersDone.Go(func() { k.follow(watchCtx, k.random(100), recorder) })
	for i := range watchers {
		k.watchersDone.Go(func() { k.watchAtRandom(watchCtx, k.random(101+i)) })
	}
	for i := range clients {
		k.clientsDone.Go(func() { k.runClient(clientCtx, i) })
	}
	k.clientsDone.Go(func() { k.compact(clientCtx, k.random(200)) })
	k.clientsDone.Go(func() { k.holdShortLeases(clientCtx, k.random(201)) })
	return nil
}

// Finish stops the clients, demands one more write and read of a cluster that must be well by now,
// and checks all that was seen.
func (k *Keys) Finish(ctx context.Context) error {
	k.stopClients()
	k.clientsDone.Wait()
	err := k.checkProgress(ctx)
	k.stopWatchers()
	k.watchersDone.Wait()
	if err != nil {
		return fmt.Errorf("no progress: %w", err)
	}
	return k.check()
}

func (k *Keys) checkProgress(ctx context.Context) error {
	if _, err := k.insist(ctx, Input{Kind: Write, If: noKey, Also: noKey}); err != nil {
		return err
	}
	last, err := k.insist(ctx, Input{Kind: Read, Key: allKeys})
	for err == nil && k.recorded() < last.Revision {
		err = Sleep(ctx, retryPause)
	}
	return err
}

// insist repeats an operation until it is answered.
func (k *Keys) insist(ctx context.Context, in Input) (Output, error) {
	for random := k.random(300); ; {
		if out := k.do(ctx, clients, k.Pick(random), in); out.Error == "" {
			return out, nil
		} else if Sleep(ctx, retryPause) != nil {
			return out, errors.New(out.Error)
		}
	}
}

// Sleep waits, and returns an error if ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
	return ctx.Err()
}

func (k *Keys) runClient(ctx context.Context, client int) {
	random := k.random(client)
	var seen [keyCount]string
	for Sleep(ctx, time.Duration(random.Int64N(int64(k.Pause)+1))) == nil {
		out := k.do(ctx, client, k.Pick(random), k.choose(random, &seen))
		for i, value := range out.Values {
			if value != "" {
				seen[i] = value
			}
		}
		if out.Error != "" {
			_ = Sleep(ctx, retryPause) // The loop looks at ctx next.
		}
	}
}

func (k *Keys) choose(random *rand.Rand, seen *[keyCount]string) Input {
	in := Input{Key: random.IntN(keyCount), If: noKey, Also: noKey}
	recentLease := max(1, min(int(k.leasesUsed.Load()), leaseCount-1)-random.IntN(3))
	switch roll := random.IntN(100); {
	case roll < 20:
		in.Kind = Read
	case roll < 40:
		in.Kind = Read
		in.Key = allKeys
	case roll < 88:
		in.Kind = Write
		if random.IntN(3) == 0 {
			in.If = random.IntN(keyCount)
			in.Equals = seen[in.If]
		}
		if random.IntN(3) == 0 {
			in.Also = (in.Key + 1 + random.IntN(keyCount-1)) % keyCount
			in.AlsoDeletes = random.IntN(2) == 0
		}
		if random.IntN(5) == 0 {
			in.Lease = recentLease
		}
	case roll < 91:
		in.Kind = Grant
		in.Lease = min(int(k.leasesUsed.Add(1)), leaseCount-1)
	case roll < 94:
		in.Kind = Revoke
		in.Lease = recentLease
	default:
		in.Kind = Renew
		in.Lease = recentLease
	}
	if in.changesLease() && k.unknownLeaseChanges.Load() >= maxUnknownLeaseChanges {
		in.Kind = Renew
	}
	return in
}

// do runs one operation and records it.
func (k *Keys) do(ctx context.Context, client int, member Member, in Input) Output {
	op := Operation{Client: client, At: time.Since(k.began), Call: k.clock.Add(1)}
	if in.Kind == Write {
		in.Value = fmt.Sprintf("v%d", op.Call)
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := member.Call(ctx, k.request(in))
	op.Input = in
	op.Output = k.output(response, err)
	op.Return = k.clock.Add(1)
	if op.Output.Error == "" {
		k.answered.Add(1)
	} else if in.changesLease() && !op.Output.Harmless {
		k.unknownLeaseChanges.Add(1)
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.operations = append(k.operations, op)
	return op.Output
}

func (k *Keys) rangeOp(key int) *pb.RequestOp {
	request := &pb.RangeRequest{Key: k.key(key)}
	if key == allKeys {
		request = &pb.RangeRequest{Key: k.key(0), RangeEnd: k.key(keyCount)}
	}
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: request}}
}

func putOp(key []byte, value string, lease int64) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: []byte(value), Lease: lease}}}
}

func (k *Keys) request(in Input) proto.Message {
	lease := int64(0)
	if in.Lease != 0 {
		lease = k.leaseID(in.Lease)
	}
	switch in.Kind {
	case Read:
		return &pb.TxnRequest{Success: []*pb.RequestOp{k.rangeOp(in.Key)}}
	case Grant:
		return &pb.LeaseGrantRequest{ID: lease, TTL: longTTL}
	case Revoke:
		return &pb.LeaseRevokeRequest{ID: lease}
	case Renew:
		return &pb.LeaseKeepAliveRequest{ID: lease}
	}
	txn := &pb.TxnRequest{Success: []*pb.RequestOp{putOp(k.key(in.Key), in.Value, lease)}}
	if in.If != noKey {
		txn.Compare = []*pb.Compare{{Key: k.key(in.If), Target: pb.Compare_VALUE, TargetUnion: &pb.Compare_Value{Value: []byte(in.Equals)}}}
		txn.Failure = []*pb.RequestOp{k.rangeOp(in.If)}
	}
	if in.AlsoDeletes {
		txn.Success = append(txn.Success, &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{
			RequestDeleteRange: &pb.DeleteRangeRequest{Key: k.key(in.Also)},
		}})
	} else if in.Also != noKey {
		txn.Success = append(txn.Success, putOp(k.key(in.Also), in.Value+alsoSuffix, 0))
	}
	return txn
}

func (k *Keys) output(response proto.Message, err error) (out Output) {
	switch {
	case errors.Is(err, rpctypes.ErrGRPCLeaseNotFound) || errors.Is(err, rpctypes.ErrGRPCLeaseExist):
		return Output{Refused: true}
	case err != nil:
		harmless := errors.Is(err, ErrNotSent) || errors.Is(err, rpctypes.ErrGRPCNoSpace) || errors.Is(err, rpctypes.ErrGRPCRequestTooManyRequests)
		return Output{Error: err.Error(), Harmless: harmless}
	}
	switch response := response.(type) {
	case *pb.LeaseKeepAliveResponse:
		out.Refused = response.TTL <= 0
	case *pb.TxnResponse:
		out.Revision = response.Header.Revision
		out.Failed = !response.Succeeded
		for _, kv := range response.Responses[0].GetResponseRange().GetKvs() {
			out.Values[keyNumber(kv.Key)] = string(kv.Value)
		}
	}
	return out
}

func keyNumber(key []byte) int { return int(key[len(key)-1] - '0') }

// compact keeps the horizon close behind the recorder, which must itself never be overtaken.
func (k *Keys) compact(ctx context.Context, random *rand.Rand) {
	for Sleep(ctx, 20*k.Pause) == nil {
		call, cancel := context.WithTimeout(ctx, requestTimeout)
		// Whether it worked shows in what the watchers see.
		_, _ = k.Pick(random).Call(call, &pb.CompactionRequest{Revision: k.recorded() - random.Int64N(10)})
		cancel()
	}
}
