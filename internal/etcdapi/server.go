// Package etcdapi serves etcd's v3 API, over gRPC and as JSON.
//
//	connection -- splitter --+-- gRPC -------------+
//	                         +-- HTTP -- gateway --+-- dispatcher -- service -- group
//	                                  +- package admin
//
// Each of etcd's services is one type, and each RPC is one row of the table in methods.go, which
// says who may call it. A put is kvService.put, which proposes the request to the group as it is. A
// range is kvService.rangeKeys, which waits for a read barrier and reads the local state.
//
// Invariants:
//
//   - gRPC and JSON both go through the dispatcher, so neither can skip a check.
//   - This package refuses what is wrong with a request in itself: its shape, its size and its
//     credentials. Whatever depends on the state, permissions on keys included, is decided where the
//     state is read or the command is applied.
package etcdapi

import (
	"cmp"
	"context"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"golang.org/x/time/rate"
	"google.golang.org/grpc"
	_ "google.golang.org/grpc/encoding/gzip" // Clients may compress their requests, as with etcd.
	"google.golang.org/grpc/experimental"
	"google.golang.org/grpc/health"
	"google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/tap"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/replica"
)

const (
	// messageOverheadBytes is how far past --max-request-bytes a message is
	// still read, so that it gets etcd's error and not the transport's.
	messageOverheadBytes = 512 << 10

	// streamWorkers keep their grown stacks between calls. A call holds one
	// while it waits for Raft, so there are many more than cores. Calls beyond
	// that get a goroutine each.
	streamWorkers = 384
	// Fixed windows spare each request the pings that would estimate them. That of a stream is what a
	// client can send before the member has found memory for it.
	streamWindowBytes     = 64 << 10
	connectionWindowBytes = 4 << 20
	// Each connection has a read buffer, and they share those for writing.
	readBufferBytes  = 32 << 10
	writeBufferBytes = 64 << 10
	// maxHeaderBytes bounds the metadata of one call, which nothing has reserved memory for.
	maxHeaderBytes = 64 << 10

	// drainTimeout is how long Close lets calls finish.
	drainTimeout = 2 * time.Second
)

// Server is the etcd API of one member.
type Server struct {
	*backend
	lifetimes *lifetimes
	splitter  *splitter
	listeners []config.Listener

	newGRPC    func() *grpc.Server
	grpcHealth *health.Server
	http       *http.Server
	client     *clientv3.Client

	workers   sync.WaitGroup
	closeOnce sync.Once
}

// Serve serves a member on the client, HTTP and metrics listeners, which it then owns. It mounts the
// admin server on those that take probes. cfg must be resolved, and the member must not have started yet.
func Serve(cfg *config.Config, listeners *config.Listeners, r *replica.Replica, adminServer *admin.Server) (*Server, error) {
	b := &backend{cfg: cfg, node: r.Node, group: r.Group, state: r.Group.State(), longRead: make(chan struct{}, 1)}
	authorizer, err := newAuthorizer(b, r.Passwords)
	if err != nil {
		return nil, err
	}
	s := &Server{
		backend: b, lifetimes: newLifetimes(r.Node, r.Group), grpcHealth: health.NewServer(),
		listeners: slices.Concat(listeners.Client, listeners.ClientHTTP, listeners.Metrics),
	}
	s.splitter = &splitter{
		cfg: cfg, lifetimes: s.lifetimes, workers: &s.workers,
		pool: r.Node.Memory(), connections: r.Node.Memory().NewConnections(memory.Etcd, 3.0/4),
		grpcQueue: newConnQueue(), httpQueue: newConnQueue(), rejections: rate.Sometimes{Interval: time.Second},
	}
	if s.client, err = s.newClient(); err != nil {
		return nil, err
	}
	services := newServices(b, r, authorizer, s.lifetimes)
	d := &dispatcher{
		backend: b, authorizer: authorizer, lifetimes: s.lifetimes, methods: services.methods(),
		slowReports: rate.Sometimes{Interval: time.Second},
	}
	d.metrics = newMetrics(adminServer, d.methods, cfg.ExtensiveMetrics)
	s.newGRPC = func() *grpc.Server { return s.newGRPCServer(d) }
	s.http = newHTTPServer(d, adminServer, services.maintenance.serveReport)
	s.start(listeners)
	return s, nil
}

func (s *Server) start(listeners *config.Listeners) {
	s.workers.Go(s.lifetimes.watchLeader)
	s.workers.Go(s.serveGRPC)
	s.workers.Go(func() { _ = s.http.Serve(s.splitter.httpQueue) }) // The queue fails only once it is closed.
	for _, kind := range []struct {
		listeners []config.Listener
		serves    protocols
	}{
		{listeners.Client, protocols{grpc: true, json: len(listeners.ClientHTTP) == 0, probes: len(listeners.ClientHTTP) == 0}},
		{listeners.ClientHTTP, protocols{json: true, probes: true}},
		{listeners.Metrics, protocols{probes: true}},
	} {
		for _, l := range kind.listeners {
			s.workers.Go(func() { s.splitter.accept(&port{l, kind.serves}) })
		}
	}
}

// serveGRPC runs a gRPC server for as long as the member does not step aside, and then another. Only
// a graceful stop has clients move to other members without a failed call: a put is never sent again,
// even if it was refused.
func (s *Server) serveGRPC() {
	defer s.splitter.grpcQueue.Close()
	closing := s.lifetimes.closing
	for closing.Err() == nil && s.group.AwaitAttendance(closing) {
		server := s.newGRPC()
		s.workers.Go(func() { _ = server.Serve(s.splitter.grpcQueue.reader()) }) // It fails only once it is stopped.
		select {
		case <-closing.Done():
		case <-s.group.Attendance().Done():
		}
		cutOff := time.AfterFunc(drainTimeout, server.Stop)
		server.GracefulStop()
		cutOff.Stop()
	}
}

func (s *Server) newGRPCServer(d *dispatcher) *grpc.Server {
	options := []grpc.ServerOption{
		grpc.Creds(splitCredentials{}),
		grpc.ForceServerCodecV2(codec{}),
		experimental.BufferPool(buffers),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.ReadBufferSize(readBufferBytes),
		grpc.WriteBufferSize(writeBufferBytes),
		grpc.MaxHeaderListSize(maxHeaderBytes),
		grpc.MaxRecvMsgSize(maxMessageBytes(s.cfg)),
		grpc.MaxConcurrentStreams(uint32(min(cmp.Or(int64(s.cfg.MaxConcurrentStreams), math.MaxUint32), math.MaxUint32))),
		grpc.KeepaliveEnforcementPolicy(keepalive.EnforcementPolicy{MinTime: s.cfg.KeepAliveMinTime, PermitWithoutStream: true}),
		grpc.WaitForHandlers(true),
		grpc.InTapHandle(s.shedLoad),
	}
	pings := keepalive.ServerParameters{Time: s.cfg.KeepAliveInterval, Timeout: s.cfg.KeepAliveTimeout}
	if pings.Time < 0 || pings.Timeout < 0 {
		pings = keepalive.ServerParameters{Time: math.MaxInt64}
	}
	server := grpc.NewServer(append(options, grpc.KeepaliveParams(pings))...)
	for _, service := range d.serviceDescriptions() {
		server.RegisterService(service, nil)
	}
	grpc_health_v1.RegisterHealthServer(server, s.grpcHealth)
	return server
}

// shedLoad refuses a put on its headers while the member is overloaded, before its value has taken
// any memory. A Txn may turn out to be a read, but may as well be large, and goes the same way.
func (s *Server) shedLoad(ctx context.Context, call *tap.Info) (context.Context, error) {
	if s.group.Overloaded() && (call.FullMethodName == pb.KV_Put_FullMethodName || call.FullMethodName == pb.KV_Txn_FullMethodName) {
		return nil, rpctypes.ErrGRPCRequestTooManyRequests
	}
	return ctx, nil
}

func maxMessageBytes(cfg *config.Config) int { return cfg.MaxRequestBytes + messageOverheadBytes }

// Client returns an official client that reaches this member without a socket.
// It acts as root, since its process has the data at hand anyway.
func (s *Server) Client() *clientv3.Client { return s.client }

func (s *Server) newClient() (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Endpoints:          []string{"in-process"},
		Logger:             zap.NewNop(),
		MaxCallSendMsgSize: maxMessageBytes(s.cfg),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			s.lifetimes.awaitReady(context.Background())
			client, server := net.Pipe()
			s.splitter.grpcQueue.offer(inProcessConn{server, newClient(s.node.Memory(), server)})
			return client, nil
		})},
	})
}

// Close stops listening, ends the streams so that their clients move to
// another member, and gives other calls a moment to finish.
func (s *Server) Close() { s.closeOnce.Do(s.close) }

func (s *Server) close() {
	s.grpcHealth.Shutdown()
	s.lifetimes.beginClose(rpctypes.ErrGRPCStopped)
	for _, l := range s.listeners {
		l.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	if s.http.Shutdown(ctx) != nil {
		s.http.Close()
	}
	s.workers.Wait()
	s.client.Close()
}
