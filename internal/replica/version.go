package replica

import (
	"fmt"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// checkVersion refuses to be a member of a cluster that may use what this program does not know.
func (r *Replica) checkVersion(cluster *state.Cluster) error {
	if own := r.options.Version; cluster.InUse() > own {
		return setting.Wrong(fmt.Errorf("the cluster has moved on to protocol version %d, and this release knows only %d: run a newer release", cluster.InUse(), own))
	}
	return nil
}

// checkUsable refuses an operation that some member could not apply. The cluster's version never
// falls, so what this member has seen of it is safe to go by.
func (r *Replica) checkUsable(op any) error {
	if newer, ok := op.(command.Versioned); ok && newer.Since() > r.machine.Cluster().InUse() {
		return coreerr.Newf(coreerr.WrongState, "quorate: this needs all members to be upgraded to protocol version %d", newer.Since())
	}
	return nil
}

func (h host) VersionInUse() uint64  { return h.machine.Cluster().InUse() }
func (h host) Outdated(reason error) { h.fail(setting.Wrong(reason)) }
