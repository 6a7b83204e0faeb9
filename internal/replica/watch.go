package replica

import (
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/watch"
)

// newWatchHub returns a hub that gets the group's events, and refuses watchers while the member is corrupt.
func newWatchHub(n *node.Node, g *group.Group) *watch.Hub {
	machine := g.State()
	hub := watch.NewHub(machine.Store(), n.Memory(), machine.Revision())
	var checked *state.Cluster
	checkAlarms := func(cluster *state.Cluster) {
		if cluster != checked {
			checked = cluster
			hub.Refuse(machine.CheckNotCorrupt())
		}
	}
	checkAlarms(machine.Cluster())
	g.Subscribe(group.Subscriber{
		Applied: func(e *state.Effects) {
			checkAlarms(e.Cluster) // An alarm must end the watchers before they get the batch's events.
			if e.Events.Dropped {
				hub.Skip(e.Revision)
			} else {
				hub.Publish(e.Revision, e.Events.All)
			}
		},
		Restored: func(s *state.Summary) {
			checkAlarms(s.Cluster)
			hub.Skip(s.Revision)
		},
	})
	return hub
}
