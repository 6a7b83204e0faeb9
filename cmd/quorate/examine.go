package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/etcdapi"
)

// An answer is a member's report, or why there is none.
type answer struct {
	*etcdapi.Report
	url string
	err error
}

func (a answer) memberID() uint64 { return a.Status.Header.MemberId }

// examine asks every member for its own report. No member is taken at its word about another, or
// about the cluster: one that is cut off from its peers knows nothing of either.
func examine(ctx context.Context, cluster *connection) (clusterReport, error) {
	var given [][]string
	for _, url := range cluster.urls() {
		given = append(given, []string{url})
	}
	answers := askAll(ctx, cluster, given)
	var failures error
	answers = slices.DeleteFunc(answers, func(a answer) bool {
		failures = errors.Join(failures, a.err)
		return a.err != nil
	})
	if len(answers) == 0 {
		return clusterReport{}, failures
	}
	source := slices.MaxFunc(answers, compareAsSource)
	members := source.Members
	if len(members) == 0 { // That would pass for a cluster with nothing wrong.
		return clusterReport{}, fmt.Errorf("%s cannot list the members; add a voter to --endpoints", source.url)
	}

	byMember := map[uint64]answer{}
	for _, a := range answers {
		byMember[a.memberID()] = a
	}
	unasked := slices.DeleteFunc(slices.Clone(members), func(m *pb.Member) bool { return byMember[m.ID].Report != nil })
	var urls [][]string
	for _, m := range unasked {
		urls = append(urls, m.ClientURLs)
	}
	for i, a := range askAll(ctx, cluster, urls) {
		if a.err == nil && a.memberID() != unasked[i].ID {
			a = answer{err: fmt.Errorf("member %x answers at its URL", a.memberID())}
		}
		byMember[unasked[i].ID] = a
	}
	return judge(members, byMember), nil
}

// compareAsSource orders answers by how well their members can list the others. One in a quorum is
// current, and etcd's API lets no learner list them.
func compareAsSource(a, b answer) int {
	rank := func(a answer) int {
		switch {
		case !a.InQuorum:
			return 0
		case a.Status.IsLearner:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Status.RaftAppliedIndex, b.Status.RaftAppliedIndex))
}

// askAll asks several members at once, each at the first of its URLs that answers.
func askAll(ctx context.Context, cluster *connection, members [][]string) []answer {
	answers := make([]answer, len(members))
	var asking sync.WaitGroup
	for i, urls := range members {
		asking.Go(func() {
			answers[i].err = errors.New("it has no client URL: it has never started, or runs with --listen-client-urls none")
			for _, url := range urls {
				answers[i] = ask(ctx, cluster, url)
				if answers[i].err == nil {
					return
				}
			}
		})
	}
	asking.Wait()
	return answers
}

func ask(ctx context.Context, cluster *connection, url string) answer {
	ctx, cancel := context.WithTimeout(ctx, cluster.timeout)
	defer cancel()
	report, err := fetchReport(ctx, cluster, url)
	if err != nil {
		report, err = askThroughAPI(ctx, cluster, url)
	}
	return answer{report, url, err}
}

func fetchReport(ctx context.Context, cluster *connection, url string) (*etcdapi.Report, error) {
	cfg, err := cluster.clientConfig(url)
	if err != nil {
		return nil, err
	}
	switch {
	case strings.Contains(url, "://"):
	case cfg.TLS != nil:
		url = "https://" + url
	default:
		url = "http://" + url
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, strings.TrimSuffix(url, "/")+etcdapi.ReportPath, nil)
	if err != nil {
		return nil, err
	}
	// A member holds HTTP/2 back until it is ready, since that may be gRPC.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	transport := &http.Transport{TLSClientConfig: cfg.TLS, Protocols: &protocols, DisableKeepAlives: true}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	var report etcdapi.Report
	if err := json.NewDecoder(response.Body).Decode(&report); err != nil || report.Status.GetHeader() == nil {
		return nil, fmt.Errorf("%s gives no report: %s", url, response.Status)
	}
	return &report, nil
}

// askThroughAPI makes a report from etcd's API, which needs the member to be ready. It serves for
// whatever gives no report: a Unix socket, etcd, or a member that has yet to be upgraded.
func askThroughAPI(ctx context.Context, cluster *connection, url string) (*etcdapi.Report, error) {
	client, err := cluster.connect(ctx, url)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, cluster.timeout)
	defer cancel()
	maintenance := pb.NewMaintenanceClient(client.ActiveConnection())
	status, err := maintenance.Status(ctx, &pb.StatusRequest{})
	if err != nil {
		return nil, err
	}
	report := &etcdapi.Report{Status: status, InQuorum: status.Leader != 0}
	if status.IsLearner { // It serves no other call.
		return report, nil
	}
	list, err := pb.NewClusterClient(client.ActiveConnection()).MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return nil, err
	}
	report.Members = list.Members
	if report.InQuorum {
		// Listing the alarms takes a quorum, so it also tells whether there is one.
		alarms, err := maintenance.Alarm(ctx, &pb.AlarmRequest{})
		report.InQuorum = err == nil
		report.Alarms = alarms.GetAlarms()
	}
	return report, nil
}
