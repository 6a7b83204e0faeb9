package rpc

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"testing"

	"github.com/gorilla/websocket"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

// Route is the path of a method's JSON form, or "" if it has none.
func Route(method string) string {
	return proto.GetExtension(Methods[method].Options(), annotations.E_Http).(*annotations.HttpRule).GetPost()
}

// dialJSON uses gRPC for the one method without a route.
func dialJSON(tb testing.TB, url string, tlsConfig *tls.Config) Caller {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: tlsConfig}}
	tb.Cleanup(client.CloseIdleConnections)
	fallback := dialGRPC(tb, url, tlsConfig.Clone())
	return Caller{func(ctx context.Context, method, token string) Stream {
		if Route(method) == "" {
			return fallback.Open(ctx, method, token)
		}
		s := &jsonStream{client: client, url: url + Route(method), header: http.Header{}, streams: Methods[method].IsStreamingServer()}
		s.ctx, s.cancel = context.WithCancel(ctx)
		if token != "" {
			s.header.Set("Authorization", token)
		}
		return s
	}}
}

// A jsonStream is a POST if its requests end before the first Receive, and
// otherwise a WebSocket.
type jsonStream struct {
	ctx     context.Context
	cancel  func()
	client  *http.Client
	url     string
	header  http.Header
	streams bool

	mu       sync.Mutex
	unsent   [][]byte
	complete bool
	socket   *websocket.Conn
	next     func() ([]byte, error) // set by the first Receive
	status   int
}

func (s *jsonStream) Send(req proto.Message) error {
	body, err := encode(req)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.socket != nil {
		return s.socket.WriteMessage(websocket.TextMessage, body)
	}
	s.unsent = append(s.unsent, body)
	return nil
}

func (s *jsonStream) CloseSend() { s.complete = true }

func (s *jsonStream) Close() { s.cancel() }

func (s *jsonStream) post() error {
	req, err := http.NewRequestWithContext(s.ctx, http.MethodPost, s.url, bytes.NewReader(bytes.Join(s.unsent, nil)))
	if err != nil {
		return err
	}
	req.Header = s.header
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	context.AfterFunc(s.ctx, func() { resp.Body.Close() })
	decoder := json.NewDecoder(resp.Body)
	s.status = resp.StatusCode
	s.next = func() ([]byte, error) {
		var body json.RawMessage
		err := decoder.Decode(&body)
		return body, err
	}
	return nil
}

func (s *jsonStream) upgrade() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	socket, resp, err := websocket.DefaultDialer.DialContext(s.ctx, strings.Replace(s.url, "http", "ws", 1), s.header)
	if err != nil {
		return err
	}
	resp.Body.Close()
	context.AfterFunc(s.ctx, func() { socket.Close() })
	s.socket = socket
	s.next = func() ([]byte, error) {
		_, body, err := socket.ReadMessage()
		return body, err
	}
	for _, body := range s.unsent {
		if err := socket.WriteMessage(websocket.TextMessage, body); err != nil {
			return err
		}
	}
	return nil
}

type jsonError struct {
	Code    codes.Code
	Message string
}

func (s *jsonStream) Receive() ([]byte, error) {
	if s.next == nil {
		begin := s.upgrade
		if s.complete {
			begin = s.post
		}
		if err := begin(); err != nil {
			return nil, err
		}
	}
	body, err := s.next()
	if err != nil {
		if err != io.EOF { //nolint:errorlint // a clean end is never wrapped
			err = fmt.Errorf("HTTP status %d: %w", s.status, err)
		}
		return nil, err
	}
	var line struct {
		Result json.RawMessage
		Error  *jsonError
	}
	switch {
	case s.streams:
		err = json.Unmarshal(body, &line)
	case s.status != http.StatusOK:
		err = json.Unmarshal(body, &line.Error)
	default:
		line.Result = body
	}
	if err != nil || line.Error == nil {
		return line.Result, err
	}
	if s.status > http.StatusOK && s.status != runtime.HTTPStatusFromCode(line.Error.Code) {
		return nil, fmt.Errorf("HTTP status %d does not go with %s", s.status, body)
	}
	return nil, status.Error(line.Error.Code, line.Error.Message)
}
