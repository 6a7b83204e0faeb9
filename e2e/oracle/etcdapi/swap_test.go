package etcdapi

import (
	"fmt"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// swapData restores each server from the other's snapshot, Quorate by its own
// command or by etcdutl. Every later request then tests both conversions.
func (tw *twin) swapData(byEtcdutl bool) {
	tw.Helper()
	var credentials []string
	if tw.tokens[0] != "" {
		credentials = []string{"--user=root:root"}
	}
	everything := &pb.RangeRequest{Key: []byte{0}, RangeEnd: []byte{0}}
	before := tw.call("Range", everything)
	var snapshots [2]string
	for i, c := range tw.clusters {
		snapshots[i] = harness.Must(c.Backup(tw.members[i], credentials...))(tw)
	}
	for i, c := range tw.clusters {
		tool := c.Kind
		if byEtcdutl {
			tool = harness.Etcd
		}
		harness.Check(tw, c.Restore(snapshots[1-i], tool))
		harness.Eventually(tw, func() error { // the connection must notice the restart
			if _, err := tw.callers[i].Call(tw.Context(), "AuthStatus", "", &pb.AuthStatusRequest{}); err != nil {
				return fmt.Errorf("after the restore: %w", err)
			}
			return nil
		})
	}
	if credentials != nil {
		tw.signIn("root", "root")
	}
	tw.compare("all keys, before and after swapping", before, tw.call("Range", everything))
}
