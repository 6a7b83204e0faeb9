package etcdapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/watch"
)

const (
	// implicitLeaseTTL, in seconds, is for a caller who brings no lease.
	implicitLeaseTTL = 60
	leaveTimeout     = 5 * time.Second
)

var errNoLeaderKey = errors.New(`"leader" field must be provided`)

// A queue is what locks and elections both are: the keys NAME/LEASE, in the
// order of their creation, with the oldest as the holder. The official client
// uses the same keys, so its mutexes and the server's exclude each other.
type queue struct {
	*Server
	who         auth.Identity
	prefix, end []byte
}

func (s *Server) queue(who auth.Identity, name []byte) queue {
	prefix := append(slices.Clip(name), '/')
	return queue{s, who, prefix, []byte(clientv3.GetPrefixRangeEnd(string(prefix)))}
}

// acquire enters the queue, unless the lease is in it, and waits for its turn.
func (q queue) acquire(ctx context.Context, lease int64, value []byte) (own *mvccpb.KeyValue, header *pb.ResponseHeader, err error) {
	ctx, release := q.lasting(ctx)
	defer release()
	if err := q.state.Auth().CheckRead(q.who, q.prefix, q.end); err != nil {
		return nil, nil, err
	}
	if lease == 0 {
		granted, err := q.replica.Leases.Grant(ctx, q.who, &pb.LeaseGrantRequest{TTL: implicitLeaseTTL})
		if err != nil {
			return nil, nil, err
		}
		lease = granted.ID
	}
	key := fmt.Appendf(nil, "%s%x", q.prefix, lease)
	put := putOp(key, value, lease)
	entered, err := q.txn(ctx, q.who, &pb.TxnRequest{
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
		_, _ = q.ifStillThere(cleanup, q.who, own.Key, own.CreateRevision, deleteOp(own.Key)) // the lease is the backstop
	}
	return own, header, err
}

// awaitTurn watches only the key just ahead, so that a release wakes one waiter.
func (q queue) awaitTurn(ctx context.Context, own *mvccpb.KeyValue) (*pb.ResponseHeader, error) {
	for {
		newest, err := q.rangeKeys(ctx, q.who, &pb.RangeRequest{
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
		after, deletions := newest.Header.Revision+1, []pb.WatchCreateRequest_FilterType{pb.WatchCreateRequest_NOPUT}
		err = q.awaitChange(ctx,
			&pb.WatchCreateRequest{Key: newest.Kvs[1].Key, StartRevision: after, Filters: deletions},
			&pb.WatchCreateRequest{Key: own.Key, StartRevision: after, Filters: deletions})
		if err != nil {
			return nil, err
		}
	}
}

// awaitChange returns once a watcher has an event, or may have missed one.
func (s *Server) awaitChange(ctx context.Context, requests ...*pb.WatchCreateRequest) error {
	watchers := s.replica.Watches.NewStream()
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
	return q.rangeKeys(ctx, q.who, &pb.RangeRequest{
		Key: q.prefix, RangeEnd: q.end, Revision: revision, Serializable: revision != 0, Limit: 1,
		SortTarget: pb.RangeRequest_CREATE, SortOrder: pb.RangeRequest_ASCEND,
	})
}

// ifStillThere runs op unless key has been deleted since it was created.
func (s *Server) ifStillThere(ctx context.Context, who auth.Identity, key []byte, created int64, op *pb.RequestOp) (*pb.TxnResponse, error) {
	return s.txn(ctx, who, &pb.TxnRequest{Compare: createdAt(key, created), Success: []*pb.RequestOp{op}})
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

func (s *Server) lock(ctx context.Context, who auth.Identity, request *v3lockpb.LockRequest) (*v3lockpb.LockResponse, error) {
	own, header, err := s.queue(who, request.Name).acquire(ctx, request.Lease, nil)
	return &v3lockpb.LockResponse{Header: header, Key: own.GetKey()}, uncoded(err)
}

func (s *Server) unlock(ctx context.Context, who auth.Identity, request *v3lockpb.UnlockRequest) (*v3lockpb.UnlockResponse, error) {
	deleted, err := s.deleteRange(ctx, who, &pb.DeleteRangeRequest{Key: request.Key})
	return &v3lockpb.UnlockResponse{Header: deleted.GetHeader()}, uncoded(err)
}

func (s *Server) campaign(ctx context.Context, who auth.Identity, request *v3electionpb.CampaignRequest) (*v3electionpb.CampaignResponse, error) {
	own, header, err := s.queue(who, request.Name).acquire(ctx, request.Lease, request.Value)
	leader := &v3electionpb.LeaderKey{Name: request.Name, Key: own.GetKey(), Rev: own.GetCreateRevision(), Lease: own.GetLease()}
	return &v3electionpb.CampaignResponse{Header: header, Leader: leader}, uncoded(err)
}

func (s *Server) proclaim(ctx context.Context, who auth.Identity, request *v3electionpb.ProclaimRequest) (*v3electionpb.ProclaimResponse, error) {
	leader := request.Leader
	if leader == nil {
		return nil, errNoLeaderKey
	}
	if leader.Rev == 0 {
		return nil, concurrency.ErrElectionNotLeader // it would match a key that is not there
	}
	written, err := s.ifStillThere(ctx, who, leader.Key, leader.Rev, putOp(leader.Key, request.Value, leader.Lease))
	if err == nil && !written.Succeeded {
		err = concurrency.ErrElectionNotLeader
	}
	return &v3electionpb.ProclaimResponse{Header: written.GetHeader()}, uncoded(err)
}

func (s *Server) resign(ctx context.Context, who auth.Identity, request *v3electionpb.ResignRequest) (*v3electionpb.ResignResponse, error) {
	leader := request.Leader
	if leader == nil {
		return nil, errNoLeaderKey
	}
	deleted, err := s.ifStillThere(ctx, who, leader.Key, leader.Rev, deleteOp(leader.Key))
	return &v3electionpb.ResignResponse{Header: deleted.GetHeader()}, uncoded(err)
}

func (s *Server) leader(ctx context.Context, who auth.Identity, request *v3electionpb.LeaderRequest) (*v3electionpb.LeaderResponse, error) {
	oldest, err := s.queue(who, request.Name).holder(ctx, 0)
	if err != nil || len(oldest.Kvs) == 0 {
		return nil, cmp.Or(uncoded(err), concurrency.ErrElectionNoLeader)
	}
	return &v3electionpb.LeaderResponse{Header: oldest.Header, Kv: oldest.Kvs[0]}, nil
}

// observe sends the leader's key now, and after each change to it, in order.
func (s *Server) observe(ctx context.Context, who auth.Identity, messages stream) error {
	request := &v3electionpb.LeaderRequest{}
	if err := messages.RecvMsg(request); err != nil {
		return err
	}
	q, sent := s.queue(who, request.Name), int64(0)
	report := func(revision int64) (int64, error) {
		oldest, err := q.holder(ctx, revision)
		if err == nil && len(oldest.Kvs) > 0 && oldest.Kvs[0].ModRevision != sent {
			sent = oldest.Kvs[0].ModRevision
			err = messages.SendMsg(&v3electionpb.LeaderResponse{Header: s.sign(oldest.Header), Kv: oldest.Kvs[0]})
		}
		return oldest.GetHeader().GetRevision(), uncoded(err)
	}
	now, err := report(0)
	if err != nil {
		return err
	}
	watchers := s.replica.Watches.NewStream()
	defer watchers.Close()
	watchers.Create(&pb.WatchCreateRequest{Key: q.prefix, RangeEnd: q.end, StartRevision: now + 1})
	for {
		responses, err := watchers.Next(ctx)
		if err != nil {
			return err
		}
		for _, response := range responses {
			if response.Canceled {
				return rpctypes.ErrGRPCCompacted
			}
			for _, event := range response.Events {
				if _, err := report(int64(event.Revision)); err != nil {
					return err
				}
			}
		}
	}
}
