package peer

import (
	"bufio"
	"bytes"
	"testing"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

func FuzzFrames(f *testing.F) {
	for _, example := range []frame{
		{kind: callFrame, id: 300, code: 2, body: bytes.Repeat([]byte("longer than the buffer "), 4)},
		{kind: raftFrame, message: &raftpb.Message{Type: raftpb.MsgApp.Enum(), Entries: []*raftpb.Entry{{Data: []byte("x")}}}},
	} {
		data, err := example.append(nil)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(data)
	}
	read := func(data []byte) (frame, int, error) {
		return readFrame(bufio.NewReaderSize(bytes.NewReader(data), 32))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		first, _, err := read(data)
		if err != nil {
			return
		}
		again, err := first.append(nil)
		if err != nil {
			t.Fatal(err)
		}
		second, size, err := read(again)
		if err != nil || size != len(again) || second.kind != first.kind || second.id != first.id || second.code != first.code ||
			!bytes.Equal(second.body, first.body) || !proto.Equal(second.message, first.message) {
			t.Errorf("%+v reads back as %+v, %v", first, second, err)
		}
		pieces, err := first.pieces()
		if err != nil {
			t.Fatal(err)
		}
		for _, inPlace := range []bool{false, true} {
			large, err := decodeFrame(bytes.Join(pieces, nil)[lengthBytes:], inPlace)
			if err != nil || !bytes.Equal(large.body, first.body) || !proto.Equal(large.message, first.message) {
				t.Errorf("in pieces, %+v reads back as %+v, %v", first, large, err)
			}
		}
	})
}
