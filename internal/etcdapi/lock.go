package etcdapi

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"

	"github.com/quoratedb/quorate/internal/auth"
)

// lockService is etcd's Lock service.
type lockService struct{ queues *queues }

func (s lockService) lock(ctx context.Context, who auth.Identity, request *v3lockpb.LockRequest) (*v3lockpb.LockResponse, error) {
	own, header, err := s.queues.open(who, request.Name).acquire(ctx, request.Lease, nil)
	return &v3lockpb.LockResponse{Header: header, Key: own.GetKey()}, uncoded(err)
}

func (s lockService) unlock(ctx context.Context, who auth.Identity, request *v3lockpb.UnlockRequest) (*v3lockpb.UnlockResponse, error) {
	deleted, err := s.queues.kv.deleteRange(ctx, who, &pb.DeleteRangeRequest{Key: request.Key})
	return &v3lockpb.UnlockResponse{Header: deleted.GetHeader()}, uncoded(err)
}
