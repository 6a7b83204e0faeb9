package etcdapi

import (
	"encoding/binary"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quoratedb/quorate/internal/watch"
)

// These encoders give the bytes that the protobuf library would, several times
// faster, and a test holds them to it. All of their field numbers are below 16,
// so a tag is one byte.

func numberSize[T int64 | uint64](n T) int {
	if n == 0 {
		return 0
	}
	return 1 + protowire.SizeVarint(uint64(n))
}

func appendNumber[T int64 | uint64](dst []byte, field byte, n T) []byte {
	if n == 0 {
		return dst
	}
	return binary.AppendUvarint(append(dst, field<<3|byte(protowire.VarintType)), uint64(n))
}

func flag(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}

func nestedSize(size int) int { return 1 + protowire.SizeBytes(size) }

// appendNested starts a field whose size bytes the caller appends.
func appendNested(dst []byte, field byte, size int) []byte {
	return binary.AppendUvarint(append(dst, field<<3|byte(protowire.BytesType)), uint64(size))
}

func bytesSize[T []byte | string](data T) int {
	if len(data) == 0 {
		return 0
	}
	return nestedSize(len(data))
}

func appendBytes[T []byte | string](dst []byte, field byte, data T) []byte {
	if len(data) == 0 {
		return dst
	}
	return append(appendNested(dst, field, len(data)), data...)
}

func headerBodySize(h *pb.ResponseHeader) int {
	return numberSize(h.ClusterId) + numberSize(h.MemberId) + numberSize(h.Revision) + numberSize(h.RaftTerm)
}

func headerSize(h *pb.ResponseHeader) int {
	if h == nil {
		return 0
	}
	return nestedSize(headerBodySize(h))
}

func appendHeader(dst []byte, h *pb.ResponseHeader) []byte {
	if h == nil {
		return dst
	}
	dst = appendNested(dst, 1, headerBodySize(h))
	dst = appendNumber(dst, 1, h.ClusterId)
	dst = appendNumber(dst, 2, h.MemberId)
	dst = appendNumber(dst, 3, h.Revision)
	return appendNumber(dst, 4, h.RaftTerm)
}

func keyValueSize(kv *mvccpb.KeyValue) int {
	return bytesSize(kv.Key) + numberSize(kv.CreateRevision) + numberSize(kv.ModRevision) +
		numberSize(kv.Version) + bytesSize(kv.Value) + numberSize(kv.Lease)
}

func rangeResponseSize(r *pb.RangeResponse) int {
	size := headerSize(r.Header) + numberSize(flag(r.More)) + numberSize(r.Count)
	for _, kv := range r.Kvs {
		size += nestedSize(keyValueSize(kv))
	}
	return size
}

func appendRangeResponse(dst []byte, r *pb.RangeResponse) []byte {
	dst = appendHeader(dst, r.Header)
	for _, kv := range r.Kvs {
		dst = appendKeyValue(dst, kv)
	}
	return appendRangeEnd(dst, r)
}

func appendKeyValue(dst []byte, kv *mvccpb.KeyValue) []byte {
	dst = appendNested(dst, 2, keyValueSize(kv))
	dst = appendBytes(dst, 1, kv.Key)
	dst = appendNumber(dst, 2, kv.CreateRevision)
	dst = appendNumber(dst, 3, kv.ModRevision)
	dst = appendNumber(dst, 4, kv.Version)
	dst = appendBytes(dst, 5, kv.Value)
	return appendNumber(dst, 6, kv.Lease)
}

func appendRangeEnd(dst []byte, r *pb.RangeResponse) []byte {
	dst = appendNumber(dst, 3, flag(r.More))
	return appendNumber(dst, 4, r.Count)
}

// A watchMessage is a WatchResponse whose events are already encoded.
type watchMessage struct {
	watch.Response
	header *pb.ResponseHeader
	// more marks a fragment that is not the last.
	more bool
}

func (m *watchMessage) size() int {
	size := headerSize(m.header) + numberSize(m.WatchID) + numberSize(flag(m.Created)) + numberSize(flag(m.Canceled)) +
		numberSize(int64(m.CompactRevision)) + bytesSize(m.CancelReason) + numberSize(flag(m.more))
	for _, event := range m.Events {
		size += len(event.Field)
	}
	return size
}

func (m *watchMessage) append(dst []byte) []byte {
	dst = appendHeader(dst, m.header)
	dst = appendNumber(dst, 2, m.WatchID)
	dst = appendNumber(dst, 3, flag(m.Created))
	dst = appendNumber(dst, 4, flag(m.Canceled))
	dst = appendNumber(dst, 5, int64(m.CompactRevision))
	dst = appendBytes(dst, 6, m.CancelReason)
	dst = appendNumber(dst, 7, flag(m.more))
	for _, event := range m.Events {
		dst = append(dst, event.Field...)
	}
	return dst
}
