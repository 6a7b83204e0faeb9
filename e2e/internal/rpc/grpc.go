package rpc

import (
	"context"
	"crypto/tls"
	"fmt"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"
)

func dialGRPC(tb testing.TB, url string, tlsConfig *tls.Config) Caller {
	security := insecure.NewCredentials()
	if tlsConfig != nil {
		security = credentials.NewTLS(tlsConfig)
	}
	_, address, _ := strings.Cut(url, "://")
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(security))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { conn.Close() })
	return Caller{func(ctx context.Context, name, token string) Stream {
		if token != "" {
			ctx = metadata.AppendToOutgoingContext(ctx, "token", token)
		}
		s := &grpcStream{method: Methods[name]}
		ctx, s.cancel = context.WithCancel(ctx)
		desc := &grpc.StreamDesc{ClientStreams: s.method.IsStreamingClient(), ServerStreams: s.method.IsStreamingServer()}
		s.stream, s.err = conn.NewStream(ctx, desc, fmt.Sprintf("/%s/%s", s.method.Parent().FullName(), name))
		return s
	}}
}

type grpcStream struct {
	method protoreflect.MethodDescriptor
	stream grpc.ClientStream
	err    error // of opening the stream
	cancel func()
}

func (s *grpcStream) Send(req proto.Message) error {
	if s.err != nil {
		return s.err
	}
	return s.stream.SendMsg(req)
}

func (s *grpcStream) CloseSend() {
	if s.err == nil {
		_ = s.stream.CloseSend() // it never fails
	}
}

func (s *grpcStream) Receive() ([]byte, error) {
	if s.err != nil {
		return nil, s.err
	}
	resp := dynamicpb.NewMessage(s.method.Output())
	if err := s.stream.RecvMsg(resp); err != nil {
		return nil, err
	}
	return encode(resp)
}

func (s *grpcStream) Close() { s.cancel() }
