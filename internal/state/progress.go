package state

import (
	"slices"

	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// progress is how far the log has been applied. It is stored with every batch, as that batch's
// marker.
type progress struct {
	index, term uint64
	// time is the latest that any entry has carried. Only a SetDateBack makes it fall.
	time      int64
	proposers []proposer
	// voters and learners repeat the cluster's, so that a marker alone describes a snapshot.
	voters, learners []uint64
}

// proposer is the last entry that was accepted from a member.
type proposer struct{ member, incarnation, sequence uint64 }

func (p *progress) proposer(member uint64) proposer {
	for _, known := range p.proposers {
		if known.member == member {
			return known
		}
	}
	return proposer{}
}

// accept reports whether the entry being applied takes effect, and if so notes it. It does not if it
// is superseded: if it was logged in another term than it was proposed in, or after a later entry of
// its member, which includes a copy of itself.
func (p *progress) accept(id command.ProposalID) bool {
	last := p.proposer(id.Member)
	if id.Term != p.term || id.Incarnation < last.incarnation ||
		id.Incarnation == last.incarnation && id.Sequence <= last.sequence {
		return false
	}
	p.forget(id.Member)
	p.proposers = append(p.proposers, proposer{id.Member, id.Incarnation, id.Sequence})
	p.time = max(p.time, id.Time)
	return true
}

func (p *progress) forget(member uint64) {
	p.proposers = slices.DeleteFunc(p.proposers, func(known proposer) bool { return known.member == member })
}

func (p *progress) encode() []byte {
	w := make(wire.Writer, 0, 128)
	w.Uint(p.index)
	w.Uint(p.term)
	w.Int(p.time)
	wire.WriteList(&w, p.proposers, func(w *wire.Writer, p proposer) {
		w.Uint(p.member)
		w.Uint(p.incarnation)
		w.Uint(p.sequence)
	})
	wire.WriteList(&w, p.voters, (*wire.Writer).Uint)
	wire.WriteList(&w, p.learners, (*wire.Writer).Uint)
	return w
}

func decodeProgress(marker []byte) (progress, error) {
	if len(marker) == 0 {
		return progress{}, nil
	}
	r := wire.NewReader(marker)
	p := progress{
		index: r.Uint(), term: r.Uint(), time: r.Int(),
		proposers: wire.ReadList(r, func(r *wire.Reader) proposer { return proposer{r.Uint(), r.Uint(), r.Uint()} }),
		voters:    wire.ReadList(r, (*wire.Reader).Uint),
		learners:  wire.ReadList(r, (*wire.Reader).Uint),
	}
	return p, mvcc.Damaged("progress", r.Finish())
}

// Describe tells Raft what a store with the given marker holds.
func Describe(marker []byte) (*raftpb.SnapshotMetadata, error) {
	p, err := decodeProgress(marker)
	return describe(p.index, p.term, p.voters, p.learners), err
}

// Describe tells Raft what the state holds.
func (s *Summary) Describe() *raftpb.SnapshotMetadata {
	voters, learners := s.Cluster.roles()
	return describe(s.Index, s.Term, voters, learners)
}

func describe(index, term uint64, voters, learners []uint64) *raftpb.SnapshotMetadata {
	return &raftpb.SnapshotMetadata{
		Index: &index, Term: &term,
		ConfState: raftpb.EnsureConfState(&raftpb.ConfState{Voters: voters, Learners: learners}),
	}
}
