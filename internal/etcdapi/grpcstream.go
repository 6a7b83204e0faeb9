package etcdapi

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"sync/atomic"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/encoding"
	"google.golang.org/grpc/mem"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/quoratedb/quorate/internal/memory"
	"github.com/quoratedb/quorate/internal/wakeup"
)

// grpcStream is the messages of one gRPC call, each within the member's memory.
//
// gRPC would take in a whole request before it told us of it. So we read the length of each message
// ourselves, and reserve memory before we ask for the rest. Until then, HTTP/2's flow control keeps
// all but the first streamWindowBytes with the client.
type grpcStream struct {
	*call
	server    grpc.ServerStream
	transport messageReader
	metrics   *metrics
	maxBytes  int
	// unary keeps the request's memory until the call ends.
	unary  bool
	header [5]byte // whether the message is compressed, and its length
}

// messageReader is what grpc-go's server stream offers below RecvMsg.
type messageReader interface {
	ReadMessageHeader(header []byte) error
	Read(n int) (mem.BufferSlice, error)
	RecvCompress() string
}

const (
	// requestCopies counts a request as it was decoded, as a command, in its entry, in Raft, in the
	// log's buffer and in the store's batch.
	requestCopies = 6
	// decodedPartBytes is the most that a nested message, or an element of a list, takes once decoded.
	decodedPartBytes = 160
	// awaitedMessageBytes is the size from which a response keeps its memory until it has left.
	awaitedMessageBytes = 16 << 10
)

var errCutShort = status.Error(codes.Internal, "quorate: the request was cut short")

func (s *grpcStream) RecvMsg(message any) error {
	if err := s.transport.ReadMessageHeader(s.header[:]); errors.Is(err, io.EOF) && s.unary {
		return errCutShort
	} else if err != nil {
		return err
	}
	compressed := s.header[0] != 0
	size := int(binary.BigEndian.Uint32(s.header[1:]))
	switch {
	case size > s.maxBytes:
		return status.Errorf(codes.ResourceExhausted, "grpc: received message larger than max (%d vs. %d)", size, s.maxBytes)
	case size <= freeMessageBytes && !compressed:
		return s.receive(size, message.(proto.Message), nil)
	case s.unary:
		s.openAccount()
		return s.receiveLarge(size, compressed, message.(proto.Message), &s.request)
	}
	// A stream receives on one goroutine while it answers on another.
	account := s.client.pool.Open(memory.Etcd)
	defer account.Close()
	return s.receiveLarge(size, compressed, message.(proto.Message), new(account.Reserve("the request")))
}

func (s *grpcStream) receiveLarge(size int, compressed bool, message proto.Message, held *memory.Reservation) error {
	arrivedBytes := min(size, streamWindowBytes)
	if err := s.client.calls.take(arrivedBytes); err != nil {
		return err
	}
	decodedBytes := size
	if compressed {
		decodedBytes = s.maxBytes
	}
	err := held.Grow(s, requestCopies*decodedBytes)
	s.client.calls.giveBack(arrivedBytes)
	if err != nil {
		return err
	}
	if size > streamWindowBytes {
		_, stop := s.client.hangUpIfStalled()
		defer stop()
	}
	return s.receive(size, message, held)
}

// receive reads and decodes the message whose header has been read. A small one has no reservation.
func (s *grpcStream) receive(size int, message proto.Message, held *memory.Reservation) error {
	pieces, err := s.transport.Read(size)
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errCutShort
	} else if err != nil {
		return err
	}
	buffer := pieces.MaterializeToBuffer(buffers)
	pieces.Free()
	defer buffer.Free()
	data := buffer.ReadOnlyData()
	if s.header[0] != 0 {
		if data, err = s.decompress(buffer); err != nil {
			return err
		}
	}
	s.metrics.receivedBytes.Add(uint64(len(data)))
	if held != nil {
		parts := countParts(data, message.ProtoReflect().Descriptor(), 0)
		if err := held.Resize(s, requestCopies*len(data)+parts*decodedPartBytes); err != nil {
			return err
		}
	}
	// Every message that we receive into is new, so there is nothing to reset.
	if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(data, message); err != nil {
		return status.Errorf(codes.Internal, "grpc: error unmarshalling request: %v", err)
	}
	return nil
}

func (s *grpcStream) decompress(compressed mem.Buffer) (data []byte, err error) {
	compressor := encoding.GetCompressor(s.transport.RecvCompress())
	if compressor == nil {
		return nil, status.Error(codes.Internal, "quorate: the request is marked as compressed, and names no encoding")
	}
	source := mem.BufferSlice{compressed}.Reader()
	defer source.Close()
	plain, err := compressor.Decompress(source)
	if err == nil {
		data, err = io.ReadAll(io.LimitReader(plain, int64(s.maxBytes)+1))
	}
	switch {
	case err != nil:
		return nil, status.Errorf(codes.Internal, "grpc: failed to decompress the message: %v", err)
	case len(data) > s.maxBytes:
		return nil, status.Errorf(codes.ResourceExhausted, "grpc: received message after decompression larger than max %d", s.maxBytes)
	}
	return data, nil
}

// countParts counts the nested messages of an encoded one. Each may be two bytes long, and decode to
// a hundred. It stops where the decoder will give up.
func countParts(data []byte, of protoreflect.MessageDescriptor, depth int) (parts int) {
	for len(data) > 0 && depth <= protowire.DefaultRecursionLimit {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			break
		}
		if field := of.Fields().ByNumber(number); field != nil && field.Message() != nil && kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			nested, _ := protowire.ConsumeBytes(data[tagSize:])
			parts += 1 + countParts(nested, field.Message(), depth+1)
		}
		data = data[size:]
	}
	return parts
}

// SendMsg returns once a large message has left the member, since gRPC would queue any number. The
// call keeps the memory for its next answer.
func (s *grpcStream) SendMsg(message any) error {
	size := messageSize(message)
	s.metrics.sentBytes.Add(uint64(size))
	// A watch stream has the memory for its own messages.
	if _, isWatch := message.(*watchMessage); !isWatch {
		if err := s.hold(s, size); err != nil {
			return err
		}
	}
	if size < awaitedMessageBytes {
		encoded, err := encodeMessage(message, size, buffers)
		if err != nil {
			return err
		}
		return s.server.SendMsg(encoded)
	}
	progress, stop := s.client.hangUpIfStalled()
	defer stop()
	d := &departure{progress: progress, left: wakeup.NewSignal()}
	encoded, err := encodeMessage(message, size, d)
	if err == nil {
		err = s.server.SendMsg(encoded)
	}
	if err != nil {
		return err
	}
	return d.wait(s)
}

// departure is the buffer pool of one large message, and so learns when gRPC has written all of it.
type departure struct {
	buffers  atomic.Int64
	progress func()
	left     wakeup.Signal
}

func (d *departure) Get(length int) *[]byte {
	d.buffers.Add(1)
	return buffers.Get(length)
}

func (d *departure) Put(buffer *[]byte) {
	buffers.Put(buffer)
	d.progress()
	if d.buffers.Add(-1) == 0 {
		d.left.Raise()
	}
}

func (d *departure) wait(ctx context.Context) error {
	select {
	case <-d.left:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// serveGRPC runs one call. Unary ones are registered as streams too, so that they read their own request.
func (d *dispatcher) serveGRPC(m *method, server grpc.ServerStream) error {
	ctx := server.Context()
	encodedCopies := 1
	if m.FullName() == rangeMethod {
		encodedCopies = 0 // See encodeRangeInPieces.
	}
	c, err := connectionOf(ctx).client.begin(ctx, m, encodedCopies)
	if err != nil {
		return err
	}
	defer c.end()
	messages := &grpcStream{
		call: c, server: server, transport: grpc.ServerTransportStreamFromContext(ctx).(messageReader),
		metrics: d.metrics, maxBytes: maxMessageBytes(d.cfg), unary: m.call != nil,
	}
	if m.call == nil {
		return d.invokeStream(c, m, messages)
	}
	response, err := d.invoke(c, m, messages.RecvMsg)
	if err != nil {
		return err
	}
	return messages.SendMsg(response)
}

var rangeMethod = newMethod(pb.KV_Range_FullMethodName, delegated).FullName()
