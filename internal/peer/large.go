package peer

import (
	"encoding/binary"
	"fmt"
	"io"
	"net"

	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/wire"
)

// A large frame has the same bytes as any other, but its bulk is not copied on either side. Protobuf
// lets a message's fields come in any order, so the entries go last, and in each of them its data.

// largeFrameBytes is the size from which that is done.
const largeFrameBytes = 2 << 20

var (
	entriesField = (*raftpb.Message)(nil).ProtoReflect().Descriptor().Fields().ByName("entries").Number()
	dataField    = (*raftpb.Entry)(nil).ProtoReflect().Descriptor().Fields().ByName("Data").Number()
)

func (f frame) isLarge() bool {
	size := len(f.body)
	for _, e := range f.message.GetEntries() {
		size += len(e.GetData())
	}
	return size >= largeFrameBytes
}

// pieces returns the frame's bytes in slices, of which the large ones point into the frame.
func (f frame) pieces() (net.Buffers, error) {
	head := wire.Writer(make([]byte, lengthBytes))
	f.writeHead(&head)
	pieces := net.Buffers{head, f.body}
	if f.message != nil {
		encoded, err := marshalWithout(f.message, entriesField)
		if err != nil {
			return nil, err
		}
		pieces = append(pieces, encoded)
	}
	for _, e := range f.message.GetEntries() {
		encoded, err := marshalWithout(e, dataField)
		if err != nil {
			return nil, err
		}
		if e.Data != nil {
			encoded = appendFieldHead(encoded, dataField, len(e.Data))
		}
		pieces = append(pieces, append(appendFieldHead(nil, entriesField, len(encoded)+len(e.Data)), encoded...), e.Data)
	}
	size := -lengthBytes
	for _, piece := range pieces {
		size += len(piece)
	}
	binary.BigEndian.PutUint32(head, uint32(size))
	return pieces, nil
}

func appendFieldHead(dst []byte, field protowire.Number, length int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.BytesType), uint64(length))
}

func marshalWithout(m proto.Message, omitted protowire.Number) ([]byte, error) {
	rest := m.ProtoReflect().New()
	for field, value := range m.ProtoReflect().Range {
		if field.Number() != omitted {
			rest.Set(field, value)
		}
	}
	rest.SetUnknown(m.ProtoReflect().GetUnknown())
	return proto.Marshal(rest.Interface())
}

// readLarge takes memory for the whole frame only once a good part of it has come, so that a wrong
// length costs little.
func readLarge(r io.Reader, size int) ([]byte, error) {
	start := make([]byte, min(size, largeFrameBytes))
	if _, err := io.ReadFull(r, start); err != nil || len(start) == size {
		return start, err
	}
	whole := make([]byte, size)
	_, err := io.ReadFull(r, whole[copy(whole, start):])
	return whole, err
}

// unmarshalInPlace returns a message whose entries' data point into encoded.
func unmarshalInPlace(encoded []byte) (*raftpb.Message, error) {
	m := new(raftpb.Message)
	return m, unmarshalExcept(encoded, m, entriesField, func(entry []byte) error {
		e := new(raftpb.Entry)
		m.Entries = append(m.Entries, e)
		return unmarshalExcept(entry, e, dataField, func(data []byte) error {
			e.Data = data[:len(data):len(data)]
			return nil
		})
	})
}

// unmarshalExcept merges all fields into m but one, whose values it passes to take.
func unmarshalExcept(encoded []byte, m proto.Message, except protowire.Number, take func([]byte) error) (err error) {
	for len(encoded) > 0 && err == nil {
		field, kind, length := protowire.ConsumeField(encoded)
		switch {
		case length < 0:
			return fmt.Errorf("a Raft message is malformed: %w", protowire.ParseError(length))
		case field == except && kind == protowire.BytesType:
			_, _, tagLength := protowire.ConsumeTag(encoded)
			value, _ := protowire.ConsumeBytes(encoded[tagLength:])
			err = take(value)
		default:
			err = proto.UnmarshalOptions{Merge: true}.Unmarshal(encoded[:length], m)
		}
		encoded = encoded[length:]
	}
	return err
}
