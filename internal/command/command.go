// Package command is the format of what goes in the Raft log.
//
// A member packs the commands that are waiting into one entry:
//
//	entry    format  member  incarnation  sequence  term  time  command...
//	command  kind  user  auth revision  leader term  operation
//
// Raft may drop or repeat a proposal without saying so. The [ProposalID] makes that harmless. The state
// machine accepts an entry only in the term that it names, and only if its sequence number is above
// the last that it accepted from that member. Any other entry is superseded, and has no effect.
//
// The log carries outcomes, never SQL, and nothing that applying it would have to draw from a
// clock or a random number. Kind numbers and field orders are part of the stored format.
package command

import (
	"fmt"
	"reflect"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/wire"
)

const format = 2

// ProposalID identifies an entry.
type ProposalID struct {
	Member uint64
	// Incarnation counts the member's starts, and Sequence its entries since the last one.
	Incarnation, Sequence uint64
	Term                  uint64
	// Time is the date by the proposer, in microseconds since 1970, or 0 if it is not sure of that.
	Time int64
}

// Command is one operation, with the conditions that any operation can carry.
type Command struct {
	Identity auth.Identity
	// LeaderTerm, unless 0, marks a leader's own decision, which is refused if it is logged in any other term.
	LeaderTerm uint64
	// Op is one of etcd's request messages or one of this package's operations, by pointer.
	Op any
}

// operation is an Op of our own.
type operation interface {
	Write(w *wire.Writer)
	Read(r *wire.Reader)
}

func op[T any]() any { return new(T) }

// kinds gives each Op its number.
var kinds = [...]func() any{
	1: op[pb.PutRequest],
	2: op[pb.DeleteRangeRequest],
	3: op[pb.TxnRequest],
	4: op[pb.CompactionRequest],
	5: op[pb.AlarmRequest],

	10: op[pb.LeaseGrantRequest],
	11: op[pb.LeaseRevokeRequest],
	12: op[ExpireLeases],
	13: op[CheckpointLeases],

	20: op[pb.AuthEnableRequest],
	21: op[pb.AuthDisableRequest],
	22: op[pb.InternalAuthenticateRequest],
	23: op[pb.AuthUserAddRequest],
	24: op[pb.AuthUserDeleteRequest],
	25: op[pb.AuthUserChangePasswordRequest],
	26: op[pb.AuthUserGrantRoleRequest],
	27: op[pb.AuthUserRevokeRoleRequest],
	28: op[pb.AuthRoleAddRequest],
	29: op[pb.AuthRoleDeleteRequest],
	30: op[pb.AuthRoleGrantPermissionRequest],
	31: op[pb.AuthRoleRevokePermissionRequest],

	40: op[AddMember],
	41: op[pb.MemberRemoveRequest],
	42: op[pb.MemberPromoteRequest],
	43: op[pb.MemberUpdateRequest],
	44: op[Announce],
	45: op[CheckState],
	46: op[SetDateBack],
	47: op[DeclareSQLPassword],
	48: op[CheckPart],

	50: op[Commit],
	51: op[Stage],
	52: op[DropStage],
	53: op[SetCounter],
	54: op[CompactTables],
	55: op[BeginLoad],
	56: op[LoadPiece],
	57: op[DropLoad],
}

var kindOf = func() map[reflect.Type]byte {
	numbers := map[reflect.Type]byte{}
	for kind, newOp := range kinds {
		if newOp != nil {
			numbers[reflect.TypeOf(newOp())] = byte(kind)
		}
	}
	return numbers
}()

// ChangesMembers reports whether the command must travel as a Raft configuration change.
func (c Command) ChangesMembers() bool {
	switch c.Op.(type) {
	case *AddMember, *pb.MemberRemoveRequest, *pb.MemberPromoteRequest:
		return true
	}
	return false
}

// StandsAlone reports whether the command needs an entry to itself. A load's rows cannot be read until its
// entry has ended.
func (c Command) StandsAlone() bool {
	commit, ok := c.Op.(*Commit)
	return ok && commit.Load != nil || c.ChangesMembers()
}

// Append encodes the start of an entry. Encoded commands follow it.
func (s ProposalID) Append(dst []byte) []byte {
	w := wire.Writer(dst)
	w.Byte(format)
	w.Uint(s.Member)
	w.Uint(s.Incarnation)
	w.Uint(s.Sequence)
	w.Uint(s.Term)
	w.Int(s.Time)
	return w
}

// Append encodes the command as it stands in an entry.
func (c Command) Append(dst []byte) (_ []byte, err error) {
	kind, ok := kindOf[reflect.TypeOf(c.Op)]
	if !ok {
		return nil, fmt.Errorf("%T is not a command", c.Op)
	}
	w := wire.Writer(dst)
	w.Byte(kind)
	w.String(c.Identity.User)
	w.Uint(c.Identity.Revision)
	w.Uint(c.LeaderTerm)
	if request, ok := c.Op.(proto.Message); ok {
		err = writeRequest(&w, request)
	} else {
		c.Op.(operation).Write(&w)
	}
	return w, err
}

// Decode reads an entry, appending its commands to dst. They may point into data.
func Decode(data []byte, dst []Command) (ProposalID, []Command, error) {
	r := wire.NewReader(data)
	id, err := readProposalID(r)
	if err != nil {
		return ProposalID{}, nil, err
	}
	for r.More() {
		c, err := read(r)
		if err != nil {
			return ProposalID{}, nil, err
		}
		dst = append(dst, c)
	}
	return id, dst, r.Finish()
}

// DecodeID reads only the start of an entry.
func DecodeID(data []byte) (ProposalID, error) { return readProposalID(wire.NewReader(data)) }

func readProposalID(r *wire.Reader) (ProposalID, error) {
	if found := r.Byte(); found != format {
		return ProposalID{}, fmt.Errorf("the entry has format %d, and this version reads format %d", found, format)
	}
	return ProposalID{Member: r.Uint(), Incarnation: r.Uint(), Sequence: r.Uint(), Term: r.Uint(), Time: r.Int()}, nil
}

func read(r *wire.Reader) (Command, error) {
	kind := int(r.Byte())
	if kind >= len(kinds) || kinds[kind] == nil {
		return Command{}, fmt.Errorf("this version knows no command of kind %d", kind)
	}
	c := Command{Identity: auth.Identity{User: r.Text(), Revision: r.Uint()}, LeaderTerm: r.Uint(), Op: kinds[kind]()}
	if request, ok := c.Op.(proto.Message); ok {
		readRequest(r, request)
	} else {
		c.Op.(operation).Read(r)
	}
	return c, nil
}
