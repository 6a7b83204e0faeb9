package etcdapi

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/websocket"
	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/grpcerr"
)

// gateway serves the methods as JSON, at the routes that their protobuf
// definitions give.
type gateway struct {
	dispatcher *dispatcher
	routes     map[string]*method
}

func newGateway(d *dispatcher) gateway {
	g := gateway{d, map[string]*method{}}
	for _, m := range d.methods {
		if rule := proto.GetExtension(m.Options(), annotations.E_Http).(*annotations.HttpRule); rule != nil {
			g.routes[rule.GetPost()] = m
			for _, alias := range rule.AdditionalBindings {
				g.routes[alias.GetPost()] = m
			}
		}
	}
	return g
}

func (g gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	switch m := g.routes[strings.Replace(r.URL.Path, "/v3beta/", "/v3/", 1)]; {
	case connOf(r).user.name != "" && g.dispatcher.state.Auth().Enabled():
		// As in etcd: a browser presents a certificate without being asked.
		http.Error(w, "CommonName of client sending a request against gateway will be ignored and not used as expected", http.StatusBadRequest)
	case m == nil:
		writeError(w, status.Error(codes.NotFound, "Not Found"))
	case r.Method != http.MethodPost && !websocket.IsWebSocketUpgrade(r):
		writeError(w, status.Error(codes.Unimplemented, "Method Not Allowed"))
	default:
		g.serve(w, r, m)
	}
}

// jsonCopies is how many times its size a message takes while it is turned into JSON or from it.
const jsonCopies = 6

func (g gateway) serve(w http.ResponseWriter, r *http.Request, m *method) {
	// A page cannot set headers on a WebSocket, so it passes its token as a protocol.
	var accepted []string
	if protocols := websocket.Subprotocols(r); websocket.IsWebSocketUpgrade(r) && len(protocols) == 2 && protocols[0] == "Bearer" {
		r.Header.Set("Authorization", protocols[1])
		accepted = protocols[:1]
	}
	c, err := connOf(r).user.client.begin(callContext(r), m, jsonCopies)
	if err != nil {
		writeError(w, err)
		return
	}
	defer c.end()
	switch {
	case websocket.IsWebSocketUpgrade(r):
		g.serveWebSocket(c, w, r, m, accepted)
	case m.call != nil:
		g.serveUnary(c, w, r, m)
	default:
		g.serveChunked(c, w, r, m)
	}
}

// writeJSON writes a line that the call holds the memory of.
func writeJSON(c *call, w io.Writer, line []byte) error {
	progress := func() {}
	if len(line) >= awaitedMessageBytes {
		var stop func()
		progress, stop = c.client.hangUpIfStalled()
		defer stop()
	}
	for piece := range slices.Chunk(line, pieceBytes) {
		if _, err := w.Write(piece); err != nil {
			return err
		}
		progress()
	}
	return nil
}

// callContext presents a request's headers as gRPC would have.
func callContext(r *http.Request) context.Context {
	md := metadata.MD{}
	for name, values := range r.Header {
		if key, ok := strings.CutPrefix(name, runtime.MetadataHeaderPrefix); ok || name == "Authorization" {
			md.Append(key, values...)
		}
	}
	client := &peer.Peer{Addr: connOf(r).RemoteAddr()}
	// A browser presents its certificate for whatever page asks, so that is no credential of the page.
	if !fromOtherSite(r) {
		client.AuthInfo = connOf(r).user
	}
	return peer.NewContext(metadata.NewIncomingContext(r.Context(), md), client)
}

func (g gateway) serveUnary(c *call, w http.ResponseWriter, r *http.Request, m *method) {
	response, err := g.dispatcher.invoke(c, m, g.newRequestReader(c, r.Body, m).RecvMsg)
	var body []byte
	if err == nil {
		body, err = appendJSON(c, nil, response)
	}
	if err != nil {
		writeError(w, err)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = writeJSON(c, w, body) // There is nobody left to tell.
}

// serveChunked streams one JSON object a line.
func (g gateway) serveChunked(c *call, w http.ResponseWriter, r *http.Request, m *method) {
	controller := http.NewResponseController(w)
	var requests io.Reader = r.Body
	if r.ContentLength >= 0 && r.ContentLength <= streamCallBytes {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // the client is gone
		}
		requests = bytes.NewReader(body)
	} else if r.ProtoMajor == 1 {
		// Requests may keep coming while we answer. The call can then end with
		// some unread, after which net/http cannot use the connection again.
		w.Header().Set("Connection", "close")
		_ = controller.EnableFullDuplex() // our server supports it
	}
	w.Header().Set("Content-Type", "application/json")
	started := false
	messages := jsonStream{g.newRequestReader(c, requests, m), func(line []byte) error {
		started = true
		if err := writeJSON(c, w, append(line, '\n')); err != nil {
			return err
		}
		return controller.Flush()
	}}
	if err := g.dispatcher.invokeStream(c, m, messages); err != nil {
		if !started {
			w.WriteHeader(runtime.HTTPStatusFromCode(statusOf(err).Code))
		}
		messages.fail(err)
	}
}

// serveWebSocket takes and gives one JSON object a message.
func (g gateway) serveWebSocket(c *call, w http.ResponseWriter, r *http.Request, m *method, protocols []string) {
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }} // admitOrigin has checked it.
	upgrader.Subprotocols = protocols
	socket, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered.
	}
	defer socket.Close()
	ctx, cancel := context.WithCancel(c)
	defer cancel()
	// net/http has let go of the connection, so closing it is up to us.
	defer context.AfterFunc(g.dispatcher.lifetimes.closing, func() { socket.Close() })()

	requests, pipe := io.Pipe()
	defer requests.Close()
	go func() {
		defer cancel()
		defer pipe.Close()
		for {
			_, message, err := socket.NextReader()
			if err == nil {
				_, err = io.Copy(pipe, message)
			}
			if err != nil {
				return
			}
		}
	}()
	messages := jsonStream{g.newRequestReader(c, requests, m), func(line []byte) error {
		message, err := socket.NextWriter(websocket.TextMessage)
		if err != nil {
			return err
		}
		return errors.Join(writeJSON(c, message, line), message.Close())
	}}
	if m.call == nil {
		err = g.dispatcher.invokeStream(ctx, m, messages)
	} else {
		err = status.Error(codes.Unimplemented, "only streaming routes take a WebSocket")
	}
	if err != nil {
		messages.fail(err)
	}
}

// A jsonStream wraps each response as {"result": ...}.
type jsonStream struct {
	*requestReader
	writeLine func([]byte) error
}

func (s jsonStream) SendMsg(response any) error {
	if encoded, ok := response.(*watchMessage); ok {
		decoded := &pb.WatchResponse{}
		if err := proto.Unmarshal(encoded.append(nil), decoded); err != nil {
			return err
		}
		response = decoded
	}
	line, err := appendJSON(s.call, []byte(`{"result":`), response.(proto.Message))
	if err != nil {
		return err
	}
	return s.writeLine(append(line, '}'))
}

func (s jsonStream) fail(err error) {
	line, _ := json.Marshal(map[string]jsonStatus{"error": statusOf(err)}) // plain data always encodes
	_ = s.writeLine(line)                                                  // the client may be gone
}

// appendJSON takes out the spaces that protojson scatters on purpose, which
// would trip scripts that search the text.
func appendJSON(c *call, dst []byte, message proto.Message) ([]byte, error) {
	if err := c.hold(c, proto.Size(message)); err != nil {
		return nil, err
	}
	text, err := protojson.MarshalOptions{UseProtoNames: true}.Marshal(message)
	if err != nil {
		return nil, err
	}
	out := bytes.NewBuffer(dst)
	err = json.Compact(out, text)
	return out.Bytes(), err
}

type jsonStatus struct {
	Code    codes.Code `json:"code"`
	Message string     `json:"message"`
}

func statusOf(err error) jsonStatus {
	s, ok := status.FromError(grpcerr.FromCore(err))
	if !ok {
		s = status.FromContextError(err)
	}
	return jsonStatus{s.Code(), s.Message()}
}

func writeError(w http.ResponseWriter, err error) {
	s := statusOf(err)
	admin.WriteJSON(w, runtime.HTTPStatusFromCode(s.Code), s)
}
