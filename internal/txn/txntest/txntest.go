// Package txntest gives tests a real store, in memory.
package txntest

import (
	"testing"

	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/testcluster"
	"github.com/quoratedb/quorate/internal/txn"
)

// New starts a cluster of one member, which lasts until the test ends.
func New(tb testing.TB) *txn.Manager { return Cluster(tb, 1)[0] }

// Cluster starts a cluster of the given size, which lasts until the test ends.
func Cluster(tb testing.TB, size int) (managers []*txn.Manager) {
	tb.Helper()
	testcluster.Start(tb, size, func(r *replica.Replica) { managers = append(managers, txn.NewManager(r)) })
	return managers
}
