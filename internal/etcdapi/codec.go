package etcdapi

import (
	"math/bits"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec passes on what grpcStream has encoded. The health service goes through it like any protobuf codec.
type codec struct{}

func (codec) Name() string { return "proto" }

func (codec) Marshal(message any) (mem.BufferSlice, error) {
	if encoded, ok := message.(mem.BufferSlice); ok {
		return encoded, nil
	}
	return encodeMessage(message, messageSize(message), buffers)
}

func (codec) Unmarshal(data mem.BufferSlice, message any) error {
	return proto.Unmarshal(data.Materialize(), message.(proto.Message))
}

// pieceBytes is the size of the buffers of a very large message.
const pieceBytes = 256 << 10

// encodeMessage has encoders of our own for the messages that carry the bulk of the data.
func encodeMessage(message any, size int, pool mem.BufferPool) (mem.BufferSlice, error) {
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := appendMessage(make([]byte, 0, size), message)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	if response, ok := message.(*pb.RangeResponse); ok && size > pieceBytes {
		return encodeRangeInPieces(response, pool), nil
	}
	buffer := pool.Get(size)
	var err error
	*buffer, err = appendMessage((*buffer)[:0], message)
	return mem.BufferSlice{mem.NewBuffer(buffer, pool)}, err
}

// encodeRangeInPieces takes each key out of the response as it encodes it. So a large range never is
// in memory twice.
func encodeRangeInPieces(r *pb.RangeResponse, pool mem.BufferPool) (pieces mem.BufferSlice) {
	piece := pool.Get(pieceBytes)
	*piece = (*piece)[:0]
	write := func(data []byte) {
		for len(data) > 0 {
			if len(*piece) == cap(*piece) {
				pieces = append(pieces, mem.NewBuffer(piece, pool))
				piece = pool.Get(pieceBytes)
				*piece = (*piece)[:0]
			}
			n := min(len(data), cap(*piece)-len(*piece))
			*piece = append(*piece, data[:n]...)
			data = data[n:]
		}
	}
	field := appendHeader(nil, r.Header)
	write(field)
	for i, kv := range r.Kvs {
		r.Kvs[i] = nil
		if nestedSize(keyValueSize(kv)) <= cap(*piece)-len(*piece) {
			*piece = appendKeyValue(*piece, kv)
			continue
		}
		field = appendKeyValue(field[:0], kv)
		write(field)
	}
	write(appendRangeEnd(field[:0], r))
	return append(pieces, mem.NewBuffer(piece, pool))
}

func messageSize(message any) int {
	switch m := message.(type) {
	case *watchMessage:
		return m.size()
	case *pb.RangeResponse:
		return rangeResponseSize(m)
	case *pb.RangeStreamResponse:
		return nestedSize(rangeResponseSize(m.RangeResponse))
	}
	return proto.Size(message.(proto.Message))
}

// appendMessage must follow messageSize, which leaves sizes in the message.
func appendMessage(dst []byte, message any) ([]byte, error) {
	switch m := message.(type) {
	case *watchMessage:
		return m.append(dst), nil
	case *pb.RangeResponse:
		return appendRangeResponse(dst, m), nil
	case *pb.RangeStreamResponse:
		return appendRangeResponse(appendNested(dst, 1, rangeResponseSize(m.RangeResponse)), m.RangeResponse), nil
	}
	return proto.MarshalOptions{UseCachedSize: true}.MarshalAppend(dst, message.(proto.Message))
}

// bufferPool has a class for each power of two. gRPC's own has few classes and
// clears what it hands out, which for a page of keys costs more than filling it.
type bufferPool struct{ classes [maxPooledBits + 1]sync.Pool }

const maxPooledBits = 22

var buffers = &bufferPool{}

func (p *bufferPool) Get(length int) *[]byte {
	class := bits.Len(uint(max(length, 1) - 1))
	capacity := length
	if class <= maxPooledBits {
		if buffer, ok := p.classes[class].Get().(*[]byte); ok {
			*buffer = (*buffer)[:length]
			return buffer
		}
		capacity = 1 << class
	}
	buffer := make([]byte, length, capacity)
	return &buffer
}

func (p *bufferPool) Put(buffer *[]byte) {
	if class := bits.Len(uint(cap(*buffer))) - 1; class >= 0 && class <= maxPooledBits {
		p.classes[class].Put(buffer)
	}
}
