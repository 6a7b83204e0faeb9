// Package etcdapi sends the same requests to Quorate and to real etcd,
// over gRPC and as JSON, and demands the same answers.
package etcdapi

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/rpc"
)

var subject = flag.String("subject", string(harness.Quorate), "the server to compare with etcd; etcd itself checks that the test is deterministic")

// An object is a message in its JSON form, whichever way it came.
type object = map[string]any

// A twin is the two servers, which have been sent the same requests.
type twin struct {
	*testing.T
	// Real etcd comes first.
	clusters [2]*harness.Cluster
	members  [2]*harness.Member
	callers  [2]rpc.Caller
	// tokens are sent with each call.
	tokens [2]string
}

// overBothTransports runs a test on fresh servers for each transport.
func overBothTransports(t *testing.T, test func(*twin)) {
	for _, transport := range rpc.Transports {
		t.Run(transport.Name, func(t *testing.T) {
			tw := &twin{T: t}
			for i, kind := range []harness.Kind{harness.Etcd, harness.Kind(*subject)} {
				args := []string{"--bcrypt-cost=4", "--max-txn-ops=8", "--max-request-bytes=100000", "--heartbeat-interval=20", "--election-timeout=200"}
				tw.clusters[i] = harness.New(t, harness.Options{Kind: kind, Args: args})
				tw.members[i] = tw.clusters[i].Members[0]
				tw.callers[i] = transport.Dial(t, tw.members[i].ClientURL, nil)
			}
			test(tw)
		})
	}
}

// call sends a request to both, compares the answers, and returns etcd's.
func (tw *twin) call(method string, req proto.Message) object {
	tw.Helper()
	return tw.callBoth(method, req)[0]
}

func (tw *twin) callBoth(method string, req proto.Message) (answers [2]object) {
	tw.Helper()
	for i, caller := range tw.callers {
		ctx, cancel := context.WithTimeout(tw.Context(), harness.Patience)
		answers[i] = tw.decode(caller.Call(ctx, method, tw.tokens[i], req))
		cancel()
	}
	tw.compare(fmt.Sprintf("%s %.2000s", method, protojson.MarshalOptions{}.Format(req)), answers[0], answers[1])
	return answers
}

// decode gives a response or an error one form.
func (tw *twin) decode(body []byte, err error) (answer object) {
	tw.Helper()
	if err != nil {
		return object{"error": err.Error()}
	}
	harness.Check(tw, json.Unmarshal(body, &answer))
	return answer
}

func (tw *twin) compare(what string, want, got any) {
	tw.Helper()
	if diff := cmp.Diff(blur(want), blur(got)); diff != "" {
		tw.Fatalf("%s\n(-etcd +%s)\n%s", what, *subject, diff)
	}
}

// local names the fields whose values rightly differ between two servers. Only
// their presence is compared.
var local = map[string]bool{
	"cluster_id": true, "member_id": true, "raft_term": true, "token": true, "hash": true,
	"dbSize": true, "dbSizeInUse": true, "dbSizeQuota": true, "raftIndex": true, "raftTerm": true,
	"raftAppliedIndex": true, "memberID": true, "peerURLs": true, "clientURLs": true,
	"storage": true, // etcd takes a while to learn its own
}

func blur(value any) any {
	switch v := value.(type) {
	case object:
		blurred := object{}
		for name, field := range v {
			_, isMember := v["peerURLs"]
			_, isStatus := v["dbSize"]
			_, isRemainingTTL := v["grantedTTL"]
			switch {
			case name == "storageVersion": // absent until etcd has learnt it
			case local[name], isMember && name == "ID", isStatus && name == "leader", isRemainingTTL && name == "TTL":
				blurred[name] = "present"
			case name == "keys" || name == "leases" || name == "members" || name == "alarms":
				blurred[name] = multiset(field.([]any))
			default:
				blurred[name] = blur(field)
			}
		}
		return blurred
	case []any:
		blurred := make([]any, len(v))
		for i := range v {
			blurred[i] = blur(v[i])
		}
		return blurred
	}
	return value
}

// multiset forgets the order of a list that etcd takes from a map.
func multiset(items []any) map[string]int {
	counts := map[string]int{}
	for _, item := range items {
		counts[fmt.Sprint(blur(item))]++
	}
	return counts
}

// number reads a 64-bit field, which is 0 if it is absent.
func number(o object, path ...string) int64 {
	for _, name := range path[:len(path)-1] {
		o, _ = o[name].(object)
	}
	text, _ := o[path[len(path)-1]].(string)
	n, _ := strconv.ParseInt(text, 10, 64)
	return n
}
