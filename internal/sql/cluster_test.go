package sql_test

import (
	"context"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/internal/pgwire"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/sql"
	"github.com/quoratedb/quorate/internal/sql/sqltest"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// cluster is three members that serve SQL on a simulated clock. Member 0 leads at first.
type cluster struct {
	*testing.T
	replicas []*replica.Replica
	servers  []*pgwire.Server
	network  *testcluster.Network
	hosts    []string
}

func simulate(t *testing.T, test func(c *cluster), adjustments ...func(*replica.Options)) {
	testcluster.Simulate(t, func(t *testing.T) {
		c := &cluster{T: t, hosts: testcluster.Hosts(3)}
		c.replicas, c.network = testcluster.Start(t, len(c.hosts), func(r *replica.Replica) {
			engine := sql.NewEngine(r, sql.Options{})
			server := pgwire.NewServer(engine, pgwire.Options{})
			t.Cleanup(engine.Close)
			t.Cleanup(server.Close)
			c.servers = append(c.servers, server)
		}, adjustments...)
		c.lead(0)
		test(c)
	})
}

func (c *cluster) lead(member int) {
	for _, r := range c.replicas {
		if r.Group.Leadership().Leader == r.Node.ID() {
			c.check(r.Control.TransferLeadership(c.Context(), c.replicas[member].Node.ID()))
			return
		}
	}
	c.Fatal("there is no leader")
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

// isolate holds back all that a member sends and is sent, as a stall or a partition does.
func (c *cluster) isolate(member int) {
	for _, other := range c.hosts {
		c.network.SetLink(c.hosts[member], other, testcluster.Link{Cut: true})
		c.network.SetLink(other, c.hosts[member], testcluster.Link{Cut: true})
	}
}

// lag has a follower hear late of what member 0 commits.
func (c *cluster) lag(follower int) {
	c.network.SetLink(c.hosts[0], c.hosts[follower], testcluster.Link{Delay: 200 * time.Millisecond})
}

// client is one session, which fails the test if it gets another answer than is expected.
type client struct {
	*testing.T
	conn *pgconn.PgConn
}

func (c *cluster) connect(member int) client {
	config, err := pgconn.ParseConfig("host=127.0.0.1 user=postgres dbname=postgres password=none sslmode=disable")
	c.check(err)
	config.DialFunc = func(context.Context, string, string) (net.Conn, error) {
		near, far := net.Pipe()
		go c.servers[member].ServeTrusted(far)
		return near, nil
	}
	conn, err := pgconn.ConnectConfig(c.Context(), config)
	c.check(err)
	c.Cleanup(func() { _ = conn.Conn().Close() })
	return client{c.T, conn}
}

func (c client) run(query string) {
	c.Helper()
	_, err := c.conn.Exec(c.Context(), query).ReadAll()
	if err != nil {
		c.Fatalf("%s: %v", query, err)
	}
}

func (c client) expect(query, want string) {
	c.Helper()
	if got := sqltest.Run(c.Context(), c.conn, query); !strings.Contains(got, want) {
		c.Errorf("%s: got %q, want %q", query, got, want)
	}
}
