package replica_test

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/testcluster"
)

// cluster is members on a simulated clock, of which the first leads. Its slices are by member.
type cluster struct {
	*testing.T
	network  *testcluster.Network
	adjust   func(*replica.Options)
	machines []*machine
	options  []replica.Options
	members  []*replica.Replica
}

// machine is what a member runs on, with the faults that a test can turn on.
type machine struct {
	node.SystemClock
	// logStalled and storeStalled make each sync of the log, or of a table file, take a minute.
	logStalled, storeStalled atomic.Bool
	// applyTime is what each batch of entries takes, and clockError what the date is off by.
	applyTime, clockError atomic.Int64
	usedBytes             atomic.Uint64
}

func (m *machine) Now() time.Time { return time.Now().Add(time.Duration(m.clockError.Load())) }

func (m *machine) Applied(*state.Effects) { time.Sleep(time.Duration(m.applyTime.Load())) }

func (m *machine) MaybeError(op errorfs.Op) error {
	syncs := op.Kind == errorfs.OpFileSyncData || op.Kind == errorfs.OpFileSync
	inLog, inTable := strings.HasPrefix(op.Path, "data/log/"), strings.HasSuffix(op.Path, ".sst")
	if syncs && (inLog && m.logStalled.Load() || inTable && m.storeStalled.Load()) {
		time.Sleep(time.Minute)
	}
	return nil
}

func (m *machine) String() string { return "a test's machine" }

// simulate runs a test on three members.
func simulate(t *testing.T, adjust func(*replica.Options), test func(*cluster)) {
	simulateSize(t, 3, adjust, test)
}

func simulateSize(t *testing.T, size int, adjust func(*replica.Options), test func(*cluster)) {
	testcluster.Simulate(t, func(t *testing.T) {
		c := &cluster{T: t, network: testcluster.NewNetwork(), adjust: adjust}
		for i := range size {
			c.addMachine(testcluster.Hosts(size))
			c.check(c.start(i))
		}
		<-c.members[0].Node.Ready()
		c.check(c.leader().Control.TransferLeadership(t.Context(), c.members[0].Node.ID()))
		test(c)
	})
}

// addMachine prepares the next member, of the given initial cluster.
func (c *cluster) addMachine(hosts []string) {
	m := &machine{}
	o := testcluster.Options(c.network, hosts[len(c.members)], hosts)
	o.FS, o.Clock = meteredDisk{errorfs.Wrap(vfs.NewCrashableMem(), m), m}, m
	o.DiskReserveBytes = reserveBytes
	if c.adjust != nil {
		c.adjust(&o)
	}
	c.machines, c.options, c.members = append(c.machines, m), append(c.options, o), append(c.members, nil)
}

// addLearner has one more member join, and waits until it is ready.
func (c *cluster) addLearner() {
	i := len(c.members)
	hosts := testcluster.Hosts(i + 1)
	_, _, err := c.members[0].Members.Add(c.Context(), hosts[i:], true)
	c.check(err)
	c.addMachine(hosts)
	c.options[i].Founding.Join = true
	c.check(c.start(i))
	<-c.members[i].Node.Ready()
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) start(i int) error {
	r, err := replica.Open(c.Context(), c.options[i])
	if err == nil {
		c.Cleanup(func() { c.check(r.Close()) })
		r.Group.Subscribe(group.Subscriber{Applied: c.machines[i].Applied})
		r.Start(c.network.Listen(c.options[i].Name))
		c.members[i] = r
	}
	return err
}

func (c *cluster) restart(i int) {
	c.check(c.members[i].Close())
	c.check(c.start(i))
	<-c.members[i].Node.Ready()
}

// cutOff parts one member from the others that are given, both ways.
func (c *cluster) cutOff(member int, others ...int) {
	for _, other := range others {
		c.network.SetLink(c.options[member].Name, c.options[other].Name, testcluster.Link{Cut: true})
		c.network.SetLink(c.options[other].Name, c.options[member].Name, testcluster.Link{Cut: true})
	}
}

func (c *cluster) leader() *replica.Replica {
	time.Sleep(time.Second)
	return c.members[slices.IndexFunc(c.members, func(r *replica.Replica) bool { return r.Group.Leadership().Leader == r.Node.ID() })]
}

func (c *cluster) put(r *replica.Replica, key string, lease int64) error {
	_, err := r.Group.Propose(c.Context(), command.Command{Op: &pb.PutRequest{Key: []byte(key), Lease: lease}})
	return err
}

// load has the first member propose a put in each interval, until stop is called.
func (c *cluster) load(interval time.Duration) (stop func()) {
	ctx, stop := context.WithCancel(c.Context())
	r := c.members[0]
	go func() {
		for ctx.Err() == nil {
			r.Group.Submit(ctx, command.Command{Op: &pb.PutRequest{Key: []byte("load")}})
			time.Sleep(interval)
		}
	}()
	return stop
}

func (c *cluster) grant(ttl int64) int64 {
	granted, err := c.members[1].Leases.Grant(c.Context(), auth.Identity{}, &pb.LeaseGrantRequest{TTL: ttl})
	c.check(err)
	return granted.ID
}
