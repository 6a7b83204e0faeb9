package consensus

import (
	"errors"
	"fmt"
	"log/slog"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/consensus/raftlog"
)

// TestScripts runs the files of testdata. Nothing moves in them unless a command says so:
//
//	cluster voters=N           starts members 1 to N
//	campaign M                 has member M stand for election
//	tick M [times=N]           ticks it
//	propose M data=D           offers it an entry
//	read M                     asks it for a read index
//	append M, apply M          runs its appender or its applier once
//	deliver M                  gives it the messages that are on their way to it
//	drop M                     loses those
//	disconnect M peer=P        tells it that the connection from P has closed
//	stall M for=D              has its append hang for that long
//	lose-log M                 restarts it with an empty log
//	truncate M through=I       asks it to drop entries
//	stabilize [M...] [quiet]   runs these members, or all, until they have nothing to do
//	status                     shows all members
//
// The output is what the members send, sync and apply.
func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		c := &cluster{T: t, now: time.Unix(0, 0)}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			c.output.Reset()
			c.run(t, d)
			if c.output.Len() == 0 || d.HasArg("quiet") {
				return "ok"
			}
			return c.output.String()
		})
	})
}

type cluster struct {
	*testing.T
	now     time.Time
	voters  []uint64
	members []*member
	output  strings.Builder
}

// member is a driver, and its Application.
type member struct {
	cluster *cluster
	driver  *Driver
	inbox   []*raftpb.Message
	applied raftlog.Position
}

func (c *cluster) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *cluster) newMember(id uint64) *member {
	logger := slog.New(slog.DiscardHandler)
	m := &member{cluster: c, applied: raftlog.Position{Index: 1, Term: 1}}
	options := raftlog.Options{FS: vfs.NewMem(), Dir: "log", SegmentBytes: 1 << 20, CacheBytes: 1 << 20, Logger: logger}
	c.check(raftlog.Create(options, m.applied))
	log, err := raftlog.Open(options)
	c.check(err)
	c.Cleanup(func() { c.check(log.Close()) })
	m.driver, err = New(Config{
		ID: id, Log: log, App: m, Heartbeat: 100 * time.Millisecond, ElectionTimeout: time.Second,
		Now: func() time.Time { return c.now }, Logger: logger,
	})
	c.check(err)
	return m
}

func (c *cluster) run(t *testing.T, d *datadriven.TestData) {
	var named []*member
	for _, arg := range d.CmdArgs {
		if id, err := strconv.Atoi(arg.Key); err == nil {
			named = append(named, c.members[id-1])
		}
	}
	switch d.Cmd {
	case "cluster":
		var size uint64
		d.ScanArgs(t, "voters", &size)
		for id := range size {
			c.voters = append(c.voters, id+1)
		}
		for _, id := range c.voters {
			c.members = append(c.members, c.newMember(id))
		}
	case "stabilize":
		if named == nil {
			named = c.members
		}
		stabilize(named)
	case "status":
		for _, m := range c.members {
			m.showStatus()
		}
	default:
		named[0].run(t, d)
	}
}

func stabilize(members []*member) {
	for busy := true; busy; {
		busy = false
		for _, m := range members {
			busy = busy || len(m.inbox) > 0 || !m.driver.appends.idle() || !m.driver.applies.idle()
			m.deliver()
			m.work(m.driver.appends)
			m.work(m.driver.applies)
		}
	}
}

func (m *member) run(t *testing.T, d *datadriven.TestData) {
	c, driver := m.cluster, m.driver
	switch d.Cmd {
	case "campaign":
		c.check(driver.drive((*raft.RawNode).Campaign))
	case "tick":
		times := 1
		d.MaybeScanArgs(t, "times", &times)
		for range times {
			driver.Tick()
		}
	case "propose":
		var data string
		d.ScanArgs(t, "data", &data)
		if err := driver.Propose([]byte(data), false); err != nil {
			m.say("refuses: %v", err)
		}
	case "read":
		driver.ReadIndex([]byte("read"))
	case "append":
		m.work(driver.appends)
	case "apply":
		m.work(driver.applies)
	case "deliver":
		m.deliver()
	case "drop":
		m.inbox = nil
	case "disconnect":
		var peer uint64
		d.ScanArgs(t, "peer", &peer)
		driver.PeerDisconnected(peer)
	case "stall":
		var length time.Duration
		d.ScanArgs(t, "for", &length)
		driver.appendingSince.Store(new(c.now))
		c.now = c.now.Add(length)
	case "lose-log":
		c.members[driver.ID-1] = c.newMember(driver.ID)
	case "truncate":
		var through uint64
		d.ScanArgs(t, "through", &through)
		c.check(driver.TruncateLog(through))
	default:
		d.Fatalf(t, "unknown command")
	}
}

func (m *member) deliver() {
	messages := m.inbox
	m.inbox = nil
	m.driver.Step(messages...)
}

func (m *member) work(q *queue) {
	if jobs := q.take(nil); len(jobs) > 0 {
		m.driver.runJobs(q, jobs)
	}
}

func (m *member) say(format string, args ...any) {
	fmt.Fprintf(&m.cluster.output, "%d %s\n", m.driver.ID, fmt.Sprintf(format, args...))
}

func (m *member) showStatus() {
	d := m.driver
	first, err := d.Log.FirstIndex()
	m.cluster.check(err)
	m.say("leader=%d term=%d log=(%d,%d] commit=%d applied=%d",
		d.Leadership().Leader, d.Leadership().Term, first-1, d.Log.Last().Index, d.Commit(), m.applied.Index)
}

func (m *member) Send(message *raftpb.Message) {
	text := fmt.Sprintf("-> %d %s", message.GetTo(), strings.TrimPrefix(message.GetType().String(), "Msg"))
	switch message.GetType() {
	case raftpb.MsgApp:
		text += fmt.Sprintf(" after=%d entries=%d commit=%d", message.GetIndex(), len(message.Entries), message.GetCommit())
	case raftpb.MsgAppResp, raftpb.MsgReadIndexResp:
		text += fmt.Sprintf(" index=%d", message.GetIndex())
	}
	if message.GetReject() {
		text += " rejected"
	}
	m.say("%s", text)
	to := m.cluster.members[message.GetTo()-1]
	to.inbox = append(to.inbox, proto.CloneOf(message))
}

func (m *member) Flush() {}

func (m *member) Applied() *raftpb.SnapshotMetadata {
	return &raftpb.SnapshotMetadata{
		Index: new(m.applied.Index), Term: new(m.applied.Term),
		ConfState: raftpb.EnsureConfState(&raftpb.ConfState{Voters: m.cluster.voters}),
	}
}

func (m *member) Voters() ([]uint64, uint64) { return m.cluster.voters, m.applied.Term }

func (m *member) Apply(entries []*raftpb.Entry) ([]ConfChange, error) {
	for _, e := range entries {
		m.applied = raftlog.Position{Index: e.GetIndex(), Term: e.GetTerm()}
		m.say("applies %d %q", e.GetIndex(), e.GetData())
	}
	return nil, nil
}

// Origin reads data of the form MEMBER.SEQUENCE.TERM.
func (m *member) Origin(data []byte) (o Origin, known bool) {
	_, err := fmt.Sscanf(string(data), "%d.%d.%d", &o.Member, &o.Sequence, &o.Term)
	return o, err == nil
}

func (m *member) Install(uint64) error { return errors.ErrUnsupported }

func (m *member) ReadConfirmed(read raft.ReadState) {
	m.say("may %s at %d", read.RequestCtx, read.Index)
}

func (m *member) Synced(time.Duration) {
	hard := m.driver.Log.HardState()
	m.say("syncs last=%d term=%d vote=%d commit=%d", m.driver.Log.Last().Index, hard.Term, hard.Vote, hard.Commit)
}

func (m *member) Fault(err error) { m.say("stops: %v", err) }
