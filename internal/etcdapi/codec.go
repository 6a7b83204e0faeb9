package etcdapi

import (
	"math/bits"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// codec is gRPC's protobuf codec, with encoders of our own for the messages
// that carry the bulk of the data.
type codec struct{ metrics *metrics }

func (codec) Name() string { return "proto" }

func (c codec) Marshal(message any) (mem.BufferSlice, error) {
	size := messageSize(message)
	c.metrics.sentBytes.Add(uint64(size))
	if mem.IsBelowBufferPoolingThreshold(size) {
		data, err := appendMessage(make([]byte, 0, size), message)
		return mem.BufferSlice{mem.SliceBuffer(data)}, err
	}
	buffer := buffers.Get(size)
	var err error
	*buffer, err = appendMessage((*buffer)[:0], message)
	return mem.BufferSlice{mem.NewBuffer(buffer, buffers)}, err
}

func (c codec) Unmarshal(data mem.BufferSlice, message any) error {
	c.metrics.receivedBytes.Add(uint64(data.Len()))
	buffer := data.MaterializeToBuffer(buffers)
	defer buffer.Free()
	// Every message that we receive into is new, so there is nothing to reset.
	return proto.UnmarshalOptions{Merge: true}.Unmarshal(buffer.ReadOnlyData(), message.(proto.Message))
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
