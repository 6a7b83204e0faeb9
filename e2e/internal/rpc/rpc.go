// Package rpc calls any method of etcd's API by name, over gRPC or the JSON
// gateway, so that one test covers both. Responses come back as JSON and
// errors as gRPC statuses, whichever way they travelled.
package rpc

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// A Transport is one way to reach a member.
type Transport struct {
	Name string
	Dial func(tb testing.TB, url string, tlsConfig *tls.Config) Caller
}

// Transports are gRPC and JSON.
var Transports = []Transport{{"gRPC", dialGRPC}, {"JSON", dialJSON}}

// Methods holds every method of the API under its short name, such as "Range".
var Methods = func() map[string]protoreflect.MethodDescriptor {
	all := map[string]protoreflect.MethodDescriptor{}
	for _, message := range []proto.Message{&pb.PutRequest{}, &v3lockpb.LockRequest{}, &v3electionpb.LeaderRequest{}} {
		services := message.ProtoReflect().Descriptor().ParentFile().Services()
		for i := range services.Len() {
			methods := services.Get(i).Methods()
			for j := range methods.Len() {
				all[string(methods.Get(j).Name())] = methods.Get(j)
			}
		}
	}
	return all
}()

// A Stream is a call in progress.
type Stream interface {
	Send(proto.Message) error
	// CloseSend ends the requests.
	CloseSend()
	// Receive returns the next response, or io.EOF.
	Receive() ([]byte, error)
	// Close abandons the call.
	Close()
}

// A Caller is a connection to a member.
type Caller struct {
	// Open starts a call, with a token unless that is empty.
	Open func(ctx context.Context, method, token string) Stream
}

// Call sends one request and returns the first response. For RangeStream it
// returns all of them, merged.
func (c Caller) Call(ctx context.Context, method, token string, req proto.Message) ([]byte, error) {
	stream := c.Open(ctx, method, token)
	defer stream.Close()
	_ = stream.Send(req) // Receive reports why a call failed
	stream.CloseSend()
	if method != "RangeStream" {
		return stream.Receive()
	}
	merged := &pb.RangeStreamResponse{}
	for {
		body, err := stream.Receive()
		if errors.Is(err, io.EOF) {
			return encode(merged)
		}
		chunk := &pb.RangeStreamResponse{}
		if err == nil {
			err = protojson.Unmarshal(body, chunk)
		}
		if err != nil {
			return nil, err
		}
		proto.Merge(merged, chunk)
	}
}

var encode = protojson.MarshalOptions{UseProtoNames: true}.Marshal
