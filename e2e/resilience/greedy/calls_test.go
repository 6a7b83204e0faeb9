package greedy

import (
	"context"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/encoding/gzip"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// call is greedy work on etcd's API. It is run on a store with large values under large/, and small ones under small/.
type call struct {
	name    string
	clients int
	run     func(context.Context, *member, *clientv3.Client) error
}

// callTime is how long each client goes on, or keeps its streams open.
const callTime = 5 * time.Second

func watchAll(fromRevision int64) *pb.WatchRequest {
	create := &pb.WatchCreateRequest{Key: []byte{0}, RangeEnd: []byte{0}, StartRevision: fromRevision, PrevKv: true}
	return &pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}
}

// openWatchers opens streams with watchers of all keys, and reads none of their events.
func openWatchers(streams, watchers int, fromRevision int64) func(context.Context, *member, *clientv3.Client) error {
	return func(ctx context.Context, _ *member, client *clientv3.Client) error {
		for range streams {
			stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(ctx)
			for i := 0; i < watchers && err == nil; i++ {
				err = stream.Send(watchAll(fromRevision))
			}
			if err != nil {
				break // The member has closed the stream, which it may do to a client that does not read.
			}
		}
		for ctx.Err() == nil {
			if _, err := client.Put(ctx, "large/watched", strings.Repeat("w", 100e3)); err != nil {
				break
			}
		}
		<-ctx.Done()
		return nil
	}
}

// postJSON sends a request to the JSON gateway, and reads the response.
func postJSON(ctx context.Context, m *member, path, body string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, m.ClientURL+path, strings.NewReader(body))
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err := io.Copy(io.Discard, response.Body); err != nil {
		return err
	}
	if response.StatusCode != http.StatusOK && response.StatusCode != http.StatusTooManyRequests {
		return fmt.Errorf("%s: %s", path, response.Status)
	}
	return nil
}

func encodeKey(key string) string { return base64.StdEncoding.EncodeToString([]byte(key)) }

// largeJSONPut is made once, or making it would keep the bystander, in the same process, from the CPU.
var largeJSONPut = fmt.Sprintf(`{"key": %q, "value": %q}`, encodeKey("json"), encodeKey(strings.Repeat("v", 1e6)))

var greedyCalls = []call{
	{"watchers of all history that read it", 20, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		drain(client.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithRev(1)))
		return nil
	}},
	{"watchers of all history that do not read", 10, openWatchers(50, 10, 1)},
	{"many watchers that do not read", 4, openWatchers(1, 200_000, 0)},
	{"many watch streams", 10, openWatchers(2000, 1, 0)},
	{"snapshots that are not read", 30, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		_, err := pb.NewMaintenanceClient(client.ActiveConnection()).Snapshot(ctx, &pb.SnapshotRequest{})
		<-ctx.Done()
		return err
	}},
	{"range streams that are not read", 100, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		_, err := pb.NewKVClient(client.ActiveConnection()).RangeStream(ctx, &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}})
		<-ctx.Done()
		return err
	}},
	{"sorted ranges of small keys", 50, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		_, err := client.Get(ctx, "small/", clientv3.WithPrefix(), clientv3.WithSort(clientv3.SortByModRevision, clientv3.SortDescend))
		return err
	}},
	{"ranges as JSON", 30, func(ctx context.Context, m *member, _ *clientv3.Client) error {
		return postJSON(ctx, m, "/v3/kv/range", fmt.Sprintf(`{"key": %q, "range_end": %q}`, encodeKey("large/"), encodeKey("large/00000200")))
	}},
	{"large puts as JSON", 200, func(ctx context.Context, m *member, _ *clientv3.Client) error {
		return postJSON(ctx, m, "/v3/kv/put", largeJSONPut)
	}},
	{"large puts that are compressed", 200, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		put := &pb.PutRequest{Key: []byte("compressed"), Value: make([]byte, 1e6)}
		_, err := pb.NewKVClient(client.ActiveConnection()).Put(ctx, put, grpc.UseCompressor(gzip.Name))
		return err
	}},
	{"hashes", 100, func(ctx context.Context, m *member, client *clientv3.Client) error {
		_, err := client.HashKV(ctx, m.ClientURL, 0)
		return err
	}},
	{"new passwords", 200, func(ctx context.Context, _ *member, client *clientv3.Client) error {
		_, err := client.UserChangePassword(ctx, "user", "password")
		return err
	}},
}

func TestCalls(t *testing.T) {
	calls := greedyCalls
	if testing.Short() {
		calls = calls[:2]
	}
	for _, c := range calls {
		t.Run(c.name, func(t *testing.T) {
			atEachBudget(t, func(t *testing.T, m *member) {
				clients := m.clients(t, c.clients)
				fill(t, clients[0], "large/", 150e6, 100e3)
				fill(t, clients[0], "small/", 5e6, 50)
				harness.Must(clients[0].UserAdd(t.Context(), "user", "password"))(t)
				ctx, cancel := context.WithCancel(t.Context())
				defer time.AfterFunc(callTime, cancel).Stop()
				atOnce(len(clients), func(i int) {
					for ctx.Err() == nil {
						err := c.run(ctx, m, clients[i])
						if ctx.Err() == nil {
							expectSuccessOrExhaustion(t, err)
						}
					}
				})
			})
		})
	}
}
