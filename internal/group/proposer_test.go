package group

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/datadriven"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus"
	"github.com/quoratedb/quorate/internal/state"
)

// TestProposer runs the files of testdata/proposer on member 1, in its second incarnation:
//
//	leader id=M term=T                   sets whom it takes for the leader, with 0 for none, and ticks
//	submit NAME... [term=T] [members]    submits commands, bound to a term or changing the members
//	submit NAME... large                 submits commands that do not count as small
//	submit NAME... bulk                  submits commands that each fill an entry
//	grant large=N all=N                  replaces its credit, which is ample at first
//	limit queued=N                       sets the bytes that the queue takes
//	cancel NAME                          has a command's caller give up
//	applied [entry=S] term=T             applies a batch that ends in term T, and accepted its entry S
//	restored [entry=S] term=T            installs a snapshot whose last accepted entry of its own is S
//	wait for=D                           lets time pass, and ticks
//	stop                                 stops it
//
// The output is the entries that reach Raft, and the commands that get their result.
func TestProposer(t *testing.T) {
	datadriven.Walk(t, "testdata/proposer", func(t *testing.T, path string) {
		s := &proposerScript{leadership: &consensus.Leadership{}, cancels: map[string]func(){}, entries: map[uint64]state.Outcome{}}
		s.proposer = &proposer{proposerConfig: proposerConfig{
			member: 1, incarnation: 2, raft: s, date: func() int64 { return 0 },
			fail:    func(err error) { fmt.Fprintln(&s.output, "fault:", err) },
			timeout: 7 * time.Second, resendAfter: 500 * time.Millisecond, maxQueuedBytes: 64, maxBytesInFlight: 3 * maxEntryBytes,
			askForCredit: func() {},
		}, credit: credit{1 << 30, 1 << 30}}
		datadriven.RunTest(t, path, func(t *testing.T, d *datadriven.TestData) string {
			s.output.Reset()
			s.run(t, d)
			s.showResults()
			return cmp.Or(s.output.String(), "ok")
		})
	})
}

// proposerScript plays Raft and the state machine.
type proposerScript struct {
	proposer   *proposer
	now        time.Time
	leadership *consensus.Leadership
	waiting    []namedProposal
	cancels    map[string]func()
	// entries holds, by sequence number, what applying each entry would give.
	entries map[uint64]state.Outcome
	output  strings.Builder
}

type namedProposal struct {
	name string
	*Proposal
}

func (s *proposerScript) Leadership() *consensus.Leadership { return s.leadership }

func (s *proposerScript) Propose(data []byte, _ bool) error {
	id, commands, err := command.Decode(data, nil)
	var names []string
	for _, c := range commands {
		names = append(names, c.Identity.User)
	}
	s.entries[id.Sequence] = state.Outcome{ProposalID: id, Results: make([]state.Result, len(commands))}
	fmt.Fprintf(&s.output, "send entry %d of term %d: %s\n", id.Sequence, id.Term, strings.Join(names, " "))
	return err
}

func (s *proposerScript) run(t *testing.T, d *datadriven.TestData) {
	var id, term, sequence uint64
	d.MaybeScanArgs(t, "id", &id)
	d.MaybeScanArgs(t, "term", &term)
	d.MaybeScanArgs(t, "entry", &sequence)
	switch d.Cmd {
	case "leader":
		s.leadership = &consensus.Leadership{Leader: id, Term: term}
		s.proposer.tick(s.leadership, s.now)
	case "submit":
		var op any = &command.CheckState{}
		if d.HasArg("members") {
			op = &command.AddMember{}
		}
		if d.HasArg("large") {
			op = &pb.PutRequest{Value: make([]byte, smallCommandBytes)}
		}
		if d.HasArg("bulk") {
			op = &pb.PutRequest{Value: make([]byte, maxEntryBytes)}
		}
		for _, arg := range d.CmdArgs {
			if !slices.Contains([]string{"term", "members", "large", "bulk"}, arg.Key) {
				s.submit(t, command.Command{Identity: auth.Identity{User: arg.Key}, LeaderTerm: term, Op: op})
			}
		}
	case "limit":
		d.ScanArgs(t, "queued", &s.proposer.maxQueuedBytes)
	case "grant":
		var c credit
		d.ScanArgs(t, "large", &c.large)
		d.ScanArgs(t, "all", &c.all)
		s.proposer.grant(c, s.now)
	case "cancel":
		s.cancels[d.CmdArgs[0].Key]()
	case "applied":
		var outcomes []state.Outcome
		if sequence != 0 {
			outcomes = append(outcomes, s.entries[sequence])
		}
		s.proposer.applied(outcomes, term, s.now)
	case "restored":
		s.proposer.restored(s.proposer.incarnation, sequence, term, s.now)
	case "wait":
		var length time.Duration
		d.ScanArgs(t, "for", &length)
		s.now = s.now.Add(length)
		s.proposer.tick(s.leadership, s.now)
	case "stop":
		s.proposer.stop()
	default:
		d.Fatalf(t, "unknown command")
	}
}

// submit takes a command whose user is its name in the script.
func (s *proposerScript) submit(t *testing.T, c command.Command) {
	ctx, cancel := context.WithCancel(context.Background())
	s.cancels[c.Identity.User] = cancel
	p := newProposal(ctx, c)
	if err := p.encode(c); err != nil {
		t.Fatal(err)
	}
	s.waiting = append(s.waiting, namedProposal{c.Identity.User, p})
	s.proposer.enqueue(p, s.now)
}

func (s *proposerScript) showResults() {
	s.waiting = slices.DeleteFunc(s.waiting, func(p namedProposal) bool {
		switch {
		case !p.finished:
		case p.result.Refusal != nil:
			fmt.Fprintf(&s.output, "%s: %v\n", p.name, p.result.Refusal)
		default:
			fmt.Fprintf(&s.output, "%s: applied\n", p.name)
		}
		return p.finished
	})
}
