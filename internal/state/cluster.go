package state

import (
	"cmp"
	"encoding/json"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/raft/v3/raftpb"

	"github.com/quoratedb/quorate/internal/assert"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
)

// Cluster is the members and the alarms. It never changes once it has been shared.
type Cluster struct {
	// Members are in order of id.
	Members []Member `json:"members"`
	// Removed holds the ids that may never be used again.
	Removed []uint64 `json:"removed,omitempty"`
	Alarms  []Alarm  `json:"alarms,omitempty"`
	// Version is the highest protocol version that all members have known at once. It never falls.
	Version uint64 `json:"version,omitempty"`
}

// Member is one member. It has no client URLs, and a late joiner no name, until it has started.
type Member struct {
	ID         uint64   `json:"id"`
	Name       string   `json:"name,omitempty"`
	PeerURLs   []string `json:"peerURLs"`
	ClientURLs []string `json:"clientURLs,omitempty"`
	SQLURLs    []string `json:"sqlURLs,omitempty"`
	Learner    bool     `json:"isLearner,omitempty"`
	// Version is the newest protocol version that it knows, and 0 until it has announced itself.
	Version uint64 `json:"version,omitempty"`
	// HasSQLPassword tells that it is configured with a password for postgres.
	HasSQLPassword bool `json:"hasSQLPassword,omitempty"`
}

// Started reports whether the member has ever taken part.
func (m Member) Started() bool { return m.Version != 0 }

// Alarm is an active alarm, and the member that it is about.
type Alarm struct {
	Member uint64       `json:"member"`
	Type   pb.AlarmType `json:"type"`
}

// Member looks up a member.
func (c *Cluster) Member(id uint64) (Member, bool) {
	if i := c.find(id); i >= 0 {
		return c.Members[i], true
	}
	return Member{}, false
}

// IDs returns the ids of all members, in order.
func (c *Cluster) IDs() []uint64 {
	ids := make([]uint64, len(c.Members))
	for i, member := range c.Members {
		ids[i] = member.ID
	}
	return ids
}

func (c *Cluster) find(id uint64) int {
	return slices.IndexFunc(c.Members, func(m Member) bool { return m.ID == id })
}

// WasRemoved reports whether an id belonged to a member that is gone.
func (c *Cluster) WasRemoved(id uint64) bool { return slices.Contains(c.Removed, id) }

// OutOfSpace reports whether any member has raised NOSPACE.
func (c *Cluster) OutOfSpace() bool {
	return slices.ContainsFunc(c.Alarms, func(a Alarm) bool { return a.Type == pb.AlarmType_NOSPACE })
}

// Corrupt reports whether a CORRUPT alarm forbids a member to serve: one that names it, or one
// that names no member, and so may mean any.
func (c *Cluster) Corrupt(id uint64) bool {
	return slices.ContainsFunc(c.Alarms, func(a Alarm) bool {
		return a.Type == pb.AlarmType_CORRUPT && (a.Member == id || c.find(a.Member) < 0)
	})
}

// NamedCorrupt reports whether a CORRUPT alarm names a member.
func (c *Cluster) NamedCorrupt(id uint64) bool {
	return slices.Contains(c.Alarms, Alarm{id, pb.AlarmType_CORRUPT})
}

func (c *Cluster) roles() (voters, learners []uint64) {
	for _, m := range c.Members {
		if m.Learner {
			learners = append(learners, m.ID)
		} else {
			voters = append(voters, m.ID)
		}
	}
	return voters, learners
}

func (c *Cluster) clone() *Cluster {
	return &Cluster{slices.Clone(c.Members), slices.Clone(c.Removed), slices.Clone(c.Alarms), c.Version}
}

// Without returns the cluster less one member, and less the alarms about it.
func (c *Cluster) Without(id uint64) *Cluster {
	next := c.clone()
	next.Members = slices.DeleteFunc(next.Members, func(m Member) bool { return m.ID == id })
	next.Alarms = slices.DeleteFunc(next.Alarms, func(a Alarm) bool { return a.Member == id })
	next.Removed = append(next.Removed, id)
	return next.withVersionRaised()
}

// With returns the cluster with a member added, or replaced if its id is known.
func (c *Cluster) With(member Member) *Cluster {
	next := c.clone()
	i, known := slices.BinarySearchFunc(next.Members, member.ID, func(m Member, id uint64) int { return cmp.Compare(m.ID, id) })
	if !known {
		next.Members = slices.Insert(next.Members, i, Member{})
	}
	next.Members[i] = member
	return next.withVersionRaised()
}

// withVersionRaised moves the version of a cluster that is not shared yet up to that of its oldest member.
func (c *Cluster) withVersionRaised() *Cluster {
	if len(c.Members) > 0 {
		c.Version = max(c.Version, slices.MinFunc(c.Members, func(a, b Member) int { return cmp.Compare(a.Version, b.Version) }).Version)
	}
	return c
}

// VersionInUse returns the protocol version that members may use.
func (c *Cluster) VersionInUse() uint64 { return max(c.Version, 1) }

func (c *Cluster) peerURLTaken(urls []string, except uint64) bool {
	return slices.ContainsFunc(c.Members, func(m Member) bool {
		return m.ID != except && slices.ContainsFunc(urls, func(url string) bool { return slices.Contains(m.PeerURLs, url) })
	})
}

func (a *applier) loadCluster() error {
	a.cluster = &Cluster{}
	stored, err := a.batch.Meta([]byte{clusterRecord})
	if stored == nil {
		return err
	}
	return mvcc.Damaged("members", json.Unmarshal(stored, a.cluster))
}

func (a *applier) setCluster(c *Cluster) error {
	assert.That(c.Version >= a.cluster.Version, "the cluster's version falls from %d to %d", a.cluster.Version, c.Version)
	stored, err := json.Marshal(c)
	if err != nil {
		return err
	}
	a.batch.SetMeta([]byte{clusterRecord}, stored)
	a.cluster = c
	a.progress.voters, a.progress.learners = c.roles()
	return nil
}

// changeMembers answers with the new cluster.
func (a *applier) changeMembers(next *Cluster, change raftpb.ConfChangeType, id uint64) (*Cluster, error) {
	a.effects.ConfChanges = append(a.effects.ConfChanges, ConfChange{a.progress.index, &raftpb.ConfChange{Type: &change, NodeId: &id}})
	return next, a.setCluster(next)
}

func (a *applier) addMember(add *command.AddMember) (*Cluster, error) {
	switch {
	case add.ID == 0 || a.cluster.find(add.ID) >= 0 || a.cluster.WasRemoved(add.ID):
		return nil, coreerr.ErrMemberExists
	case a.cluster.peerURLTaken(add.PeerURLs, 0):
		return nil, coreerr.ErrPeerURLExists
	case add.Learner && uint64(len(a.progress.learners)) >= add.MaxLearners:
		return nil, coreerr.ErrTooManyLearners
	}
	change := raftpb.ConfChangeAddNode
	if add.Learner {
		change = raftpb.ConfChangeAddLearnerNode
	}
	return a.changeMembers(a.cluster.With(Member{ID: add.ID, PeerURLs: add.PeerURLs, Learner: add.Learner}), change, add.ID)
}

func (a *applier) removeMember(id uint64) (*Cluster, error) {
	switch member, ok := a.cluster.Member(id); {
	case !ok:
		return nil, coreerr.ErrMemberNotFound
	case !member.Learner && len(a.progress.voters) == 1:
		return nil, coreerr.ErrTooFewStarted
	}
	a.progress.forget(id)
	if err := a.largeCommits().dropUnfinished(id, 0); err != nil {
		return nil, err
	}
	return a.changeMembers(a.cluster.Without(id), raftpb.ConfChangeRemoveNode, id)
}

func (a *applier) promoteMember(id uint64) (*Cluster, error) {
	member, ok := a.cluster.Member(id)
	switch {
	case !ok:
		return nil, coreerr.ErrMemberNotFound
	case !member.Learner:
		return nil, coreerr.ErrMemberNotLearner
	}
	member.Learner = false
	return a.changeMembers(a.cluster.With(member), raftpb.ConfChangeAddNode, id)
}

func (a *applier) updateMember(update *pb.MemberUpdateRequest) (*Cluster, error) {
	member, ok := a.cluster.Member(update.ID)
	switch {
	case !ok:
		return nil, coreerr.ErrMemberNotFound
	case a.cluster.peerURLTaken(update.PeerURLs, update.ID):
		return nil, coreerr.ErrPeerURLExists
	}
	member.PeerURLs = update.PeerURLs
	next := a.cluster.With(member)
	return next, a.setCluster(next)
}

func (a *applier) announce(announcement *command.Announce) error {
	member, ok := a.cluster.Member(a.proposal.Member)
	if !ok {
		return coreerr.ErrMemberNotFound
	}
	if err := a.largeCommits().dropUnfinished(member.ID, a.proposal.Incarnation); err != nil {
		return err
	}
	member.Name = announcement.Name
	member.ClientURLs = announcement.ClientURLs
	member.SQLURLs = announcement.SQLURLs
	member.Version = announcement.Version
	return a.setCluster(a.cluster.With(member))
}

func (a *applier) declareSQLPassword(configured bool) error {
	member, ok := a.cluster.Member(a.proposal.Member)
	if !ok {
		return coreerr.ErrMemberNotFound
	}
	member.HasSQLPassword = configured
	return a.setCluster(a.cluster.With(member))
}

func (a *applier) setAlarm(request *pb.AlarmRequest) (*pb.AlarmResponse, error) {
	response := &pb.AlarmResponse{Header: a.header()}
	alarm := Alarm{request.MemberID, request.Alarm}
	next := a.cluster.clone()
	active := slices.Contains(next.Alarms, alarm)
	switch {
	case next.WasRemoved(alarm.Member) && !active:
		return response, nil
	case request.Action == pb.AlarmRequest_ACTIVATE && alarm.Type != pb.AlarmType_NONE:
		if !active {
			next.Alarms = append(next.Alarms, alarm)
		}
	case request.Action == pb.AlarmRequest_DEACTIVATE && active:
		next.Alarms = slices.DeleteFunc(next.Alarms, func(other Alarm) bool { return other == alarm })
	default:
		return response, nil
	}
	response.Alarms = []*pb.AlarmMember{{MemberID: alarm.Member, Alarm: alarm.Type}}
	return response, a.setCluster(next)
}
