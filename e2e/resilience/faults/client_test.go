package faults

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// member is a bare gRPC client of one member, which retries nothing and so hides nothing.
type member struct {
	pb.KVClient
	pb.LeaseClient
	watches pb.WatchClient
}

func dial(t testing.TB, m *harness.Member) member {
	conn := harness.Must(grpc.NewClient(strings.TrimPrefix(m.ClientURL, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithConnectParams(grpc.ConnectParams{
			Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1, MaxDelay: 20 * time.Millisecond},
			MinConnectTimeout: 5 * time.Second,
		})))(t)
	t.Cleanup(func() { conn.Close() })
	return member{pb.NewKVClient(conn), pb.NewLeaseClient(conn), pb.NewWatchClient(conn)}
}

func (m member) Call(ctx context.Context, request proto.Message) (proto.Message, error) {
	switch request := request.(type) {
	case *pb.TxnRequest:
		return m.Txn(ctx, request)
	case *pb.CompactionRequest:
		return m.Compact(ctx, request)
	case *pb.LeaseGrantRequest:
		return m.LeaseGrant(ctx, request)
	case *pb.LeaseRevokeRequest:
		return m.LeaseRevoke(ctx, request)
	case *pb.LeaseKeepAliveRequest:
		stream, err := m.LeaseKeepAlive(ctx)
		if err != nil {
			return nil, err
		}
		if err := stream.Send(request); err != nil {
			return nil, err
		}
		return stream.Recv()
	}
	return nil, fmt.Errorf("no call takes a %T", request)
}

func (m member) Watch(ctx context.Context, request *pb.WatchCreateRequest, receive func(*pb.WatchResponse) error) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := m.watches.Watch(ctx)
	if err != nil {
		return err
	}
	go func() {
		err := stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: request}})
		for ; err == nil; time.Sleep(50 * time.Millisecond) {
			err = stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_ProgressRequest{ProgressRequest: &pb.WatchProgressRequest{}}})
		}
	}()
	for {
		response, err := stream.Recv()
		if err == nil {
			err = receive(response)
		}
		if err != nil {
			return err
		}
	}
}
