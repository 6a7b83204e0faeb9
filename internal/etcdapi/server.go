// Package etcdapi is the door through which etcd's clients come in.
//
//	connection -- split --+-- gRPC ----------+
//	                      +-- HTTP -- JSON --+-- method table -- handler -- replica
//	                               +- health, metrics, version
//
// Each RPC is one row of the table in methods.go, which says who may call it.
// gRPC and JSON both dispatch through that table, so neither can skip a check,
// and a JSON request pays for no second hop.
//
// The door refuses what is wrong with a request in itself: its shape, its size
// and its credentials. Whatever depends on the state, rights on keys included,
// is decided where the state is read or the command is applied.
package etcdapi

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"net"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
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

	"github.com/quoratedb/quorate/internal/audit"
	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// messageOverheadBytes is how far past --max-request-bytes a message is
	// still read, so that it gets etcd's error and not the transport's.
	messageOverheadBytes = 512 << 10

	// streamWorkers keep their grown stacks between calls. A call holds one
	// while it waits for Raft, so there are many more than cores. Calls beyond
	// that get a goroutine each.
	streamWorkers = 384
	// Fixed windows spare each request the pings that would estimate them.
	streamWindowBytes     = 1 << 20
	connectionWindowBytes = 4 << 20
	transportBufferBytes  = 64 << 10

	// drainTimeout is how long Close lets calls finish.
	drainTimeout = 2 * time.Second
	// leaderlessElections is how many election timeouts without a leader end
	// the streams that require one.
	leaderlessElections = 3
)

// Server is the etcd door of one member.
type Server struct {
	cfg     config.Config
	log     *slog.Logger
	replica *replica.Replica
	state   *state.Machine
	tokens  auth.Tokens
	backups *backup.Maker
	methods []*method
	metrics *metrics
	audit   *audit.Log
	// superuserTokens stand in for tokens while auth is off.
	superuserTokens *auth.SuperuserTokens
	// These limit the warnings that clients can cause.
	slowReports, rejections rate.Sometimes

	grpc       *grpc.Server
	grpcHealth *health.Server
	http       *http.Server
	client     *clientv3.Client
	// The splitter hands connections to the two servers through these.
	grpcQueue, httpQueue *connQueue
	listeners            []config.Listener

	// closing ends when Close begins, and leaderless whenever the cluster has
	// been without a leader for a while. Each has its gRPC error as its cause.
	closing    context.Context
	beginClose context.CancelCauseFunc
	leaderless atomic.Pointer[context.Context]
	workers    sync.WaitGroup
	closeOnce  sync.Once
}

// Serve opens the door of a replica on the client, HTTP and metrics listeners,
// which it then owns. cfg must be resolved, and the replica must not have started yet.
func Serve(cfg config.Config, listeners *config.Listeners, r *replica.Replica, more ...prometheus.Collector) (*Server, error) {
	tokens, err := auth.NewTokens(cfg.AuthToken, cfg.AuthTokenTTL)
	if err != nil {
		return nil, setting.Wrong(err)
	}
	s := &Server{
		cfg: cfg, log: cfg.Logger, replica: r, state: r.Group.State(), tokens: tokens, backups: backup.NewMaker(r.Node, r.Group),
		grpcHealth: health.NewServer(), grpcQueue: newConnQueue(), httpQueue: newConnQueue(),
		listeners: slices.Concat(listeners.Client, listeners.ClientHTTP, listeners.Metrics),
	}
	s.audit = audit.New(cfg.Logger, "etcd")
	s.superuserTokens = auth.NewSuperuserTokens(r.Node.ID(), cfg.AuthTokenTTL)
	r.Node.Handle(node.MethodCheckToken, s.answerCheckToken)
	s.closing, s.beginClose = context.WithCancelCause(context.Background())
	if s.client, err = s.newClient(); err != nil {
		return nil, err
	}
	s.slowReports.Interval, s.rejections.Interval = time.Second, time.Second
	s.methods = s.methodTable()
	s.metrics = newMetrics(s)
	s.metrics.registry.MustRegister(more...)
	s.grpc = s.newGRPCServer()
	s.http = s.newHTTPServer()
	s.watchLeader()
	s.workers.Go(s.metrics.samplePeers)

	// The queues never fail, so these return only once they are closed.
	s.workers.Go(func() { _ = s.grpc.Serve(s.grpcQueue) })
	s.workers.Go(func() { _ = s.http.Serve(s.httpQueue) })
	for _, group := range []struct {
		listeners []config.Listener
		serves    services
	}{
		{listeners.Client, services{grpc: true, json: len(listeners.ClientHTTP) == 0, probes: len(listeners.ClientHTTP) == 0}},
		{listeners.ClientHTTP, services{json: true, probes: true}},
		{listeners.Metrics, services{probes: true}},
	} {
		for _, l := range group.listeners {
			s.workers.Go(func() { s.accept(&port{l, group.serves}) })
		}
	}
	return s, nil
}

func (s *Server) newGRPCServer() *grpc.Server {
	options := []grpc.ServerOption{
		grpc.Creds(splitCredentials{}),
		grpc.ForceServerCodecV2(codec{s.metrics}),
		experimental.BufferPool(buffers),
		grpc.NumStreamWorkers(streamWorkers),
		grpc.StaticStreamWindowSize(streamWindowBytes),
		grpc.StaticConnWindowSize(connectionWindowBytes),
		grpc.ReadBufferSize(transportBufferBytes),
		grpc.WriteBufferSize(transportBufferBytes),
		grpc.MaxRecvMsgSize(s.maxMessageBytes()),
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
	for _, service := range s.serviceDescriptions() {
		server.RegisterService(service, nil)
	}
	grpc_health_v1.RegisterHealthServer(server, s.grpcHealth)
	return server
}

// shedLoad refuses a put on its headers while the member is overloaded, before its value has taken
// any memory. A Txn may turn out to be a read, but may as well be large, and goes the same way.
func (s *Server) shedLoad(ctx context.Context, call *tap.Info) (context.Context, error) {
	if s.replica.Group.Overloaded() && (call.FullMethodName == pb.KV_Put_FullMethodName || call.FullMethodName == pb.KV_Txn_FullMethodName) {
		return nil, rpctypes.ErrGRPCRequestTooManyRequests
	}
	return ctx, nil
}

func (s *Server) maxMessageBytes() int { return s.cfg.MaxRequestBytes + messageOverheadBytes }

// Registry holds what /metrics shows, for others to add to.
func (s *Server) Registry() prometheus.Registerer { return s.metrics.registry }

// Client returns an official client that reaches this member without a socket.
// It acts as root, since its process has the data at hand anyway.
func (s *Server) Client() *clientv3.Client { return s.client }

func (s *Server) newClient() (*clientv3.Client, error) {
	return clientv3.New(clientv3.Config{
		Endpoints:          []string{"in-process"},
		Logger:             zap.NewNop(),
		MaxCallSendMsgSize: s.maxMessageBytes(),
		DialOptions: []grpc.DialOption{grpc.WithContextDialer(func(context.Context, string) (net.Conn, error) {
			s.awaitReady(context.Background())
			client, server := net.Pipe()
			s.grpcQueue.offer(inProcessConn{server})
			return client, nil
		})},
	})
}

// awaitReady holds clients off until the member has caught up, so that they
// prefer another, and no read goes back in time across a restart.
func (s *Server) awaitReady(ctx context.Context) (ready bool) {
	select {
	case <-s.replica.Node.Ready():
	case <-s.closing.Done():
	case <-ctx.Done():
	}
	return s.replica.Node.IsReady()
}

// Close stops listening, ends the streams so that their clients move to
// another member, and gives other calls a moment to finish.
func (s *Server) Close() { s.closeOnce.Do(s.close) }

func (s *Server) close() {
	s.grpcHealth.Shutdown()
	s.beginClose(rpctypes.ErrGRPCStopped)
	for _, l := range s.listeners {
		l.Close()
	}
	ctx, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	s.workers.Go(func() {
		if s.http.Shutdown(ctx) != nil {
			s.http.Close()
		}
	})
	defer context.AfterFunc(ctx, s.grpc.Stop)()
	s.grpc.GracefulStop()
	s.client.Close()
	s.workers.Wait()
}

// watchLeader keeps s.leaderless up to date.
func (s *Server) watchLeader() {
	renew := func() context.CancelCauseFunc {
		ctx, cancel := context.WithCancelCause(context.Background())
		s.leaderless.Store(&ctx)
		return cancel
	}
	endStreams := renew()
	s.workers.Go(func() {
		ticker := time.NewTicker(s.cfg.ElectionTimeout)
		defer ticker.Stop()
		for {
			select {
			case <-s.closing.Done():
				return
			case <-ticker.C:
			}
			if l := s.replica.Group.Leadership(); l.Leader == 0 && time.Since(l.LostAt) >= leaderlessElections*s.cfg.ElectionTimeout {
				end := endStreams
				endStreams = renew()
				end(rpctypes.ErrGRPCNoLeader)
			}
		}
	})
}

// lasting derives the context of a call that may go on for ever. It ends when
// the member closes, or has lost a leader that the caller requires.
func (s *Server) lasting(parent context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(parent)
	endWith := func(other context.Context) func() bool {
		return context.AfterFunc(other, func() { cancel(context.Cause(other)) })
	}
	releases := []func() bool{endWith(s.closing)}
	if requiresLeader(parent) {
		releases = append(releases, endWith(*s.leaderless.Load()))
	}
	return ctx, func() {
		for _, release := range releases {
			release()
		}
		cancel(nil)
	}
}
