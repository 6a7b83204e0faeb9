package state

import (
	"fmt"
	"log/slog"
	"math"
	"strings"
	"testing"

	"github.com/cockroachdb/datadriven"
	"github.com/cockroachdb/pebble/v2/vfs"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// pair is two members that apply the same entries. The first proposes them all, and so builds the
// replies. The second is restarted after each. They must never differ.
type pair struct {
	*testing.T
	fs       vfs.FS
	members  [2]*Machine
	sequence uint64
}

func (p *pair) check(err error) {
	p.Helper()
	if err != nil {
		p.Fatal(err)
	}
}

func (p *pair) open(i int) {
	store, err := mvcc.Open(mvcc.Options{
		FS: p.fs, Dir: fmt.Sprint(i), MemoryBytes: 4 << 20, Logger: slog.New(slog.DiscardHandler), Fault: func(err error) { p.Error(err) },
	}, 0)
	p.check(err)
	p.members[i], err = Open(store, uint64(i+1))
	p.check(err)
}

func (p *pair) apply(id command.ProposalID, term uint64, c command.Command) string {
	encoded, err := c.Append(nil)
	p.check(err)
	entry := &raftpb.Entry{Index: new(p.members[0].Summary().Index + 1), Term: &term, Data: append(id.Append(nil), encoded...)}
	out := []string{"superseded"}
	p.check(p.members[0].Apply([]*raftpb.Entry{entry}, func(e *Effects) {
		for _, outcome := range e.OwnProposals {
			out[0] = show(outcome.Results[0].Response, outcome.Results[0].Refusal)
		}
		for _, event := range e.Events.All {
			out = append(out, fmt.Sprintf("event: %s deleted=%t value=%q revision=%d previous=%q",
				event.Key, event.Deleted, event.Record.Value, event.Record.Mod, event.Previous.Value))
		}
	}))
	p.check(p.members[1].Apply([]*raftpb.Entry{entry}, func(*Effects) {}))
	p.check(p.members[1].store.Flush(nil))
	p.check(p.members[1].store.Close())
	p.open(1)
	if first, second := p.hash(0), p.hash(1); first != second {
		p.Fatalf("the members differ: %x and %x", first, second)
	}
	return strings.Join(out, "\n")
}

func (p *pair) hash(i int) [2]uint32 {
	unpaced := func() error { return nil }
	sum, err := view(p.members[i], func(v *mvcc.View) (uint32, error) { return Hash(v, unpaced) })
	p.check(err)
	history, err := view(p.members[i], func(v *mvcc.View) (uint32, error) { return HashHistory(v, unpaced) })
	p.check(err)
	return [2]uint32{sum, history}
}

func show(response any, refusal error) string {
	if refusal != nil {
		return "refused: " + refusal.Error()
	}
	if message, ok := response.(proto.Message); ok {
		return strings.Join(strings.Fields(prototext.MarshalOptions{}.Format(message)), " ")
	}
	return "done"
}

// parse reads a script's command: the name of one of etcd's requests, over its fields.
func (p *pair) parse(d *datadriven.TestData) any {
	if d.Cmd == "Expire" {
		var lease command.LeaseRef
		d.ScanArgs(p.T, "id", &lease.ID)
		d.ScanArgs(p.T, "serial", &lease.Serial)
		return &command.ExpireLeases{Leases: []command.LeaseRef{lease}}
	}
	kind, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("etcdserverpb." + d.Cmd + "Request"))
	p.check(err)
	request := kind.New().Interface()
	p.check(prototext.Unmarshal([]byte(d.Input), request))
	return request
}

// FuzzApply gives the state machine any request of etcd's, with no API in front of it. It may
// refuse, but a fault would stop every member, at every start.
func FuzzApply(f *testing.F) {
	requests := []proto.Message{
		&pb.AuthUserAddRequest{Name: "u", HashedPassword: "$2a$10$not-base64"},
		&pb.AuthUserChangePasswordRequest{Name: "u", HashedPassword: "$"},
		&pb.AuthRoleGrantPermissionRequest{Name: "r"},
		&pb.InternalAuthenticateRequest{},
		&pb.LeaseGrantRequest{ID: 1, TTL: 5},
		&pb.PutRequest{Key: []byte("a"), Lease: 1},
		&pb.DeleteRangeRequest{Key: []byte("a"), RangeEnd: []byte{0}},
		&pb.TxnRequest{Compare: []*pb.Compare{{}}, Success: []*pb.RequestOp{{}}},
		&pb.LeaseRevokeRequest{ID: 1},
		&pb.CompactionRequest{Revision: 2},
		&pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE},
	}
	for kind, request := range requests {
		data, _ := proto.Marshal(request)
		f.Add(uint8(kind), data)
	}
	f.Fuzz(func(t *testing.T, kind uint8, data []byte) {
		request := requests[int(kind)%len(requests)].ProtoReflect().New().Interface()
		if proto.Unmarshal(data, request) != nil {
			return
		}
		p := newPair(t)
		for i, op := range []proto.Message{&pb.LeaseGrantRequest{ID: 1}, &pb.PutRequest{Key: []byte("a"), Lease: 1}, request, request} {
			p.apply(command.ProposalID{Member: 1, Sequence: uint64(i + 1), Term: 1}, 1, command.Command{Op: op})
		}
	})
}

func newPair(t *testing.T) *pair {
	p := &pair{T: t, fs: vfs.NewMem()}
	for i := range p.members {
		p.open(i)
		p.check(p.members[i].Reconfigure(&Cluster{Members: []Member{{ID: 1}, {ID: 2}}}))
		t.Cleanup(func() { p.check(p.members[i].store.Close()) })
	}
	return p
}

func TestScripts(t *testing.T) {
	datadriven.Walk(t, "testdata", func(t *testing.T, path string) {
		p := newPair(t)
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			c := command.Command{Op: p.parse(d)}
			if request, ok := c.Op.(*pb.RangeRequest); ok {
				return show(p.members[1].Range(auth.Identity{}, request, math.MaxInt, &Meter{Limit: MaxAnswerBytes}))
			}
			p.sequence++
			id, term := command.ProposalID{Member: 1, Incarnation: 1, Sequence: p.sequence, Term: 1}, uint64(1)
			d.MaybeScanArgs(t, "incarnation", &id.Incarnation)
			d.MaybeScanArgs(t, "sequence", &id.Sequence)
			d.MaybeScanArgs(t, "proposed-in", &id.Term)
			d.MaybeScanArgs(t, "term", &term)
			d.MaybeScanArgs(t, "leader-term", &c.LeaderTerm)
			return p.apply(id, term, c)
		})
	})
}
