package main

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"golang.org/x/sync/errgroup"

	"github.com/quoratedb/quorate/e2e/internal/deployment"
	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// idleness is when a server has finished what a load or a round has left it to do.
var idleness = deployment.Idleness{Quiet: 200 * time.Millisecond, Patience: 20 * time.Second}

// A workload is some clients that each repeat a step as fast as they can.
type workload struct {
	name, about string
	clients     int
	// extra workloads run only when they are asked for.
	extra bool
	// once takes a single step, with no warm-up.
	once bool
	// secure turns on mutual TLS and auth, and unshared gives each client a
	// connection of its own.
	secure, unshared bool
	// sql, if set, makes it a workload of SQL.
	sql *sqlWorkload
	// roundTrip is added between the members, and memoryBudget replaces Quorate's default.
	roundTrip    time.Duration
	memoryBudget string
	// prepare loads the cluster.
	prepare func(context.Context, *bed) (step, error)
}

func (w workload) peer() harness.Kind {
	if w.sql != nil {
		return deployment.PostgreSQL
	}
	return harness.Etcd
}

func (w workload) options(kind harness.Kind, size int) harness.Options {
	options := harness.Options{Kind: kind, Size: size, RoundTrip: w.roundTrip}
	if kind == harness.Quorate && *profiles != "" {
		options.Args = append(options.Args, "--enable-pprof")
	}
	if kind == harness.Quorate && w.memoryBudget != "" {
		options.Args = append(options.Args, "--memory-budget="+w.memoryBudget)
	}
	if kind == harness.Quorate {
		options.Binary = *program
	}
	return options
}

// A step does some operations, checks the answers, and says how many it did.
type step func(context.Context, *client) (operations int, err error)

// A bed is a running cluster, with connections spread evenly over its members.
type bed struct {
	*deployment.Deployment
	connections []*clientv3.Client
	clients     []*client
}

// A client is one sequential user of a connection.
type client struct {
	*clientv3.Client
	*rand.Rand
	id int
}

// A subject is a server that has been loaded for a workload, and warmed up.
type subject struct {
	*deployment.Deployment
	round func() (result, error)
	// cleanups are run last to first.
	cleanups []func()
}

func (s *subject) close() {
	for _, cleanup := range slices.Backward(s.cleanups) {
		cleanup()
	}
}

func (s *subject) deploy(options harness.Options) (err error) {
	s.Deployment, err = deployment.Start(options)
	if err == nil {
		s.cleanups = append(s.cleanups, s.Close)
	}
	return err
}

func (s *subject) start(w workload, kind harness.Kind, size int) error {
	if w.sql != nil {
		return s.startSQL(w, kind, size)
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	s.cleanups = append(s.cleanups, cancel)
	options := w.options(kind, size)
	if w.secure {
		dir, err := os.MkdirTemp("", "pki-")
		if err != nil {
			return err
		}
		s.cleanups = append(s.cleanups, func() { os.RemoveAll(dir) })
		if options.PKI, err = harness.NewPKI(dir); err != nil {
			return err
		}
	}
	if err := s.deploy(options); err != nil {
		return err
	}
	b := &bed{Deployment: s.Deployment}
	s.cleanups = append(s.cleanups, b.disconnect)
	if err := b.connect(ctx, w); err != nil {
		return err
	}
	do, err := w.prepare(ctx, b)
	if err != nil || w.once {
		s.round = func() (result, error) { return b.drive(ctx, do, 0) }
		return err
	}
	s.round = func() (result, error) { return b.drive(ctx, do, *duration) }
	return cmp.Or(b.AwaitIdle(idleness), failure(b.drive(ctx, do, *duration/2)))
}

func (b *bed) connect(ctx context.Context, w workload) error {
	count := (w.clients + *sharing - 1) / *sharing
	if w.unshared {
		count = w.clients
	}
	if w.secure {
		if err := b.enableAuth(ctx); err != nil {
			return err
		}
	}
	for i := 0; i < count || i%len(b.Cluster.Members) != 0; i++ {
		cfg := b.Cluster.ClientConfig(b.Cluster.Members[i%len(b.Cluster.Members)])
		if w.secure {
			cfg.Username = "app"
			cfg.Password = "secret"
		}
		connection, err := clientv3.New(cfg)
		if err != nil {
			return err
		}
		b.connections = append(b.connections, connection)
	}
	for id := range w.clients {
		b.clients = append(b.clients, &client{b.connection(id), rand.New(rand.NewPCG(uint64(id), 0)), id})
	}
	return nil
}

func (b *bed) connection(i int) *clientv3.Client { return b.connections[i%len(b.connections)] }

func (b *bed) disconnect() {
	for _, connection := range b.connections {
		connection.Close()
	}
}

func (b *bed) enableAuth(ctx context.Context) error {
	admin, err := b.Cluster.Client()
	if err != nil {
		return err
	}
	return cmp.Or(
		failure(admin.UserAdd(ctx, "root", "secret")),
		failure(admin.UserGrantRole(ctx, "root", "root")),
		failure(admin.UserAdd(ctx, "app", "secret")),
		failure(admin.RoleAdd(ctx, "app")),
		failure(admin.RoleGrantPermission(ctx, "app", prefix, clientv3.GetPrefixRangeEnd(prefix), clientv3.PermissionType(clientv3.PermReadWrite))),
		failure(admin.UserGrantRole(ctx, "app", "app")),
		failure(admin.AuthEnable(ctx)),
	)
}

func failure[T any](_ T, err error) error { return err }

// drive has every client take steps for a while, and at least one.
func (b *bed) drive(ctx context.Context, do step, period time.Duration) (result, error) {
	cpuBefore, _, err := b.Usage()
	if err != nil {
		return result{}, err
	}
	latencies := make([][]time.Duration, len(b.clients))
	operations := make([]int, len(b.clients))
	group, ctx := errgroup.WithContext(ctx)
	start := time.Now()
	for i, c := range b.clients {
		group.Go(func() error {
			for before := start; before.Sub(start) <= period; {
				if len(b.clients) < len(b.Cluster.Members) {
					c.Client = b.connection(len(latencies[i])) // or luck would pick the leader
				}
				n, err := do(ctx, c)
				if err != nil {
					return err
				}
				after := time.Now()
				latencies[i] = append(latencies[i], after.Sub(before))
				operations[i] = operations[i] + n
				before = after
			}
			return nil
		})
	}
	if err := group.Wait(); err != nil {
		return result{}, err
	}
	elapsed := time.Since(start)
	// A round pays for the work that it has set off, which must not fall on the other server's.
	if err := b.AwaitIdle(idleness); err != nil {
		return result{}, err
	}
	cpuAfter, peakBytes, err := b.Usage()
	total := 0.0
	for _, n := range operations {
		total += float64(n)
	}
	sorted := slices.Concat(latencies...)
	slices.Sort(sorted)
	return result{
		cpuMicros:  float64((cpuAfter - cpuBefore).Microseconds()) / total,
		throughput: total / elapsed.Seconds(),
		p50Millis:  sorted[len(sorted)/2].Seconds() * 1000,
		p99Millis:  sorted[len(sorted)*99/100].Seconds() * 1000,
		peakMiB:    float64(peakBytes) / (1 << 20),
	}, err
}
