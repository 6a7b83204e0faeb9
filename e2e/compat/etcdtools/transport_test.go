package etcdtools

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/net/http2"
	"golang.org/x/net/http2/hpack"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestCompressedRequests(t *testing.T) {
	for _, kind := range []harness.Kind{harness.Etcd, harness.Quorate} {
		c := harness.New(t, harness.Options{Kind: kind, Args: quick})
		kv, compressed := pb.NewKVClient(harness.Must(c.Client())(t).ActiveConnection()), grpc.UseCompressor(gzip.Name)
		value := bytes.Repeat([]byte("value"), 1000)
		harness.Must(kv.Put(t.Context(), &pb.PutRequest{Key: []byte("k"), Value: value}, compressed))(t)
		got := harness.Must(kv.Range(t.Context(), &pb.RangeRequest{Key: []byte("k")}, compressed))(t)
		if !bytes.Equal(got.Kvs[0].Value, value) {
			t.Errorf("%s gave %v", kind, got)
		}
		// The limit on a request is on what it unpacks to.
		_, err := kv.Put(t.Context(), &pb.PutRequest{Key: []byte("k"), Value: make([]byte, 50<<20)}, compressed)
		wantError(t, err, "ResourceExhausted")
	}
}

// gRPC's C core drops a connection whose settings go unacknowledged, even if it has made no call.
// Other clients drop one that acknowledges them twice.
func TestEachSettingsFrameIsAcknowledgedAtOnceAndOnce(t *testing.T) {
	m := start(t, 1).Members[0]
	for _, contentType := range []string{"application/grpc", "application/json"} {
		conn := harness.Must(net.Dial("tcp", strings.TrimPrefix(m.ClientURL, "http://")))(t)
		defer conn.Close()
		harness.Check(t, conn.SetDeadline(time.Now().Add(10*time.Second)))
		harness.Must(io.WriteString(conn, http2.ClientPreface))(t)
		framer := http2.NewFramer(conn, conn)
		// readUntil counts the acknowledgements up to a frame that has the given flag.
		readUntil := func(kind http2.FrameType, flag http2.Flags) (acknowledgements int) {
			for {
				header := harness.Must(framer.ReadFrame())(t).Header()
				switch {
				case header.Type != http2.FrameSettings:
				case header.Flags.Has(http2.FlagSettingsAck):
					acknowledgements++
				default:
					harness.Check(t, framer.WriteSettingsAck())
				}
				if header.Type == kind && header.Flags.Has(flag) {
					return acknowledgements
				}
			}
		}
		for _, window := range []uint32{1 << 16, 1 << 20} {
			harness.Check(t, framer.WriteSettings(http2.Setting{ID: http2.SettingInitialWindowSize, Val: window}))
			readUntil(http2.FrameSettings, http2.FlagSettingsAck)
		}

		var block bytes.Buffer
		encoder := hpack.NewEncoder(&block)
		for _, field := range []string{":method POST", ":scheme http", ":authority localhost", ":path /version", fmt.Sprint("content-type ", contentType)} {
			name, value, _ := strings.Cut(field, " ")
			harness.Check(t, encoder.WriteField(hpack.HeaderField{Name: name, Value: value}))
		}
		harness.Check(t, framer.WriteHeaders(http2.HeadersFrameParam{StreamID: 1, BlockFragment: block.Bytes(), EndHeaders: true, EndStream: true}))
		surplus := readUntil(http2.FrameHeaders, 0)
		harness.Check(t, framer.WritePing(false, [8]byte{}))
		if surplus += readUntil(http2.FramePing, http2.FlagPingAck); surplus > 0 {
			t.Errorf("%s: %d acknowledgements too many", contentType, surplus)
		}
	}
}
