package etcdapi

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/lessor"
	"github.com/quoratedb/quorate/internal/watch"
)

const (
	// implicitLeaseTTL, in seconds, is for a caller who brings no lease.
	implicitLeaseTTL = 60
	leaveTimeout     = 5 * time.Second
)

// queues is what the lock and election services share. It is built on the other services, as a client would be.
type queues struct {
	kv        *kvService
	lessor    *lessor.Lessor
	hub       *watch.Hub
	lifetimes *lifetimes
}

// A queue is what locks and elections both are: the keys NAME/LEASE, in the
// order of their creation, with the oldest as the holder. The official client
// uses the same keys, so its mutexes and the server's exclude each other.
type queue struct {
	*queues
	who         auth.Identity
	prefix, end []byte
}

func (s *queues) open(who auth.Identity, name []byte) queue {
	prefix := append(slices.Clip(name), '/')
	return queue{s, who, prefix, []byte(clientv3.GetPrefixRangeEnd(string(prefix)))}
}

// acquire enters the queue, unless the lease is in it, and waits for its turn.
func (q queue) acquire(ctx context.Context, lease int64, value []byte) (own *mvccpb.KeyValue, header *pb.ResponseHeader, err error) {
	ctx, release := q.lifetimes.bound(ctx)
	defer release()
	if err := q.kv.state.Auth().CheckRead(q.who, q.prefix, q.end); err != nil {
		return nil, nil, err
	}
	if lease == 0 {
		granted, err := q.lessor.Grant(ctx, q.who, &pb.LeaseGrantRequest{TTL: implicitLeaseTTL})
		if err != nil {
			return nil, nil, err
		}
		lease = granted.ID
	}
	key := fmt.Appendf(nil, "%s%x", q.prefix, lease)
	put := putOp(key, value, lease)
	entered, err := q.kv.txn(ctx, q.who, &pb.TxnRequest{
		Compare: createdAt(key, 0), Success: []*pb.RequestOp{put, getOp(key)}, Failure: []*pb.RequestOp{getOp(key)},
	})
	if err != nil {
		return nil, nil, err
	}
	own = entered.Responses[len(entered.Responses)-1].GetResponseRange().Kvs[0]
	if !slices.Equal(own.Value, value) {
		if _, err := q.ifStillThere(ctx, q.who, own.Key, own.CreateRevision, put); err != nil {
			return nil, nil, err
		}
	}
	if header, err = q.awaitTurn(ctx, own); err != nil {
		// Whoever gave up waiting must not get the lock later, unawares.
		cleanup, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveTimeout)
		defer cancel()
		_, _ = q.ifStillThere(cleanup, q.who, own.Key, own.CreateRevision, deleteOp(own.Key)) // If this fails, the key goes with its lease.
	}
	return own, header, err
}

// awaitTurn watches only the key just ahead, so that a release wakes one waiter.
func (q queue) awaitTurn(ctx context.Context, own *mvccpb.KeyValue) (*pb.ResponseHeader, error) {
	for {
		newest, err := q.kv.rangeKeys(ctx, q.who, &pb.RangeRequest{
			Key: q.prefix, RangeEnd: q.end, MaxCreateRevision: own.CreateRevision, Limit: 2, KeysOnly: true,
			SortTarget: pb.RangeRequest_CREATE, SortOrder: pb.RangeRequest_DESCEND,
		})
		if err != nil {
			return nil, err
		}
		if len(newest.Kvs) == 0 || newest.Kvs[0].CreateRevision != own.CreateRevision {
			return nil, concurrency.ErrSessionExpired
		}
		if len(newest.Kvs) == 1 {
			return newest.Header, nil
		}
		after := newest.Header.Revision + 1
		deletions := []pb.WatchCreateRequest_FilterType{pb.WatchCreateRequest_NOPUT}
		err = q.awaitChange(ctx,
			&pb.WatchCreateRequest{Key: newest.Kvs[1].Key, StartRevision: after, Filters: deletions},
			&pb.WatchCreateRequest{Key: own.Key, StartRevision: after, Filters: deletions})
		if err != nil {
			return nil, err
		}
	}
}

// awaitChange returns once a watcher has an event, or may have missed one.
func (s *queues) awaitChange(ctx context.Context, requests ...*pb.WatchCreateRequest) error {
	watchers := s.hub.NewStream()
	defer watchers.Close()
	for _, request := range requests {
		watchers.Create(request)
	}
	for {
		responses, err := watchers.Next(ctx)
		if err != nil || slices.ContainsFunc(responses, func(r watch.Response) bool { return len(r.Events) > 0 || r.Canceled }) {
			return err
		}
	}
}

// holder reads the oldest key, at a revision or the latest.
func (q queue) holder(ctx context.Context, revision int64) (*pb.RangeResponse, error) {
	return q.kv.rangeKeys(ctx, q.who, &pb.RangeRequest{
		Key: q.prefix, RangeEnd: q.end, Revision: revision, Serializable: revision != 0, Limit: 1,
		SortTarget: pb.RangeRequest_CREATE, SortOrder: pb.RangeRequest_ASCEND,
	})
}

// ifStillThere runs op unless key has been deleted since it was created.
func (s *queues) ifStillThere(ctx context.Context, who auth.Identity, key []byte, created int64, op *pb.RequestOp) (*pb.TxnResponse, error) {
	return s.kv.txn(ctx, who, &pb.TxnRequest{Compare: createdAt(key, created), Success: []*pb.RequestOp{op}})
}

func createdAt(key []byte, revision int64) []*pb.Compare {
	return []*pb.Compare{{Key: key, Target: pb.Compare_CREATE, TargetUnion: &pb.Compare_CreateRevision{CreateRevision: revision}}}
}

func getOp(key []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestRange{RequestRange: &pb.RangeRequest{Key: key}}}
}

func putOp(key, value []byte, lease int64) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestPut{RequestPut: &pb.PutRequest{Key: key, Value: value, Lease: lease}}}
}

func deleteOp(key []byte) *pb.RequestOp {
	return &pb.RequestOp{Request: &pb.RequestOp_RequestDeleteRange{RequestDeleteRange: &pb.DeleteRangeRequest{Key: key}}}
}

// uncoded drops the gRPC code of a refusal, as etcd's lock and election
// services do. It keeps Unavailable, on which clients try another member.
func uncoded(err error) error {
	if refusal, ok := status.FromError(grpcerr.FromCore(err)); ok && err != nil && refusal.Code() != codes.Unavailable {
		return errors.New(refusal.Message())
	}
	return err
}
