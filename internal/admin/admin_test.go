package admin_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/socket"
	"github.com/quoratedb/quorate/internal/testcluster"
)

func TestProbesAndMetrics(t *testing.T) {
	member := testcluster.Single(t)
	server := admin.New(member, socket.NewBudget(1024, 0, slog.New(slog.DiscardHandler)))
	expect := func(path string, status int, text string) {
		t.Helper()
		response := httptest.NewRecorder()
		server.ServeHTTP(response, httptest.NewRequestWithContext(t.Context(), http.MethodGet, path, nil))
		if response.Code != status || !strings.Contains(response.Body.String(), text) {
			t.Errorf("%s: got %d %q, want %d with %q", path, response.Code, response.Body, status, text)
		}
	}
	expect("/health", http.StatusOK, `"health":"true"`)
	expect("/readyz?verbose", http.StatusOK, "[+]linearizable_read ok\n")
	expect("/metrics", http.StatusOK, "etcd_server_is_leader 1\n")
	expect("/metrics", http.StatusOK, `quorate_alarms{type="CORRUPT"} 0`)
	expect("/metrics", http.StatusOK, `quorate_memory_bytes{account="sql"} 0`)

	alarm := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_CORRUPT, MemberID: member.Node.ID()}
	if _, err := member.Group.Propose(t.Context(), command.Command{Op: alarm}); err != nil {
		t.Fatal(err)
	}
	expect("/metrics", http.StatusOK, `quorate_alarms{type="CORRUPT"} 1`)
	expect("/health", http.StatusServiceUnavailable, "ALARM CORRUPT")
	expect("/readyz", http.StatusServiceUnavailable, "[-]data_corruption failed: alarm activated: CORRUPT\n")
	expect("/readyz?exclude=data_corruption", http.StatusOK, "ok")
	expect("/livez", http.StatusOK, "ok")
}
