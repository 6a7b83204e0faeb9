package etcdapi

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3election/v3electionpb"
	"go.etcd.io/etcd/server/v3/etcdserver/api/v3lock/v3lockpb"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

func TestLocksAndElections(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		tw.call("LeaseGrant", &pb.LeaseGrantRequest{ID: 0xa, TTL: 600})
		lock := &v3lockpb.LockRequest{Name: []byte("door"), Lease: 0xa}
		tw.call("Lock", lock)
		tw.call("Lock", lock)
		tw.call("Lock", &v3lockpb.LockRequest{Name: []byte("door"), Lease: 0xb})
		tw.call("Unlock", &v3lockpb.UnlockRequest{Key: []byte("door/a")})
		tw.call("Unlock", &v3lockpb.UnlockRequest{})

		name := []byte("mayor")
		tw.call("Leader", &v3electionpb.LeaderRequest{Name: name})
		won := tw.call("Campaign", &v3electionpb.CampaignRequest{Name: name, Lease: 0xa, Value: []byte("1")})
		leader := &v3electionpb.LeaderKey{Name: name, Key: []byte("mayor/a"), Lease: 0xa, Rev: number(won, "leader", "rev")}
		for _, caller := range tw.callers { // etcd's header here is from before the new value
			harness.Must(caller.Call(tw.Context(), "Campaign", "", &v3electionpb.CampaignRequest{Name: name, Lease: 0xa, Value: []byte("2")}))(tw)
		}
		tw.call("Leader", &v3electionpb.LeaderRequest{Name: name})
		tw.call("Proclaim", &v3electionpb.ProclaimRequest{Leader: leader, Value: []byte("3")})
		tw.call("Proclaim", &v3electionpb.ProclaimRequest{})
		tw.call("Leader", &v3electionpb.LeaderRequest{Name: name})
		tw.call("Observe", &v3electionpb.LeaderRequest{Name: name})
		tw.call("Resign", &v3electionpb.ResignRequest{Leader: leader})
		tw.call("Resign", &v3electionpb.ResignRequest{})
		tw.call("Proclaim", &v3electionpb.ProclaimRequest{Leader: leader})
		tw.call("Range", &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}})
	})
}

func TestMembers(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		const unknown = 12345
		tw.call("MemberList", &pb.MemberListRequest{Linearizable: true})
		tw.call("MemberAdd", &pb.MemberAddRequest{})
		tw.call("MemberAdd", &pb.MemberAddRequest{PeerURLs: []string{"no-url"}})
		tw.call("MemberRemove", &pb.MemberRemoveRequest{ID: unknown})
		tw.call("MemberPromote", &pb.MemberPromoteRequest{ID: unknown})
		tw.call("MemberUpdate", &pb.MemberUpdateRequest{ID: unknown, PeerURLs: []string{"http://" + harness.FreeAddress()}})
		tw.call("MoveLeader", &pb.MoveLeaderRequest{TargetID: unknown})

		learner := &pb.MemberAddRequest{PeerURLs: []string{"http://" + harness.FreeAddress()}, IsLearner: true}
		added := tw.callBoth("MemberAdd", learner)
		time.Sleep(time.Second) // within one second etcd would draw the same id, and complain of that
		tw.call("MemberAdd", learner)
		tw.call("MemberAdd", &pb.MemberAddRequest{PeerURLs: []string{"http://" + harness.FreeAddress()}, IsLearner: true})

		// Each server gave the learner an id of its own.
		var answers [2][]any
		for i, caller := range tw.callers {
			id := harness.Must(strconv.ParseUint(added[i]["member"].(object)["ID"].(string), 10, 64))(tw)
			answers[i] = []any{
				tw.decode(caller.Call(tw.Context(), "MemberUpdate", "", &pb.MemberUpdateRequest{ID: id, PeerURLs: []string{"http://" + harness.FreeAddress()}})),
				tw.decode(caller.Call(tw.Context(), "MemberPromote", "", &pb.MemberPromoteRequest{ID: id})),
				tw.decode(caller.Call(tw.Context(), "MoveLeader", "", &pb.MoveLeaderRequest{TargetID: id})),
				tw.decode(caller.Call(tw.Context(), "MemberRemove", "", &pb.MemberRemoveRequest{ID: id})),
				tw.decode(caller.Call(tw.Context(), "MemberRemove", "", &pb.MemberRemoveRequest{ID: id})),
			}
		}
		tw.compare("changes to the learner", answers[0], answers[1])
	})
}

func TestMaintenanceAndLimits(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		put := &pb.PutRequest{Key: []byte("k"), Value: []byte("v")}
		for range 3 {
			tw.call("Put", put)
		}
		tw.call("Put", &pb.PutRequest{Key: put.Key, Value: make([]byte, 100_001)})
		tw.call("LeaseGrant", &pb.LeaseGrantRequest{ID: 7, TTL: -1})
		tw.call("LeaseRevoke", &pb.LeaseRevokeRequest{ID: 7})
		tw.call("Status", &pb.StatusRequest{})
		tw.call("Defragment", &pb.DefragmentRequest{})
		tw.call("Hash", &pb.HashRequest{})
		tw.call("HashKV", &pb.HashKVRequest{})
		tw.call("Compact", &pb.CompactionRequest{Revision: 3, Physical: true})
		for _, revision := range []int64{0, 2, 4, 5} {
			tw.call("HashKV", &pb.HashKVRequest{Revision: revision})
		}
		for _, alarm := range []pb.AlarmType{pb.AlarmType_NOSPACE, pb.AlarmType_CORRUPT} {
			tw.call("Alarm", &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, MemberID: 1, Alarm: alarm})
			tw.call("Alarm", &pb.AlarmRequest{})
			tw.call("Put", put)
			tw.call("LeaseGrant", &pb.LeaseGrantRequest{ID: 8, TTL: 600})
			tw.call("Txn", &pb.TxnRequest{Failure: []*pb.RequestOp{{Request: &pb.RequestOp_RequestPut{RequestPut: put}}}})
			tw.call("DeleteRange", &pb.DeleteRangeRequest{Key: put.Key})
			if alarm == pb.AlarmType_NOSPACE { // a corrupt etcd goes on answering reads
				tw.call("Range", &pb.RangeRequest{Key: put.Key})
			}
			for _, path := range []string{"/health", "/health?exclude=NOSPACE", "/readyz", "/livez"} {
				tw.fetch(http.MethodGet, path, "")
			}
			for range 2 {
				tw.call("Alarm", &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: 1, Alarm: alarm})
			}
			tw.call("Put", put)
		}
	})
}

func TestHTTPRoutes(t *testing.T) {
	overBothTransports(t, func(tw *twin) {
		for _, path := range []string{
			"/version", "/health", "/health?serializable=true", "/livez", "/livez?verbose", "/readyz",
			"/readyz/non_learner", "/readyz/linearizable_read?verbose", "/v3/kv/range", "/v2/keys", "/nothing",
		} {
			tw.fetch(http.MethodGet, path, "")
		}
		for _, request := range [][2]string{
			{"/health", ""},
			{"/version", ""},
			{"/v3/nothing", "{}"},
			{"/v3/kv/put", ""},
			{"/v3beta/kv/put", `{"key": "YQ==", "value": "Yg", "unknown": 1, "prevKv": true}`},
			{"/v3/kv/range", `{"key": "YQ==", "limit": 1, "revision": "2", "sort_order": "DESCEND", "sortTarget": 1}`},
			{"/v3/kv/txn", `{"compare": [{"key": "YQ==", "target": "CREATE", "createRevision": 2}]}`},
			{"/v3/kv/lease/leases", ""},
			{"/v3/kv/lease/timetolive", `{"ID": 5}`},
			{"/v3/kv/lease/revoke", `{"ID": 5}`},
		} {
			tw.fetch(http.MethodPost, request[0], request[1])
		}
	})
}

// fetch compares the status and the body of a plain HTTP request.
func (tw *twin) fetch(method, path, body string) {
	tw.Helper()
	var answers [2]object
	for i, m := range tw.members {
		req := harness.Must(http.NewRequestWithContext(tw.Context(), method, m.ClientURL+path, strings.NewReader(body)))(tw)
		resp, err := http.DefaultClient.Do(req)
		harness.Check(tw, err)
		text := harness.Must(io.ReadAll(resp.Body))(tw)
		resp.Body.Close()
		answers[i] = object{"status": resp.StatusCode, "body": slices.Sorted(strings.Lines(string(text)))} // checks come in any order
		if strings.HasPrefix(string(text), "{") {
			answers[i]["body"] = tw.decode(text, nil)
		}
	}
	tw.compare(fmt.Sprintln(method, path, body), answers[0], answers[1])
}
