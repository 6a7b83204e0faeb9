package etcdapi

import (
	"context"
	"net/http"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/admin"
	"github.com/quoratedb/quorate/internal/auth"
)

// ReportPath is where a member gives its Report, on every client and metrics port.
const ReportPath = "/quorate/status"

// quorumCheckElections is for how many election timeouts a report waits for a quorum to answer.
const quorumCheckElections = 3

// Report is what a member says of itself to quorate status. It is given from the moment that the
// member starts and asks for no token, since signing in takes a quorum and a report is needed most
// without one. So it holds no more than /metrics does, but for the members' names and client URLs.
type Report struct {
	Status *pb.StatusResponse `json:"status"`
	Name   string             `json:"name"`
	// InQuorum is set if the member is ready, and has just made a linearizable read.
	InQuorum bool `json:"inQuorum"`
	// SteppedAside is set if it is low on disk space, and has left the work to the others.
	SteppedAside bool `json:"steppedAside,omitempty"`
	// LogTerm and LogIndex name the last entry of its log, which need not be committed.
	LogTerm  uint64            `json:"logTerm"`
	LogIndex uint64            `json:"logIndex"`
	Alarms   []*pb.AlarmMember `json:"alarms"`
	Members  []*pb.Member      `json:"members"`
}

func (s *maintenanceService) serveReport(w http.ResponseWriter, r *http.Request) {
	inQuorum := s.node.IsReady() && !s.group.Leaderless() && s.reachesQuorum(r.Context())
	status, err := s.status(r.Context(), auth.Identity{}, nil)
	if err != nil {
		http.Error(w, err.Error(), http.StatusServiceUnavailable)
		return
	}
	s.fillHeader(status.Header)
	last := s.control.LogEnd()
	report := Report{
		Status: status, Name: s.cfg.Name, InQuorum: inQuorum, SteppedAside: s.group.Attendance().Err() != nil,
		LogTerm: last.Term, LogIndex: last.Index, Alarms: s.alarms(pb.AlarmType_NONE),
	}
	for _, m := range s.state.Cluster().Members {
		report.Members = append(report.Members, &pb.Member{ID: m.ID, Name: m.Name, ClientURLs: m.ClientURLs, IsLearner: m.Learner})
	}
	admin.WriteJSON(w, http.StatusOK, report)
}

func (s *maintenanceService) reachesQuorum(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, quorumCheckElections*s.cfg.ElectionTimeout)
	defer cancel()
	return s.group.ReadBarrier(ctx) == nil
}
