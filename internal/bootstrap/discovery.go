package bootstrap

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// Founding says how a member with no data finds its cluster.
type Founding struct {
	// Members returns the name and peer URLs of each member, this one among them.
	Members func(context.Context) ([]state.Member, error)
	Token   string
	// Join is set if the cluster is running already, and this member has been added to it.
	Join bool
	// SameURLs reports whether two lists name the same endpoints.
	SameURLs func(ctx context.Context, a, b []string) bool
}

// identify returns who this member is, and the cluster that it founds, or nil if it joins one.
func (b *bootstrapper) identify(ctx context.Context) (identity datadir.Identity, founders *state.Cluster, err error) {
	founding := b.config.Founding
	members, err := founding.Members(ctx)
	if err != nil {
		return identity, nil, err
	}
	if founding.Join {
		identity, err = b.join(ctx, members)
		return identity, nil, err
	}

	identity, founders = b.newCluster(members)

	// Refuse if this member has run before. Without its data it has forgotten its votes and what it
	// acknowledged, and under its old id it could break the promises that Raft relies on.
	running, _ := b.describePeers(ctx, members, b.node.Config().ElectionTimeout/2) // In a new cluster, nobody need answer.
	for _, d := range running {
		if d.Cluster == identity.Cluster && slices.ContainsFunc(d.Members, func(m state.Member) bool {
			return m.ID == identity.Member && m.Started()
		}) {
			return identity, nil, errAlreadyStarted(identity.Member)
		}
	}
	if b.wasAddedTo(ctx, running, identity.Member) {
		return identity, nil, errClusterIsRunning
	}
	return identity, founders, nil
}

var errClusterIsRunning = setting.Wrong(errors.New(`this member was started as a founder, but its cluster is running already without it; ` +
	`once it has been added with "member add", start it with --initial-cluster-state existing`))

// wasAddedTo reports whether a running cluster awaits a new member at this one's peer URLs, under
// another id than the one that this member would have as a founder.
func (b *bootstrapper) wasAddedTo(ctx context.Context, running []membership.Description, founderID uint64) bool {
	awaited := func(m state.Member) bool {
		return m.ID != founderID && m.Name == "" && b.config.Founding.SameURLs(ctx, m.PeerURLs, b.node.Config().PeerURLs)
	}
	return slices.ContainsFunc(running, func(d membership.Description) bool { return slices.ContainsFunc(d.Members, awaited) })
}

// foundedByMistake reports whether this member is now told to join, and had taken itself for a
// founder only because no other member answered at its first start.
func (b *bootstrapper) foundedByMistake(ctx context.Context) bool {
	if !b.config.Founding.Join || !isIdleFounder(&b.storage) {
		return false
	}
	members, err := b.config.Founding.Members(ctx)
	if err != nil {
		return false
	}
	running, _ := b.describePeers(ctx, members, b.node.Config().ElectionTimeout) // Without an answer it stays as it is.
	return b.wasAddedTo(ctx, running, b.node.ID())
}

// newCluster gives ids to a new cluster and to those of its members that have none.
func (b *bootstrapper) newCluster(members []state.Member) (identity datadir.Identity, founders *state.Cluster) {
	founders = &state.Cluster{}
	for _, member := range members {
		member.ID = cmp.Or(member.ID, membership.MemberID(member.PeerURLs, b.config.Founding.Token))
		founders = founders.With(member)
		if member.Name == b.config.Name {
			identity.Member = member.ID
		}
	}
	var ids []byte
	for _, member := range founders.Members {
		ids = binary.BigEndian.AppendUint64(ids, member.ID)
	}
	identity.Cluster = membership.HashID(ids)
	return identity, founders
}

func errAlreadyStarted(id uint64) error {
	return setting.Wrong(fmt.Errorf("member %x has already been bootstrapped, and its data is not here; %s", id, node.ReplaceAdvice))
}

// describePeers asks all other members at once to describe their cluster.
func (b *bootstrapper) describePeers(ctx context.Context, members []state.Member, timeout time.Duration) (found []membership.Description, err error) {
	type answer struct {
		membership.Description
		err error
	}
	answers := make(chan answer)
	asked := 0
	for _, member := range members {
		for _, url := range member.PeerURLs {
			if member.Name == b.config.Name {
				continue
			}
			asked++
			go func() {
				var a answer
				body, err := peer.Describe(ctx, b.node.Config().Dial, url, b.node.Config().PeerSecret, timeout)
				if err == nil {
					err = json.Unmarshal(body, &a.Description)
				}
				if err != nil {
					a.err = fmt.Errorf("%s: %w", url, err)
				}
				answers <- a
			}()
		}
	}
	for range asked {
		if a := <-answers; a.err == nil {
			found = append(found, a.Description)
		} else {
			err = errors.Join(err, a.err)
		}
	}
	return found, err
}

// joinAttempts allows for members that have yet to apply the entry which added this one.
const joinAttempts = 10

func (b *bootstrapper) join(ctx context.Context, expected []state.Member) (identity datadir.Identity, err error) {
	for range joinAttempts {
		var running []membership.Description
		running, err = b.describePeers(ctx, expected, b.node.Config().ElectionTimeout)
		err = errors.Join(errors.New("cannot fetch cluster info from the peer URLs in --initial-cluster"), err)
		for _, d := range running {
			identity, err = b.findSelf(ctx, expected, d)
			if err == nil {
				return identity, nil
			}
			err = setting.Wrong(err)
		}
		if !node.Sleep(ctx, b.node.Config().Heartbeat) {
			break
		}
	}
	return identity, err
}

// findSelf checks the expected members against a running cluster, and finds this member's id in it.
func (b *bootstrapper) findSelf(ctx context.Context, expected []state.Member, d membership.Description) (datadir.Identity, error) {
	identity := datadir.Identity{Cluster: d.Cluster, Peers: map[uint64][]string{}}
	if len(expected) != len(d.Members) {
		return identity, fmt.Errorf("member count is unequal: --initial-cluster names %d and the cluster has %d; was this one added with \"member add\"?",
			len(expected), len(d.Members))
	}
	for _, want := range expected {
		i := slices.IndexFunc(d.Members, func(m state.Member) bool { return b.config.Founding.SameURLs(ctx, m.PeerURLs, want.PeerURLs) })
		switch {
		case i < 0:
			return identity, fmt.Errorf("--initial-cluster gives %s the peer URLs %v, which no member of the cluster has", want.Name, want.PeerURLs)
		case want.Name != b.config.Name:
			identity.Peers[d.Members[i].ID] = d.Members[i].PeerURLs
		case d.Members[i].Started():
			return identity, errAlreadyStarted(d.Members[i].ID)
		default:
			identity.Member = d.Members[i].ID
		}
	}
	return identity, nil
}
