package harness

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// ReadyLine is what both servers log once they can serve.
const ReadyLine = "ready to serve client requests"

// Options describe a cluster.
type Options struct {
	Kind Kind     // default Quorate
	Size int      // default 1
	Args []string // more flags for every member
	// Binary, if set, is run in place of the one that Kind builds.
	Binary string
	// PKI, if set, puts mutual TLS on the client and peer ports.
	PKI *PKI
	// RoundTrip, if set, is added between the members of a cluster that Start makes.
	RoundTrip time.Duration
}

// A Cluster is a set of members with their data in a temporary directory.
type Cluster struct {
	Options
	Dir     string
	Members []*Member

	named   int // members so far, of which a test may have dropped some
	clients []*clientv3.Client
	proxies []net.Listener
}

// A Member is one server. Its Process is that of its latest start.
type Member struct {
	*Process
	Name, DataDir      string
	ClientURL, PeerURL string
	// SQLURL connects as postgres to the database postgres. Only Quorate has one.
	SQLURL string
	// Args are the flags of the next start.
	Args []string

	cluster *Cluster
}

// Start runs a new cluster and waits until every member is ready.
func Start(options Options) (*Cluster, error) {
	c, err := Prepare(options)
	if err != nil {
		return nil, err
	}
	for _, m := range c.Members {
		m.Args = append(m.Args, "--initial-cluster="+c.InitialCluster())
		if c.RoundTrip > 0 {
			front, behind, err := m.ListenInFront()
			if err != nil {
				c.Close()
				return nil, err
			}
			c.proxies = append(c.proxies, front)
			go Delay(front, behind, c.RoundTrip)
		}
	}
	if err := c.StartAll(); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Prepare lays a cluster out, but neither starts its members nor tells them of
// each other.
func Prepare(options Options) (*Cluster, error) {
	options.Kind = cmp.Or(options.Kind, Quorate)
	dir, err := os.MkdirTemp("", string(options.Kind)+"-e2e-")
	if err != nil {
		return nil, err
	}
	c := &Cluster{Options: options, Dir: dir}
	for range cmp.Or(options.Size, 1) {
		c.NewMember()
	}
	return c, nil
}

// NewMember lays out one more member, without starting it.
func (c *Cluster) NewMember() *Member {
	scheme := "http://"
	if c.PKI != nil {
		scheme = "https://"
	}
	c.named++
	name := fmt.Sprintf("m%d", c.named)
	m := &Member{
		Name: name, DataDir: filepath.Join(c.Dir, name), cluster: c,
		ClientURL: scheme + FreeAddress(), PeerURL: scheme + FreeAddress(),
	}
	m.Args = []string{
		"--name=" + name, "--data-dir=" + m.DataDir,
		"--listen-client-urls=" + m.ClientURL, "--advertise-client-urls=" + m.ClientURL,
		"--listen-peer-urls=" + m.PeerURL, "--initial-advertise-peer-urls=" + m.PeerURL,
	}
	if c.Kind == Quorate {
		address := FreeAddress()
		m.SQLURL = "postgres://postgres@" + address + "/postgres"
		m.Args = append(m.Args, "--listen-sql-urls=postgres://"+address)
	}
	if c.PKI != nil {
		m.Args = append(m.Args, c.PKI.serverArgs()...)
	}
	m.Args = append(m.Args, c.Args...)
	c.Members = append(c.Members, m)
	return m
}

// Join adds a member as a learner, starts it, and promotes it as soon as it has caught up.
func (c *Cluster) Join(client *clientv3.Client) (*Member, error) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Hour)
	defer cancel()
	m := c.NewMember()
	added, err := client.MemberAddAsLearner(ctx, []string{m.PeerURL})
	// etcd refuses until its members have been connected for some seconds.
	for deadline := time.Now().Add(Patience); errors.Is(err, rpctypes.ErrUnhealthy) && time.Now().Before(deadline); {
		time.Sleep(200 * time.Millisecond)
		added, err = client.MemberAddAsLearner(ctx, []string{m.PeerURL})
	}
	if err != nil {
		return nil, err
	}
	if err := m.Launch("--initial-cluster="+c.InitialCluster(), "--initial-cluster-state=existing"); err != nil {
		return nil, err
	}
	for ; m.Running() && ctx.Err() == nil; time.Sleep(200 * time.Millisecond) {
		if _, err := client.MemberPromote(ctx, added.Member.ID); err == nil {
			return m, nil
		}
	}
	return nil, fmt.Errorf("%s did not catch up:\n%s", m.Name, m.Tail())
}

// InitialCluster is the value of --initial-cluster that lists all Members.
func (c *Cluster) InitialCluster() string {
	var entries []string
	for _, m := range c.Members {
		entries = append(entries, m.Name+"="+m.PeerURL)
	}
	return strings.Join(entries, ",")
}

// StartAll starts the members that are not running, and waits for them.
func (c *Cluster) StartAll() error {
	for _, m := range c.Members {
		if !m.Running() {
			if err := m.Launch(); err != nil {
				return err
			}
		}
	}
	for _, m := range c.Members {
		if err := m.WaitFor(ReadyLine); err != nil {
			return err
		}
	}
	return nil
}

// Launch starts the member's process, with extra flags for this start only.
func (m *Member) Launch(extra ...string) (err error) {
	binary := m.cluster.Binary
	if binary == "" {
		if binary, err = m.cluster.Kind.Binary(); err != nil {
			return err
		}
	}
	cmd := exec.Command(binary, m.Args...)
	cmd.Args = append(cmd.Args, extra...)
	m.Process, err = Spawn(cmd)
	return err
}

// Start is Launch, and then waits until the member is ready, which takes a quorum.
func (m *Member) Start(extra ...string) error {
	if err := m.Launch(extra...); err != nil {
		return err
	}
	return m.WaitFor(ReadyLine)
}

// Running reports whether the member was started and has not exited.
func (m *Member) Running() bool { return m.Process != nil && m.Process.Running() }

// ClientConfig is for reaching the given members, or all.
func (c *Cluster) ClientConfig(members ...*Member) clientv3.Config {
	if len(members) == 0 {
		members = c.Members
	}
	cfg := clientv3.Config{Logger: zap.NewNop(), MaxCallSendMsgSize: 64 << 20}
	for _, m := range members {
		cfg.Endpoints = append(cfg.Endpoints, m.ClientURL)
	}
	if c.PKI != nil {
		cfg.TLS = c.PKI.ClientTLS(c.PKI.Client)
	}
	return cfg
}

// Client connects to the given members, or to all. Close closes it.
func (c *Cluster) Client(members ...*Member) (*clientv3.Client, error) {
	client, err := clientv3.New(c.ClientConfig(members...))
	if err == nil {
		c.clients = append(c.clients, client)
	}
	return client, err
}

// Leader waits until a running member says that it leads.
func (c *Cluster) Leader() (*Member, error) {
	client, err := clientv3.New(c.ClientConfig())
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		for _, m := range c.Members {
			if !m.Running() {
				continue
			}
			ctx, cancel := context.WithTimeout(context.Background(), time.Second)
			status, err := client.Status(ctx, m.ClientURL)
			cancel()
			if err == nil && status.Leader == status.Header.MemberId {
				return m, nil
			}
		}
	}
	return nil, errors.New("no member leads")
}

// Follower returns a running member other than the leader.
func (c *Cluster) Follower() (*Member, error) {
	leader, err := c.Leader()
	if err != nil {
		return nil, err
	}
	for _, m := range c.Members {
		if m != leader && m.Running() {
			return m, nil
		}
	}
	return nil, errors.New("no follower is running")
}

// Usage sums the CPU time and the peak memory of the running members.
func (c *Cluster) Usage() (cpu time.Duration, peakBytes int64, err error) {
	for _, m := range c.Members {
		if m.Running() {
			used, cpuErr := m.CPU()
			peak, peakErr := m.PeakMemory()
			cpu = cpu + used
			peakBytes = peakBytes + peak
			err = errors.Join(err, cpuErr, peakErr)
		}
	}
	return cpu, peakBytes, err
}

// Close kills the members and removes their data.
func (c *Cluster) Close() {
	for _, proxy := range c.proxies {
		defer proxy.Close()
	}
	for _, client := range c.clients {
		client.Close()
	}
	for _, m := range c.Members {
		if m.Running() {
			m.Kill()
		}
	}
	os.RemoveAll(c.Dir)
}
