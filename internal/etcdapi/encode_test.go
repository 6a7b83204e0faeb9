package etcdapi

import (
	"bytes"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"pgregory.net/rapid"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/watch"
)

// fill draws every field that the message's definition has, so a field that a
// later etcd adds cannot be missed.
func fill(t *rapid.T, message protoreflect.Message) {
	fields := message.Descriptor().Fields()
	for i := range fields.Len() {
		field := fields.Get(i)
		name := string(field.Name())
		switch {
		case field.IsList():
			for range rapid.IntRange(0, 3).Draw(t, name) {
				fill(t, message.Mutable(field).List().AppendMutable().Message())
			}
		case field.Kind() == protoreflect.MessageKind:
			fill(t, message.Mutable(field).Message())
		case field.Kind() == protoreflect.EnumKind:
			message.Set(field, protoreflect.ValueOfEnum(protoreflect.EnumNumber(rapid.Int32Range(0, 1).Draw(t, name))))
		default:
			message.Set(field, protoreflect.ValueOf(map[protoreflect.Kind]*rapid.Generator[any]{
				protoreflect.BoolKind:   rapid.Bool().AsAny(),
				protoreflect.Int64Kind:  rapid.Int64().AsAny(),
				protoreflect.Uint64Kind: rapid.Uint64().AsAny(),
				protoreflect.StringKind: rapid.String().AsAny(),
				protoreflect.BytesKind:  rapid.SliceOfN(rapid.Byte(), 0, 600).AsAny(),
			}[field.Kind()].Draw(t, name)))
		}
	}
}

func marshal(t *rapid.T, message proto.Message) []byte {
	data, err := proto.Marshal(message)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestEncodersAgreeWithTheLibrary(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chunk, watched := &pb.RangeStreamResponse{}, &pb.WatchResponse{}
		fill(t, chunk.ProtoReflect())
		fill(t, watched.ProtoReflect())
		ours := &watchMessage{header: watched.Header, more: watched.Fragment, Response: watch.Response{
			WatchID: watched.WatchId, Created: watched.Created, Canceled: watched.Canceled,
			CancelReason: watched.CancelReason, CompactRevision: mvcc.Revision(watched.CompactRevision),
		}}
		for _, event := range watched.Events {
			ours.Events = append(ours.Events, watch.Event{Field: marshal(t, &pb.WatchResponse{Events: []*mvccpb.Event{event}})})
		}
		for message, reference := range map[any]proto.Message{chunk: chunk, chunk.RangeResponse: chunk.RangeResponse, ours: watched} {
			got, err := codec{}.Marshal(message)
			if want := marshal(t, reference); err != nil || !bytes.Equal(got.Materialize(), want) || messageSize(message) != len(want) {
				t.Fatalf("%T: got %x, %v; want %x", message, got.Materialize(), err, want)
			}
			got.Free()
		}
	})
}

func TestLargeRangeIsEncodedInPieces(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		response := &pb.RangeResponse{}
		fill(t, response.ProtoReflect())
		for _, size := range rapid.SliceOfN(rapid.IntRange(0, 2*pieceBytes), 1, 6).Draw(t, "sizes") {
			response.Kvs = append(response.Kvs, &mvccpb.KeyValue{Value: bytes.Repeat([]byte{byte(size)}, size)})
		}
		want := marshal(t, response)
		if got := encodeRangeInPieces(response, buffers).Materialize(); !bytes.Equal(got, want) {
			t.Fatalf("the pieces differ from the library's %d bytes", len(want))
		}
	})
}
