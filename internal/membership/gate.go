package membership

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// Description is what a running member tells one that is starting.
type Description struct {
	Cluster uint64         `json:"cluster,string"`
	Members []state.Member `json:"members"`
}

// Gate applies the replicated list of members to this node. It tells the transport whom to dial and
// whom to refuse, and stops the node if the cluster has moved on without it. It is a peer.Membership.
type Gate struct {
	node           *node.Node
	machine        *state.Machine
	explainRemoval func() error
	// followed is the cluster that the transport was last told of. After Start, only the applier uses it.
	followed *state.Cluster
}

// NewGate attaches a gate to a group that has not started yet. It refuses a member whose own data
// shows that it may not take part. explainRemoval returns the error to stop with if a peer says that
// this member was removed.
func NewGate(n *node.Node, g *group.Group, explainRemoval func() error) (*Gate, error) {
	gate := &Gate{node: n, machine: g.State(), explainRemoval: explainRemoval}
	if gate.WasRemoved(n.ID()) {
		return nil, state.ErrRemoved
	}
	if err := gate.checkVersion(gate.machine.Cluster()); err != nil {
		return nil, err
	}
	g.Subscribe(group.Subscriber{
		Applied:  func(e *state.Effects) { gate.follow(e.Cluster) },
		Restored: func(s *state.Summary) { gate.follow(s.Cluster) },
	})
	return gate, nil
}

// Start has the transport dial the other members. It must come before the group starts.
func (g *Gate) Start() {
	cluster := g.machine.Cluster()
	if len(cluster.Members) == 0 {
		// This member has joined, and has no state until the leader sends it a snapshot.
		for id, urls := range g.node.Dir().Identity.Peers {
			g.node.Transport().SetPeer(id, urls)
		}
	}
	g.follow(cluster)
}

func (g *Gate) follow(cluster *state.Cluster) {
	if cluster == g.followed {
		return
	}
	if err := g.checkVersion(cluster); err != nil {
		g.node.Fail(err)
	} else if g.followed != nil && cluster.VersionInUse() > g.followed.VersionInUse() {
		g.node.Logger().Info("all members have been upgraded", "protocol", cluster.VersionInUse())
	}
	g.followed = cluster
	for _, member := range cluster.Members {
		g.node.Transport().SetPeer(member.ID, member.PeerURLs)
	}
	for _, id := range cluster.Removed {
		g.node.Transport().RemovePeer(id)
	}
}

// checkVersion refuses to be a member of a cluster that may use what this release does not know.
func (g *Gate) checkVersion(cluster *state.Cluster) error {
	if own := g.node.Config().Version; cluster.VersionInUse() > own {
		return setting.Wrong(fmt.Errorf("the cluster has moved on to protocol version %d, and this release knows only %d: run a newer release", cluster.VersionInUse(), own))
	}
	return nil
}

func (g *Gate) Describe() []byte {
	body, _ := json.Marshal(Description{g.node.ClusterID(), g.machine.Cluster().Members}) // Its types all encode.
	return body
}

func (g *Gate) WasRemoved(member uint64) bool  { return g.machine.Cluster().WasRemoved(member) }
func (g *Gate) VersionInUse() uint64           { return g.machine.Cluster().VersionInUse() }
func (g *Gate) RefusedAsRemoved()              { g.node.Fail(g.explainRemoval()) }
func (g *Gate) RefusedAsOutdated(reason error) { g.node.Fail(setting.Wrong(reason)) }

// peerSecretVersion is the first protocol version whose members can prove that they know a secret.
const peerSecretVersion = 2

// HasMembersBeforeSecrets looks at each member's own version. The cluster's version would not do,
// since that is also low in a new cluster, until all of its founding members have started.
func (g *Gate) HasMembersBeforeSecrets() bool {
	return slices.ContainsFunc(g.machine.Cluster().Members, func(m state.Member) bool {
		return m.ID != g.node.ID() && m.Started() && m.Version < peerSecretVersion
	})
}
