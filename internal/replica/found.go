package replica

import (
	"cmp"
	"context"
	"crypto/sha1"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/datadir"
	"github.com/quoratedb/quorate/internal/mvcc"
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

// description is what a running member tells one that is starting.
type description struct {
	Cluster uint64         `json:"cluster,string"`
	Members []state.Member `json:"members"`
}

// idOf is etcd's way to make an id, so that scripts which compute one keep working.
func idOf(data []byte) uint64 {
	sum := sha1.Sum(data)
	return binary.BigEndian.Uint64(sum[:])
}

func memberID(peerURLs []string, salt string) uint64 {
	return idOf([]byte(strings.Join(slices.Sorted(slices.Values(peerURLs)), "") + salt))
}

// identify returns who this member is, and the cluster that it founds, or nil if it joins one.
func (r *Replica) identify(ctx context.Context) (identity datadir.Identity, founders *state.Cluster, err error) {
	founding := r.options.Founding
	members, err := founding.Members(ctx)
	if err != nil {
		return identity, nil, err
	}
	if founding.Join {
		identity, err = r.join(ctx, members)
		return identity, nil, err
	}

	identity, founders = r.found(members)

	// A member that comes back without its data has forgotten its votes and acknowledgements.
	running, _ := r.askAround(ctx, members, r.options.ElectionTimeout/2) // In a new cluster, nobody need answer.
	for _, d := range running {
		if d.Cluster == identity.Cluster && slices.ContainsFunc(d.Members, func(m state.Member) bool {
			return m.ID == identity.Member && m.Started()
		}) {
			return identity, nil, errAlreadyStarted(identity.Member)
		}
	}
	if r.wasAddedTo(ctx, running, identity.Member) {
		return identity, nil, errClusterIsRunning
	}
	return identity, founders, nil
}

var errClusterIsRunning = setting.Wrong(errors.New(`this member was started as a founder, but its cluster is running already without it; ` +
	`once it has been added with "member add", start it with --initial-cluster-state existing`))

// wasAddedTo reports whether a running cluster awaits a new member at this one's peer URLs, under
// another id than the one that this member would have as a founder.
func (r *Replica) wasAddedTo(ctx context.Context, running []description, founderID uint64) bool {
	awaited := func(m state.Member) bool {
		return m.ID != founderID && m.Name == "" && r.options.Founding.SameURLs(ctx, m.PeerURLs, r.options.PeerURLs)
	}
	return slices.ContainsFunc(running, func(d description) bool { return slices.ContainsFunc(d.Members, awaited) })
}

// isIdleFounder reports whether this member made its directory as a founder of an empty cluster, and
// has never since voted or taken an entry. Then the directory holds nothing that anyone relies on.
func (r *Replica) isIdleFounder() bool {
	return r.log.Last().Index == 1 && r.log.HardState().Vote == 0 && r.machine.Revision() == mvcc.FirstRevision
}

// foundedByMistake reports whether this member is now told to join, and had taken itself for a
// founder only because no other member answered at its first start.
func (r *Replica) foundedByMistake(ctx context.Context) bool {
	if !r.options.Founding.Join || !r.isIdleFounder() {
		return false
	}
	members, err := r.options.Founding.Members(ctx)
	if err != nil {
		return false
	}
	running, _ := r.askAround(ctx, members, r.options.ElectionTimeout) // Without an answer it stays as it is.
	return r.wasAddedTo(ctx, running, r.ID())
}

// found gives ids to a new cluster and to those of its members that have none.
func (r *Replica) found(members []state.Member) (identity datadir.Identity, founders *state.Cluster) {
	founders = &state.Cluster{}
	for _, member := range members {
		member.ID = cmp.Or(member.ID, memberID(member.PeerURLs, r.options.Founding.Token))
		founders = founders.With(member)
		if member.Name == r.options.Name {
			identity.Member = member.ID
		}
	}
	var ids []byte
	for _, member := range founders.Members {
		ids = binary.BigEndian.AppendUint64(ids, member.ID)
	}
	identity.Cluster = idOf(ids)
	return identity, founders
}

func errAlreadyStarted(id uint64) error {
	return setting.Wrong(fmt.Errorf("member %x has already been bootstrapped, and its data is not here; %s", id, replaceAdvice))
}

// askAround asks all other members at once to describe their cluster.
func (r *Replica) askAround(ctx context.Context, members []state.Member, timeout time.Duration) (found []description, err error) {
	type answer struct {
		description
		err error
	}
	answers, asked := make(chan answer), 0
	for _, member := range members {
		for _, url := range member.PeerURLs {
			if member.Name == r.options.Name {
				continue
			}
			asked++
			go func() {
				var a answer
				body, err := peer.Describe(ctx, r.options.Dial, url, r.options.PeerSecret, timeout)
				if err == nil {
					err = json.Unmarshal(body, &a.description)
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
			found = append(found, a.description)
		} else {
			err = errors.Join(err, a.err)
		}
	}
	return found, err
}

// joinAttempts allows for members that have yet to apply the entry which added this one.
const joinAttempts = 10

func (r *Replica) join(ctx context.Context, expected []state.Member) (identity datadir.Identity, err error) {
	for range joinAttempts {
		var running []description
		running, err = r.askAround(ctx, expected, r.options.ElectionTimeout)
		err = errors.Join(errors.New("cannot fetch cluster info from the peer URLs in --initial-cluster"), err)
		for _, d := range running {
			identity, err = r.findSelf(ctx, expected, d)
			if err == nil {
				return identity, nil
			}
			err = setting.Wrong(err)
		}
		if !sleep(ctx, r.options.Heartbeat) {
			break
		}
	}
	return identity, err
}

func (r *Replica) findSelf(ctx context.Context, expected []state.Member, d description) (datadir.Identity, error) {
	identity := datadir.Identity{Cluster: d.Cluster, Peers: map[uint64][]string{}}
	if len(expected) != len(d.Members) {
		return identity, fmt.Errorf("member count is unequal: --initial-cluster names %d and the cluster has %d; was this one added with \"member add\"?",
			len(expected), len(d.Members))
	}
	for _, want := range expected {
		i := slices.IndexFunc(d.Members, func(m state.Member) bool { return r.options.Founding.SameURLs(ctx, m.PeerURLs, want.PeerURLs) })
		switch {
		case i < 0:
			return identity, fmt.Errorf("--initial-cluster gives %s the peer URLs %v, which no member of the cluster has", want.Name, want.PeerURLs)
		case want.Name != r.options.Name:
			identity.Peers[d.Members[i].ID] = d.Members[i].PeerURLs
		case d.Members[i].Started():
			return identity, errAlreadyStarted(d.Members[i].ID)
		default:
			identity.Member = d.Members[i].ID
		}
	}
	return identity, nil
}
