package command

import (
	"bytes"
	"encoding/hex"
	"reflect"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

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
		&ExpireLeases{[]LeaseRef{{-1, 2}}},
		&CheckpointLeases{[]LeaseCheckpoint{{LeaseRef{1, 2}, 3}}},
		&Commit{id, []mvcc.Span{{Start: []byte("a")}}, 4, mvcc.Writes("w"), id, 5, span, true, 6, []mvcc.Span{span}, &Fence{[]byte("f"), 7}, &KeyChanges{[]KeyGuard{{[]byte("k"), 2, 3}}, []mvcc.Span{{Start: []byte("a")}}, 4, []KeyWrite{{mvcc.Write{Key: []byte("k"), Value: []byte("v")}, 5, "u"}}}, []auth.Change{{ID: 1, Before: []byte("b"), After: []byte("a")}}, [][]byte{[]byte("m")}},
		&Stage{id, 4, true, []mvcc.Writes{mvcc.Writes("w")}},
		&DropStage{id},
		&SetCounter{[]byte("k"), -4, true},
		&CompactTables{9},
	}
)

func encodeEntry(tb testing.TB, stamp Stamp, commands ...Command) []byte {
	data := stamp.Append(nil)
	for _, c := range commands {
		encoded, err := c.Encode()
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
		if _, got, err := Decode(encodeEntry(t, Stamp{}, want), nil); err != nil || !reflect.DeepEqual(got, []Command{want}) {
			t.Errorf("%+v reads back as %+v, %v", op, got, err)
		}
	}
}

func TestFormatIsStable(t *testing.T) {
	entry := encodeEntry(t, Stamp{1, 2, 3, 4, 5}, Command{Op: &pb.PutRequest{Key: []byte("k"), Value: []byte("v")}})
	if got, want := hex.EncodeToString(entry), "01010203040a"+"0100000006"+"0a016b120176"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func FuzzDecode(f *testing.F) {
	for _, op := range append(examples, &pb.TxnRequest{Compare: []*pb.Compare{{Key: []byte("k")}}}) {
		f.Add(encodeEntry(f, Stamp{Member: 1}, Command{Op: op}))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		stamp, commands, err := Decode(data, nil)
		if err != nil {
			return
		}
		canonical := encodeEntry(t, stamp, commands...)
		if stamp, commands, err = Decode(canonical, nil); err != nil || !bytes.Equal(encodeEntry(t, stamp, commands...), canonical) {
			t.Errorf("%x does not read back: %v", canonical, err)
		}
	})
}
