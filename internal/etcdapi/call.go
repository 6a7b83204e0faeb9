package etcdapi

import (
	"context"
	"errors"
	"slices"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quoratedb/quorate/internal/grpcerr"
)

// dispatcher takes a call from gRPC or from the JSON gateway, checks it, and runs its method.
type dispatcher struct {
	*backend
	authorizer *authorizer
	lifetimes  *lifetimes
	methods    []*method
	metrics    *metrics
	// slowReports limits the warnings that clients can cause.
	slowReports rate.Sometimes
}

// invoke runs a unary call.
func (d *dispatcher) invoke(ctx context.Context, m *method, decode func(any) error) (response proto.Message, err error) {
	request := m.request.New().Interface()
	if err := decode(request); err != nil {
		return nil, err
	}
	start := m.counts.start()
	authWasOn := d.state.Auth().Enabled()
	response, err = d.admitAndCall(ctx, m, request)
	if !authWasOn && errors.Is(err, rpctypes.ErrGRPCUserEmpty) && d.state.Auth().Enabled() {
		// Auth was enabled after we had skipped the credentials. The refusal changed nothing, so try
		// again.
		response, err = d.admitAndCall(ctx, m, request)
	}
	if took := m.counts.finish(start, err); took > d.cfg.SlowRequestThreshold {
		d.reportSlow(ctx, m, took)
	}
	if err != nil {
		return nil, err
	}
	if headed, ok := response.(interface{ GetHeader() *pb.ResponseHeader }); ok && headed.GetHeader() != nil {
		d.fillHeader(headed.GetHeader())
	}
	return response, nil
}

func (d *dispatcher) admitAndCall(ctx context.Context, m *method, request proto.Message) (proto.Message, error) {
	who, err := d.admit(ctx, m, request)
	if err != nil {
		return nil, grpcerr.FromCore(err)
	}
	response, err := m.call(ctx, who.Identity, request)
	err = grpcerr.FromCore(err)
	if m.reach != keys {
		d.logChange(ctx, who, request, response, err)
	}
	return response, err
}

// invokeStream runs a streaming call.
func (d *dispatcher) invokeStream(ctx context.Context, m *method, messages stream) (err error) {
	start := m.counts.start()
	defer func() { m.counts.finish(start, err) }()
	ctx, release := d.lifetimes.bound(ctx)
	defer release()
	who, err := d.admit(ctx, m, nil)
	if err != nil {
		return grpcerr.FromCore(err)
	}
	if err = m.serve(ctx, who.Identity, messages); err != nil && ctx.Err() != nil {
		return grpcerr.FromCore(context.Cause(ctx))
	}
	return grpcerr.FromCore(err)
}

// admit makes the checks that all methods share. A stream has no request yet.
func (d *dispatcher) admit(ctx context.Context, m *method, request proto.Message) (who caller, err error) {
	if d.isLearner() && !d.servedByLearner(m, request) {
		return who, rpctypes.ErrGRPCNotSupportedForLearner
	}
	if d.group.Leaderless() && requiresLeader(ctx) {
		return who, rpctypes.ErrGRPCNoLeader
	}
	if m.access == anyone {
		return who, nil
	}
	if m.reach != keys {
		return d.authorizer.admitBeyondKeys(ctx, m.reach, m.access, string(m.Name()))
	}
	if who.Identity, err = d.authorizer.identify(ctx); err != nil {
		return who, err
	}
	return who, m.access.check(d.state.Auth(), who.Identity)
}

func (d *dispatcher) servedByLearner(m *method, request proto.Message) bool {
	if read, ok := request.(*pb.RangeRequest); ok {
		return read.Serializable
	}
	if m.Name() == "Authenticate" {
		return d.authorizer.needsCredential(d.state.Auth()) // or nobody could get its snapshot
	}
	return m.Name() == "Status" || m.Name() == "Snapshot"
}

func requiresLeader(ctx context.Context) bool {
	return slices.Contains(metadata.ValueFromIncomingContext(ctx, rpctypes.MetadataRequireLeaderKey), rpctypes.MetadataHasLeader)
}

// reportSlow logs at most one request a second, since many are slow at once.
func (d *dispatcher) reportSlow(ctx context.Context, m *method, took time.Duration) {
	if m.Name() == "Lock" || m.Name() == "Campaign" {
		return // waiting is what they are for
	}
	d.slowReports.Do(func() {
		attributes := []any{"method", m.Name(), "took", took}
		if p, ok := peer.FromContext(ctx); ok {
			attributes = append(attributes, "client", p.Addr.String())
		}
		d.cfg.Logger.Warn("slow request", attributes...)
	})
}

// serviceDescriptions presents the table to gRPC.
func (d *dispatcher) serviceDescriptions() map[protoreflect.FullName]*grpc.ServiceDesc {
	services := map[protoreflect.FullName]*grpc.ServiceDesc{}
	for _, m := range d.methods {
		name := m.Parent().FullName()
		if services[name] == nil {
			services[name] = &grpc.ServiceDesc{ServiceName: string(name)}
		}
		service := services[name]
		service.Streams = append(service.Streams, grpc.StreamDesc{
			StreamName: string(m.Name()), ClientStreams: m.IsStreamingClient(), ServerStreams: m.IsStreamingServer(),
			Handler: func(_ any, server grpc.ServerStream) error { return grpcerr.FromCore(d.serveGRPC(m, server)) },
		})
	}
	return services
}
