package etcdapi

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/grpcerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// serveHealth is etcd's older probe, which takes any alarm for ill health.
func (s *Server) serveHealth(w http.ResponseWriter, r *http.Request) {
	reason, status := s.diagnose(r), http.StatusOK
	if reason != "" {
		status = http.StatusServiceUnavailable
	}
	writeJSON(w, status, map[string]string{"health": strconv.FormatBool(reason == ""), "reason": reason})
}

func (s *Server) diagnose(r *http.Request) string {
	query := r.URL.Query()
	for _, alarm := range s.state.Cluster().Alarms {
		if !slices.Contains(query["exclude"], alarm.Type.String()) {
			return "ALARM " + alarm.Type.String()
		}
	}
	read := s.checkLinearizableRead
	if query.Get("serializable") == "true" {
		read = s.checkSerializableRead
	} else if !s.hasLeader() {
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

// routeChecks adds /livez and /readyz, and a route under each for each check.
func (s *Server) routeChecks(mux *http.ServeMux) {
	alive := check{"serializable_read", s.checkSerializableRead}
	for path, checks := range map[string][]check{
		"/livez": {alive},
		"/readyz": {
			{"data_corruption", s.checkNotCorrupt}, alive,
			{"linearizable_read", s.checkLinearizableRead}, {"non_learner", s.checkNotLearner},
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
		query, failed := r.URL.Query(), false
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

func (s *Server) checkSerializableRead(context.Context) error {
	view, err := s.state.Store().View()
	if err != nil {
		return err
	}
	defer view.Release()
	_, err = view.Get(mvcc.Keys, []byte("health"))
	return err
}

func (s *Server) checkLinearizableRead(ctx context.Context) error {
	if err := s.replica.Group.ReadBarrier(ctx); err != nil {
		return grpcerr.FromCore(err)
	}
	return s.checkSerializableRead(ctx)
}

// checkNotCorrupt passes on the sound members while an alarm names another.
func (s *Server) checkNotCorrupt(context.Context) error {
	if s.state.Cluster().Corrupt(s.replica.Node.ID()) {
		return fmt.Errorf("alarm activated: %v", pb.AlarmType_CORRUPT)
	}
	return nil
}

func (s *Server) checkNotLearner(context.Context) error {
	if s.isLearner() {
		return errors.New("not supported for learner")
	}
	return nil
}
