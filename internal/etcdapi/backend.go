package etcdapi

import (
	"context"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

// backend is what all services need of the member: its state, and a way to read and write that.
type backend struct {
	cfg   *config.Config
	node  *node.Node
	group *group.Group
	state *state.Machine
	// longRead is held by a write that reads much while it is applied. So a put waits behind one of those at most.
	longRead chan struct{}
}

// awaitRead returns once the local state may answer a read.
func (b *backend) awaitRead(ctx context.Context, serializable bool) error {
	if serializable {
		return nil
	}
	return b.group.ReadBarrier(ctx)
}

// awaitCheckedRead is a read barrier that also refuses on a corrupt member. It is for reads that
// bypass the state machine's own check of that.
func (b *backend) awaitCheckedRead(ctx context.Context) error {
	if err := b.group.ReadBarrier(ctx); err != nil {
		return err
	}
	return b.state.CheckNotCorrupt()
}

// tryCatchUp is a read barrier for what must also work without a quorum. A member without one
// applies the access rules that it has, which is safe because its data is no newer than they are.
func (b *backend) tryCatchUp(ctx context.Context) {
	if b.group.Leadership().Leader == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, b.cfg.ElectionTimeout)
	defer cancel()
	_ = b.group.ReadBarrier(ctx)
}

// logged is the handler of a request that is proposed as it is.
func (b *backend) logged(ctx context.Context, who auth.Identity, request proto.Message) (proto.Message, error) {
	return propose[proto.Message](ctx, b, who, request)
}

// propose runs a request through the log, and returns once this member has applied it.
func propose[Response any](ctx context.Context, b *backend, who auth.Identity, request proto.Message) (none Response, err error) {
	if proto.Size(request) > b.cfg.MaxRequestBytes {
		return none, rpctypes.ErrGRPCRequestTooLarge
	}
	response, err := b.group.Propose(ctx, command.Command{Identity: who, Op: request})
	if err != nil {
		return none, err
	}
	return response.(Response), nil
}

// header is for a response that no revision of its own goes with.
func (b *backend) header() *pb.ResponseHeader {
	return &pb.ResponseHeader{Revision: int64(b.state.Revision())}
}

// fillHeader adds who is answering to a header.
func (b *backend) fillHeader(header *pb.ResponseHeader) *pb.ResponseHeader {
	header.ClusterId = b.node.ClusterID()
	header.MemberId = b.node.ID()
	header.RaftTerm = b.group.Leadership().Term
	return header
}

func (b *backend) isLearner() bool {
	self, _ := b.state.Cluster().Member(b.node.ID())
	return self.Learner
}
