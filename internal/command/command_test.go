package command

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/mvcc"
)

var (
	span     = mvcc.Span{Start: []byte("a"), End: []byte("b")}
	id       = TxnID{1, 2, 3}
	examples = []any{
		&AddMember{7, []string{"http://a"}, true, 1},
		&Announce{"a", []string{"http://b"}, []string{"postgres://c"}, Version},
		&CheckState{},
		&CheckPart{3, []byte("k"), 4},
		&ExpireLeases{[]LeaseRef{{-1, 2}}},
		&CheckpointLeases{[]LeaseCheckpoint{{LeaseRef{1, 2}, 3}}},
		&Commit{id, []mvcc.Span{{Start: []byte("a")}}, 4, mvcc.Writes("w"), &Load{id, 8}, Staged{5, id, span}, true, 6, []mvcc.Span{span}, &LockEpoch{[]byte("f"), 7}, &KeyChanges{[]KeyGuard{{[]byte("k"), 2, 3}}, []mvcc.Span{{Start: []byte("a")}}, 4, []KeyWrite{{mvcc.Write{Key: []byte("k"), Value: []byte("v")}, 5, "u"}}}, []auth.Change{{ID: 1, Before: []byte("b"), After: []byte("a")}}, [][]byte{[]byte("m")}},
		&Stage{id, 4, true, []mvcc.Writes{mvcc.Writes("w")}},
		&DropStage{id},
		&BeginLoad{id},
		&LoadPiece{id, true, mvcc.LoadPiece{File: 1, Offset: 2, Data: []byte("d"), Last: true}},
		&DropLoad{id},
		&SetCounter{[]byte("k"), -4, true},
		&CompactTables{9},
	}
)

func encodeEntry(tb testing.TB, id ProposalID, commands ...Command) []byte {
	data := id.Append(nil)
	for _, c := range commands {
		encoded, err := c.Append(nil)
		if err != nil {
			tb.Fatal(err)
		}
		data = append(data, encoded...)
	}
	return data
}

func TestOperationsReadBack(t *testing.T) {
	for _, op := range examples {
		want := Command{auth.Identity{User: "u", Revision: 3}, 4, op}
		if _, got, err := Decode(encodeEntry(t, ProposalID{}, want), nil); err != nil || !reflect.DeepEqual(got, []Command{want}) {
			t.Errorf("%+v reads back as %+v, %v", op, got, err)
		}
	}
}

// A member of the first release stops at an operation that it does not know.
func TestNewOperationsNameTheirVersion(t *testing.T) {
	for kind, newOp := range kinds {
		inFirstRelease := kind <= 45 || kind >= 50 && kind <= 54
		if newOp == nil || inFirstRelease {
			continue
		}
		if op, ok := newOp().(Versioned); !ok || op.Since() < 2 {
			t.Errorf("%T may be proposed to members that do not know it", newOp())
		}
	}
}

// fill sets every field of a message, so that one which etcd adds cannot be dropped unnoticed.
func fill(m protoreflect.Message, choice, depth int) {
	fields := m.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		if oneof := field.ContainingOneof(); oneof != nil && oneof.Fields().Get(choice%oneof.Fields().Len()) != field {
			continue
		}
		switch field.Kind() {
		case protoreflect.MessageKind:
			if !field.IsList() {
				fill(m.Mutable(field).Message(), choice, depth)
			}
			for j := 0; field.IsList() && j < depth; j++ {
				fill(m.Mutable(field).List().AppendMutable().Message(), j, depth-2)
			}
		case protoreflect.BytesKind:
			m.Set(field, protoreflect.ValueOfBytes([]byte(field.Name())))
		case protoreflect.BoolKind:
			m.Set(field, protoreflect.ValueOfBool((i+choice)%3 != 0))
		case protoreflect.EnumKind:
			m.Set(field, protoreflect.ValueOfEnum(1))
		default:
			m.Set(field, protoreflect.ValueOfInt64(int64(-1-i)))
		}
	}
}

func TestRequestsReadBack(t *testing.T) {
	for choice := range 3 {
		for _, want := range []proto.Message{&pb.PutRequest{}, &pb.TxnRequest{}, &pb.DeleteRangeRequest{}} {
			fill(want.ProtoReflect(), choice, 5)
			if _, got, err := Decode(encodeEntry(t, ProposalID{}, Command{Op: want}), nil); err != nil || !proto.Equal(got[0].Op.(proto.Message), want) {
				t.Errorf("%v reads back as %v, %v", want, got, err)
			}
		}
	}
}

func TestFormatIsStable(t *testing.T) {
	entry := encodeEntry(t, ProposalID{1, 2, 3, 4, 5}, Command{Op: &pb.PutRequest{Key: []byte("k"), Value: []byte("v")}})
	if got, want := hex.EncodeToString(entry), "02010203040a"+"01000000"+"016b017600000000"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	for _, op := range append(examples, &pb.TxnRequest{Compare: []*pb.Compare{{Key: []byte("k")}}, Success: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{}}, {}}}) {
		f.Add(encodeEntry(f, ProposalID{Member: 1}, Command{Op: op}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		id, commands, err := Decode(data, nil)
		if err != nil {
			return
		}
		canonical := encodeEntry(t, id, commands...)
		if id, commands, err = Decode(canonical, nil); err != nil || !bytes.Equal(encodeEntry(t, id, commands...), canonical) {
			t.Errorf("%x does not read back: %v", canonical, err)
		}
	})
}
