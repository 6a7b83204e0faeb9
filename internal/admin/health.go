package admin

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// probes answers the health checks.
type probes struct {
	member uint64
	group  *group.Group
}

// serveHealth is etcd's older probe, which takes any alarm for ill health.
func (p probes) serveHealth(w http.ResponseWriter, r *http.Request) {
	reason := p.diagnose(r)
	status := http.StatusOK
	if reason != "" {
		status = http.StatusServiceUnavailable
	}
	WriteJSON(w, status, map[string]string{"health": strconv.FormatBool(reason == ""), "reason": reason})
}

func (p probes) diagnose(r *http.Request) string {
	query := r.URL.Query()
	// kubeadm's older liveness probe asks for a serializable read, and a restart would free no space.
	if p.checkNotAside(r.Context()) != nil && query.Get("serializable") != "true" {
		return "LOW DISK SPACE"
	}
	for _, alarm := range p.group.State().Cluster().Alarms {
		if !slices.Contains(query["exclude"], alarm.Type.String()) {
			return "ALARM " + alarm.Type.String()
		}
	}
	read := p.checkLinearizableRead
	if query.Get("serializable") == "true" {
		read = p.checkSerializableRead
	} else if p.group.Leadership().Leader == 0 {
		return "RAFT NO LEADER"
	}
	if err := read(r.Context()); err != nil {
		return "RANGE ERROR:" + err.Error()
	}
	return ""
}

type check struct {
	name string
	run  func(context.Context) error
}

// route adds /health, /livez and /readyz, and under the last two a route for each check.
func (p probes) route(mux *http.ServeMux) {
	mux.HandleFunc("/health", OnlyGET(p.serveHealth))
	alive := check{"serializable_read", p.checkSerializableRead}
	for path, checks := range map[string][]check{
		"/livez": {alive},
		"/readyz": {
			{"data_corruption", p.checkNotCorrupt}, alive,
			{"linearizable_read", p.checkLinearizableRead}, {"non_learner", p.checkNotLearner},
		},
	} {
		mux.HandleFunc(path, serveChecks(checks...))
		for _, c := range checks {
			mux.HandleFunc(path+"/"+c.name, serveChecks(c))
		}
	}
}

func serveChecks(checks ...check) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var report strings.Builder
		query := r.URL.Query()
		failed := false
		for _, c := range checks {
			if slices.Contains(query["exclude"], c.name) {
				continue
			}
			if err := c.run(r.Context()); err != nil {
				failed = true
				fmt.Fprintf(&report, "[-]%s failed: %v\n", c.name, err)
			} else {
				fmt.Fprintf(&report, "[+]%s ok\n", c.name)
			}
		}
		switch {
		case failed:
			http.Error(w, report.String(), http.StatusServiceUnavailable)
		case query.Has("verbose"):
			fmt.Fprintln(w, report.String()+"ok")
		default:
			fmt.Fprintln(w, "ok")
		}
	}
}

func (p probes) checkSerializableRead(context.Context) error {
	view, err := p.group.State().Store().View()
	if err != nil {
		return err
	}
	defer view.Release()
	_, err = view.Get(mvcc.Keys, []byte("health"))
	return err
}

func (p probes) checkLinearizableRead(ctx context.Context) error {
	if err := p.checkNotAside(ctx); err != nil {
		return err
	}
	if err := p.group.ReadBarrier(ctx); err != nil {
		return grpcerr.FromCore(err)
	}
	return p.checkSerializableRead(ctx)
}

// checkNotCorrupt passes on the healthy members while an alarm names another.
func (p probes) checkNotCorrupt(context.Context) error {
	if p.group.State().Cluster().Corrupt(p.member) {
		return fmt.Errorf("alarm activated: %v", pb.AlarmType_CORRUPT)
	}
	return nil
}

func (p probes) checkNotLearner(context.Context) error {
	if self, _ := p.group.State().Cluster().Member(p.member); self.Learner {
		return errors.New("not supported for learner")
	}
	return nil
}

func (p probes) checkNotAside(context.Context) error { return context.Cause(p.group.Attendance()) }
