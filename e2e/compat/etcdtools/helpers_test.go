// Package etcdtools tests Quorate's etcd API from outside, with real processes and
// the programs that people use with etcd.
package etcdtools

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// quick shortens elections, for tests that are not about their length.
var quick = []string{"--heartbeat-interval=50", "--election-timeout=500", "--bcrypt-cost=4"}

func start(t *testing.T, size int, args ...string) *harness.Cluster {
	t.Helper()
	return harness.New(t, harness.Options{Size: size, Args: append(args, quick...)})
}

func quorate(t *testing.T, args ...string) *exec.Cmd {
	return exec.CommandContext(t.Context(), harness.Must(harness.Quorate.Binary())(t), args...)
}

func spawn(t *testing.T, cmd *exec.Cmd) *harness.Process {
	t.Helper()
	p := harness.Must(harness.Spawn(cmd))(t)
	t.Cleanup(p.Kill)
	return p
}

func run(cmd *exec.Cmd, input string) (string, error) {
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

func ctlCommand(t *testing.T, m *harness.Member, args ...string) *exec.Cmd {
	return quorate(t, append([]string{"ctl", "--command-timeout=30s", "--dial-timeout=30s", "--endpoints=" + m.ClientURL}, args...)...)
}

// ctl runs etcdctl against one member.
func ctl(t *testing.T, m *harness.Member, args ...string) string {
	t.Helper()
	return harness.Must(run(ctlCommand(t, m, args...), ""))(t)
}

func wantText(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(got, want) {
			t.Errorf("want %q in:\n%.3000s", want, got)
		}
	}
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	wantText(t, fmt.Sprint(err), want)
}

func failure[T any](_ T, err error) error { return err }

// fetch returns the status line and the body. Headers come in pairs.
func fetch(t *testing.T, client *http.Client, method, url, body string, headers ...string) string {
	t.Helper()
	req := harness.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))(t)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := client.Do(req)
	harness.Check(t, err)
	defer resp.Body.Close()
	return fmt.Sprintf("%s %s\n%v\n%s", resp.Proto, resp.Status, resp.Header, harness.Must(io.ReadAll(resp.Body))(t))
}

// A load puts new keys from several clients, and remembers which were acknowledged.
type load struct {
	*testing.T
	cancel       func()
	writers      sync.WaitGroup
	acknowledged sync.Map // key to revision
	count        atomic.Int64
}

func startLoad(t *testing.T, client *clientv3.Client) *load {
	ctx, cancel := context.WithCancel(t.Context())
	l := &load{T: t, cancel: cancel}
	for writer := range 8 {
		l.writers.Go(func() {
			for n := 0; ctx.Err() == nil; n++ {
				key := fmt.Sprintf("load/%d/%d", writer, n)
				attempt, done := context.WithTimeout(ctx, 2*time.Second)
				if resp, err := client.Put(attempt, key, key); err == nil {
					l.acknowledged.Store(key, resp.Header.Revision)
					l.count.Add(1)
				}
				done()
				time.Sleep(time.Millisecond)
			}
		})
	}
	t.Cleanup(l.stop)
	return l
}

// await returns once that many more writes have been acknowledged.
func (l *load) await(more int64) {
	l.Helper()
	goal := l.count.Load() + more
	harness.Eventually(l, func() error {
		if n := l.count.Load(); n < goal {
			return fmt.Errorf("writes have stalled at %d", n)
		}
		return nil
	})
}

func (l *load) stop() {
	l.cancel()
	l.writers.Wait()
}

// verify demands that each running member has every acknowledged write, done once.
func (l *load) verify(c *harness.Cluster) {
	l.Helper()
	l.stop()
	for _, m := range c.Members {
		if !m.Running() {
			continue
		}
		client, stored := harness.Must(c.Client(m))(l), map[string]int64{}
		for _, kv := range harness.Must(client.Get(l.Context(), "load/", clientv3.WithPrefix()))(l).Kvs {
			stored[string(kv.Key)] = kv.ModRevision
			if kv.Version != 1 || string(kv.Value) != string(kv.Key) {
				l.Fatalf("%s holds %v", m.Name, kv)
			}
		}
		for key, revision := range l.acknowledged.Range {
			if got := stored[key.(string)]; got != revision {
				l.Fatalf("%s has %s at revision %d, but it was acknowledged at %d", m.Name, key, got, revision)
			}
		}
	}
	l.Logf("%d acknowledged writes are on every member", l.count.Load())
}

func get(t *testing.T, url string, headers ...string) string {
	t.Helper()
	return fetch(t, http.DefaultClient, http.MethodGet, url, "", headers...)
}

func post(t *testing.T, url, body string, headers ...string) string {
	t.Helper()
	return fetch(t, http.DefaultClient, http.MethodPost, url, body, headers...)
}
