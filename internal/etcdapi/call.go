package etcdapi

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/grpcerr"
)

// invoke runs a unary call.
func (s *Server) invoke(ctx context.Context, m *method, decode func(any) error) (response proto.Message, err error) {
	request := m.request.New().Interface()
	if err := decode(request); err != nil {
		return nil, err
	}
	start := m.counts.start()
	authWasOn := s.state.Auth().Enabled()
	response, err = s.admitAndCall(ctx, m, request)
	if !authWasOn && errors.Is(err, rpctypes.ErrGRPCUserEmpty) && s.state.Auth().Enabled() {
		// Auth came on after we passed over the credentials. A refusal changed nothing.
		response, err = s.admitAndCall(ctx, m, request)
	}
	if took := m.counts.finish(start, err); took > s.cfg.SlowRequestThreshold {
		s.reportSlow(ctx, m, took)
	}
	if err != nil {
		return nil, err
	}
	if headed, ok := response.(interface{ GetHeader() *pb.ResponseHeader }); ok && headed.GetHeader() != nil {
		s.sign(headed.GetHeader())
	}
	return response, nil
}

func (s *Server) admitAndCall(ctx context.Context, m *method, request proto.Message) (proto.Message, error) {
	who, err := s.admit(ctx, m, request)
	if err != nil {
		return nil, grpcerr.FromCore(err)
	}
	response, err := m.call(ctx, who.Identity, request)
	err = grpcerr.FromCore(err)
	if m.reach != keys {
		s.logChange(ctx, who, request, response, err)
	}
	return response, err
}

// open runs a streaming call.
func (s *Server) open(ctx context.Context, m *method, messages stream) (err error) {
	start := m.counts.start()
	defer func() { m.counts.finish(start, err) }()
	ctx, release := s.lasting(ctx)
	defer release()
	who, err := s.admit(ctx, m, nil)
	if err != nil {
		return grpcerr.FromCore(err)
	}
	if err = m.serve(ctx, who.Identity, messages); err != nil && ctx.Err() != nil {
		return grpcerr.FromCore(context.Cause(ctx))
	}
	return grpcerr.FromCore(err)
}

// admit makes the checks that all methods share. A stream has no request yet.
func (s *Server) admit(ctx context.Context, m *method, request proto.Message) (who caller, err error) {
	if s.isLearner() && !s.servedByLearner(m, request) {
		return who, rpctypes.ErrGRPCNotSupportedForLearner
	}
	if s.replica.Group.Leaderless() && requiresLeader(ctx) {
		return who, rpctypes.ErrGRPCNoLeader
	}
	if m.access == anyone {
		return who, nil
	}
	if m.reach != keys {
		return s.admitBeyondKeys(ctx, m.reach, m.access, string(m.Name()))
	}
	if who.Identity, err = s.identify(ctx); err != nil {
		return who, err
	}
	return who, m.access.check(s.state.Auth(), who.Identity)
}

func (s *Server) servedByLearner(m *method, request proto.Message) bool {
	if read, ok := request.(*pb.RangeRequest); ok {
		return read.Serializable
	}
	if m.Name() == "Authenticate" {
		return s.needsCredential(s.state.Auth()) // or nobody could get its snapshot
	}
	return m.Name() == "Status" || m.Name() == "Snapshot"
}

func requiresLeader(ctx context.Context) bool {
	return slices.Contains(metadata.ValueFromIncomingContext(ctx, rpctypes.MetadataRequireLeaderKey), rpctypes.MetadataHasLeader)
}

// identify finds who is calling: by a token, or else by the connection.
func (s *Server) identify(ctx context.Context) (auth.Identity, error) {
	users := s.state.Auth()
	if !users.Enabled() {
		return auth.Identity{}, nil
	}
	token, given := tokenOf(ctx)
	if !given {
		return auth.Identity{User: connectionOf(ctx).name}, nil
	}
	who, err := s.tokens.Identify(users, token)
	if errors.Is(err, auth.ErrTokenAhead) {
		if err := s.replica.Group.ReadBarrier(ctx); err != nil {
			return who, err
		}
		who, err = s.tokens.Identify(s.state.Auth(), token)
	}
	if err != nil {
		return who, rpctypes.ErrGRPCInvalidAuthToken
	}
	return who, nil
}

// logged is the handler of a request that goes into the log as it is.
func (s *Server) logged(ctx context.Context, who auth.Identity, request proto.Message) (proto.Message, error) {
	return propose[proto.Message](ctx, s, who, request)
}

func propose[Response any](ctx context.Context, s *Server, who auth.Identity, request proto.Message) (none Response, err error) {
	if proto.Size(request) > s.cfg.MaxRequestBytes {
		return none, rpctypes.ErrGRPCRequestTooLarge
	}
	response, err := s.replica.Group.Propose(ctx, command.Command{Identity: who, Op: request})
	if err != nil {
		return none, err
	}
	return response.(Response), nil
}

// header is for a response that no revision of its own goes with.
func (s *Server) header() *pb.ResponseHeader {
	return &pb.ResponseHeader{Revision: int64(s.state.Revision())}
}

// sign adds who is answering to a header.
func (s *Server) sign(header *pb.ResponseHeader) *pb.ResponseHeader {
	header.ClusterId, header.MemberId, header.RaftTerm = s.replica.Node.ClusterID(), s.replica.Node.ID(), s.replica.Group.Leadership().Term
	return header
}

func (s *Server) hasLeader() bool { return s.replica.Group.Leadership().Leader != 0 }

func (s *Server) isLearner() bool {
	self, _ := s.state.Cluster().Member(s.replica.Node.ID())
	return self.Learner
}

// reportSlow logs at most one request a second, since they come in crowds.
func (s *Server) reportSlow(ctx context.Context, m *method, took time.Duration) {
	if m.Name() == "Lock" || m.Name() == "Campaign" {
		return // waiting is what they are for
	}
	s.slowReports.Do(func() {
		attributes := []any{"method", m.Name(), "took", took}
		if p, ok := peer.FromContext(ctx); ok {
			attributes = append(attributes, "client", p.Addr.String())
		}
		s.log.Warn("slow request", attributes...)
	})
}
