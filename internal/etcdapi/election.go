package etcdapi

import (
	"cmp"
	"context"
	"errors"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/client/v3/concurrency"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"

	"github.com/quoratedb/quorate/internal/auth"
)

var errNoLeaderKey = errors.New(`"leader" field must be provided`)

// electionService is etcd's Election service.
type electionService struct{ queues *queues }

func (s electionService) campaign(ctx context.Context, who auth.Identity, request *v3electionpb.CampaignRequest) (*v3electionpb.CampaignResponse, error) {
	own, header, err := s.queues.open(who, request.Name).acquire(ctx, request.Lease, request.Value)
	leader := &v3electionpb.LeaderKey{Name: request.Name, Key: own.GetKey(), Rev: own.GetCreateRevision(), Lease: own.GetLease()}
	return &v3electionpb.CampaignResponse{Header: header, Leader: leader}, uncoded(err)
}

func (s electionService) proclaim(ctx context.Context, who auth.Identity, request *v3electionpb.ProclaimRequest) (*v3electionpb.ProclaimResponse, error) {
	leader := request.Leader
	if leader == nil {
		return nil, errNoLeaderKey
	}
	if leader.Rev == 0 {
		return nil, concurrency.ErrElectionNotLeader // it would match a key that is not there
	}
	written, err := s.queues.ifStillThere(ctx, who, leader.Key, leader.Rev, putOp(leader.Key, request.Value, leader.Lease))
	if err == nil && !written.Succeeded {
		err = concurrency.ErrElectionNotLeader
	}
	return &v3electionpb.ProclaimResponse{Header: written.GetHeader()}, uncoded(err)
}

func (s electionService) resign(ctx context.Context, who auth.Identity, request *v3electionpb.ResignRequest) (*v3electionpb.ResignResponse, error) {
	leader := request.Leader
	if leader == nil {
		return nil, errNoLeaderKey
	}
	deleted, err := s.queues.ifStillThere(ctx, who, leader.Key, leader.Rev, deleteOp(leader.Key))
	return &v3electionpb.ResignResponse{Header: deleted.GetHeader()}, uncoded(err)
}

func (s electionService) leader(ctx context.Context, who auth.Identity, request *v3electionpb.LeaderRequest) (*v3electionpb.LeaderResponse, error) {
	oldest, err := s.queues.open(who, request.Name).holder(ctx, 0)
	if err != nil || len(oldest.Kvs) == 0 {
		return nil, cmp.Or(uncoded(err), concurrency.ErrElectionNoLeader)
	}
	return &v3electionpb.LeaderResponse{Header: oldest.Header, Kv: oldest.Kvs[0]}, nil
}

// observe sends the leader's key now, and after each change to it, in order.
func (s electionService) observe(ctx context.Context, who auth.Identity, messages stream) error {
	request := &v3electionpb.LeaderRequest{}
	if err := messages.RecvMsg(request); err != nil {
		return err
	}
	q := s.queues.open(who, request.Name)
	sent := int64(0)
	report := func(revision int64) (int64, error) {
		oldest, err := q.holder(ctx, revision)
		if err == nil && len(oldest.Kvs) > 0 && oldest.Kvs[0].ModRevision != sent {
			sent = oldest.Kvs[0].ModRevision
			err = messages.SendMsg(&v3electionpb.LeaderResponse{Header: s.queues.kv.fillHeader(oldest.Header), Kv: oldest.Kvs[0]})
		}
		return oldest.GetHeader().GetRevision(), uncoded(err)
	}
	now, err := report(0)
	if err != nil {
		return err
	}
	watchers := s.queues.hub.NewStream()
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
