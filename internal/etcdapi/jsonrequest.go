package etcdapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/memory"
)

const (
	// maxPiecemealBytes is the size up to which a request pays only for what has arrived.
	maxPiecemealBytes = 8 << 10
	// minLargeRequests is how many requests can have paid ahead at once.
	minLargeRequests = 8
)

// A requestReader takes requests from a run of JSON values.
type requestReader struct {
	call    *call
	source  io.Reader
	decoder *json.Decoder
	// maxBytes bounds the text of one request.
	maxBytes int
	// single means that no input is an empty request, and not the end.
	single bool

	// These are about the request that is being read. stopWatching is nil until it turns out large.
	readBytes    int
	held         *memory.Reservation
	stopWatching func()
}

func (g gateway) newRequestReader(c *call, source io.Reader, m *method) *requestReader {
	maxBytes := 2 * maxMessageBytes(g.dispatcher.cfg) // room for base64
	r := &requestReader{call: c, source: source, maxBytes: maxBytes, single: !m.IsStreamingClient()}
	r.decoder = json.NewDecoder(r)
	return r
}

// Read is for the decoder. It reserves memory as the text arrives.
func (r *requestReader) Read(p []byte) (int, error) {
	if r.readBytes >= r.maxBytes {
		return 0, rpctypes.ErrGRPCRequestTooLarge
	}
	n, err := r.source.Read(p[:min(len(p), r.maxBytes-r.readBytes)])
	r.readBytes += n
	if r.readBytes <= freeMessageBytes {
		return n, err
	}
	if shortage := r.reserve(); shortage != nil {
		if r.single {
			// Closing a connection with input unread would reset it, and lose the refusal.
			_, _ = io.CopyN(io.Discard, r.source, int64(r.maxBytes))
		}
		return 0, grpcerr.FromCore(shortage)
	}
	return n, err
}

// reserve pays for the text so far. Past maxPiecemealBytes it takes enough for any usual request at once.
// If many took it bit by bit, they would fill the pool with beginnings, and none could end.
func (r *requestReader) reserve() error {
	textBytes := r.readBytes
	if textBytes > maxPiecemealBytes {
		likelyBytes := int(r.call.client.pool.Limit(memory.Etcd)) / jsonCopies / minLargeRequests
		textBytes = max(textBytes, min(r.maxBytes, likelyBytes))
	}
	if jsonCopies*textBytes <= r.held.Bytes() {
		return nil
	}
	// A wait for memory is no stall of the client's.
	r.endWatch()
	err := r.held.Resize(r.call, jsonCopies*textBytes)
	_, r.stopWatching = r.call.client.hangUpIfStalled()
	return err
}

// endWatch reports whether the request had turned out large.
func (r *requestReader) endWatch() (wasWatched bool) {
	if r.stopWatching == nil {
		return false
	}
	r.stopWatching()
	r.stopWatching = nil
	return true
}

func (r *requestReader) RecvMsg(request any) error {
	if r.single {
		r.call.openAccount()
		r.held = &r.call.request
	} else {
		// A stream receives on one goroutine while it answers on another.
		account := r.call.client.pool.Open(memory.Etcd)
		defer account.Close()
		r.held = new(account.Reserve("the request"))
	}
	text, err := r.next()
	r.held.Shrink(max(r.held.Bytes()-jsonCopies*r.readBytes, 0))
	if err == nil && len(text) > freeMessageBytes {
		err = grpcerr.FromCore(r.held.Grow(r.call, bytes.Count(text, []byte("{"))*decodedPartBytes))
	}
	if err == nil {
		err = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(text, request.(proto.Message))
	}
	_, hasStatus := status.FromError(err)
	switch {
	case errors.Is(err, io.EOF) && r.single:
		return nil
	case hasStatus, errors.Is(err, io.EOF):
		return err
	}
	return status.Error(codes.InvalidArgument, err.Error())
}

// next returns the text of one request.
func (r *requestReader) next() (text json.RawMessage, err error) {
	r.readBytes = 0
	err = r.decoder.Decode(&text)
	if r.endWatch() {
		// The decoder would keep its grown buffer for as long as the stream lasts.
		r.decoder = json.NewDecoder(io.MultiReader(bytes.NewReader(buffered(r.decoder)), r))
	}
	return text, err
}

func buffered(d *json.Decoder) []byte {
	rest, _ := io.ReadAll(d.Buffered()) // It is in memory.
	return rest
}
