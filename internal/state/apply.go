package state

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// applier is the state as the store's writer has it: that of readers, plus the batch under way.
type applier struct {
	self          uint64
	clients       *Clients
	batch         *mvcc.Batch
	progress      progress
	cluster       *Cluster
	auth          *auth.State
	leases        map[int64]*Lease
	effects       Effects
	puts, deletes int64
	// applied counts the commands of the entries under way.
	applied        int
	lastCompaction compaction

	// The entry under way.
	proposal      command.ProposalID
	replacedBytes int64
	// answer measures the response to the command under way.
	answer Meter
}

func loadApplier(batch *mvcc.Batch, self uint64, clients *Clients) (a *applier, err error) {
	a = &applier{self: self, clients: clients, batch: batch}
	if a.progress, err = decodeProgress(batch.Marker()); err != nil {
		return nil, err
	}
	return a, cmp.Or(a.loadCluster(), a.loadAuth(), a.loadLeases())
}

func (a *applier) summarize() *Summary {
	return &Summary{
		Index: a.progress.index, Term: a.progress.term, Revision: a.batch.Revision(), Date: a.progress.time,
		Cluster: a.cluster, Voters: a.progress.voters, Auth: a.auth, Leases: len(a.leases), Unswept: a.batch.Unswept(),
		Puts: a.puts, Deletes: a.deletes, lastCompaction: a.lastCompaction,
	}
}

// isAwaited reports whether a client of this member waits for the entry under way. Otherwise nobody
// would read the response, and it is not built. That includes this member's entries from before its restart.
func (a *applier) isAwaited() bool {
	return a.proposal.Member == a.self && a.proposal.Incarnation >= a.clients.Incarnation
}

// applyEntry runs an entry's commands, unless the entry is superseded.
func (a *applier) applyEntry(entry *decodedEntry) error {
	if entry.GetIndex() != a.progress.index+1 {
		return fmt.Errorf("it follows entry %d", a.progress.index)
	}
	if entry.GetTerm() < a.progress.term {
		return fmt.Errorf("its term is %d, and it follows an entry of term %d", entry.GetTerm(), a.progress.term)
	}
	if entry.err != nil {
		return entry.err
	}
	a.proposal = entry.proposal
	a.progress.index = entry.GetIndex()
	a.progress.term = entry.GetTerm()
	if entry.isEmpty || a.cluster.WasRemoved(a.proposal.Member) || !a.progress.accept(a.proposal) {
		return nil
	}

	a.replacedBytes = 0
	a.applied += len(entry.commands)
	a.batch.UseNewFormats(a.isUpgraded())
	var results []Result
	if a.isAwaited() {
		results = make([]Result, len(entry.commands))
		a.effects.OwnProposals = append(a.effects.OwnProposals, Outcome{a.proposal, results})
	}
	for i, c := range entry.commands {
		if c.ChangesMembers() != (entry.GetType() == raftpb.EntryConfChange) {
			return fmt.Errorf("%T stands in an entry of type %v", c.Op, entry.GetType())
		}
		if c.StandsAlone() && len(entry.commands) > 1 {
			return fmt.Errorf("%T stands among %d commands", c.Op, len(entry.commands))
		}
		a.answer = Meter{Limit: a.clients.MaxAnswerBytes}
		response, err := a.applyCommand(c)
		// A refusal must have written nothing. One that has is treated as a fault.
		if err != nil && (!IsRefusal(err) || a.batch.Changed()) {
			return err
		}
		a.batch.FinishRevision(a.progress.time)
		if commit, ok := c.Op.(*command.Commit); ok && commit.ID.Member == a.self {
			a.effects.OwnCommits = append(a.effects.OwnCommits, CommitOutcome{commit.ID, err})
		}
		if a.answer.Incomplete {
			err = errAnswerLost
		}
		if results != nil && err != nil {
			results[i].Refusal = err
		} else if results != nil {
			results[i].Response = response
		}
	}
	return nil
}

func (a *applier) applyCommand(c command.Command) (response any, err error) {
	if c.LeaderTerm != 0 && c.LeaderTerm != a.progress.term {
		return nil, coreerr.ErrLeaderChanged
	}
	if a.replacedBytes > maxReplacedBytes && !a.isUpgraded() {
		return nil, coreerr.ErrOverloaded
	}
	switch op := c.Op.(type) {
	case *pb.PutRequest:
		return a.applyPut(c.Identity, op)
	case *pb.DeleteRangeRequest:
		return a.applyDelete(c.Identity, op)
	case *pb.TxnRequest:
		return a.applyTxn(c.Identity, op)
	case *pb.CompactionRequest:
		return a.compactKeys(op)
	case *pb.AlarmRequest:
		return a.setAlarm(op)

	case *pb.LeaseGrantRequest:
		return a.grantLease(op)
	case *pb.LeaseRevokeRequest:
		return a.revokeLease(c.Identity, op)
	case *command.ExpireLeases:
		return nil, a.expireLeases(op)
	case *command.CheckpointLeases:
		a.checkpointLeases(op)
		return nil, nil

	case *command.AddMember:
		return a.addMember(op)
	case *pb.MemberRemoveRequest:
		return a.removeMember(op.ID)
	case *pb.MemberPromoteRequest:
		return a.promoteMember(op.ID)
	case *pb.MemberUpdateRequest:
		return a.updateMember(op)
	case *command.Announce:
		return nil, a.announce(op)
	case *command.DeclareSQLPassword:
		return nil, a.declareSQLPassword(op.Configured)
	case *command.CheckState:
		a.effects.HashRequested = true
		return a.progress.index, nil
	case *command.CheckPart:
		a.effects.HashRequested = true
		a.effects.PartToHash = new(*op)
		return a.progress.index, nil
	case *command.SetDateBack:
		return nil, a.setDateBack(op.Date)

	case *command.Commit:
		return nil, a.commitTables(op)
	case *command.BeginLoad:
		return a.largeCommits().beginLoad(op), nil
	case *command.LoadPiece:
		return nil, a.largeCommits().writeLoadPiece(op)
	case *command.DropLoad:
		return nil, a.largeCommits().dropLoad(loadName(op.Name))
	case *command.Stage:
		return nil, a.largeCommits().stage(op)
	case *command.DropStage:
		return nil, a.largeCommits().dropStage(stageName(op.ID))
	case *command.SetCounter:
		a.setCounter(op)
		return nil, nil
	case *command.CompactTables:
		return nil, a.compactTables(op.Horizon)

	case proto.Message:
		return a.applyAuth(c.Identity, op)
	}
	return nil, fmt.Errorf("no rule applies %T", c.Op)
}

// header carries the store's revision as it will be once the command under way has finished.
func (a *applier) header() *pb.ResponseHeader {
	revision := a.batch.Revision()
	if a.batch.Changed() {
		revision++
	}
	return &pb.ResponseHeader{Revision: int64(revision)}
}

func (a *applier) loadAuth() (err error) {
	a.auth, err = readAuth(&a.batch.Reader)
	return err
}

func readAuth(r *mvcc.Reader) (*auth.State, error) {
	records := map[string][]byte{}
	if err := r.EachMeta(recordsOf(authRecord), func(name, value []byte) error {
		records[string(name[1:])] = bytes.Clone(value)
		return nil
	}); err != nil {
		return nil, err
	}
	users, err := auth.Load(maps.All(records))
	return users, mvcc.Damaged("users and roles", err)
}

func (a *applier) applyAuth(who auth.Identity, request proto.Message) (response proto.Message, err error) {
	a.auth, response, err = a.auth.Apply(who, request, authWriter{a.batch})
	if err != nil {
		// It touches no disk, so whatever goes wrong there goes wrong alike on every member.
		return nil, coreerr.From(err)
	}
	if headed, ok := response.(interface{ GetHeader() *pb.ResponseHeader }); ok && headed.GetHeader() != nil {
		headed.GetHeader().Revision = int64(a.batch.Revision())
	}
	return response, err
}

type authWriter struct{ batch *mvcc.Batch }

func (w authWriter) Set(name string, value []byte) {
	w.batch.SetMeta(append([]byte{authRecord}, name...), value)
}

func (w authWriter) Delete(name string) { w.batch.DeleteMeta(append([]byte{authRecord}, name...)) }
