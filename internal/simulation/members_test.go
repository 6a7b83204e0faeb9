package simulation

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/consistency"
	"github.com/quoratedb/quorate/internal/state"
)

// changeUntil asks random members for a change until the cluster shows it, as an operator would.
func (w *world) changeUntil(ctx context.Context, random *rand.Rand, done func(*state.Cluster) bool, change func(context.Context, *process) error) (*state.Cluster, error) {
	for consistency.Sleep(ctx, 200*time.Millisecond) == nil {
		cluster, err := use(ctx, w.pick(random), func(ctx context.Context, p *process) (*state.Cluster, error) {
			if err := p.replica.Barrier(ctx); err != nil {
				return nil, err
			}
			if cluster := p.replica.State().Cluster(); done(cluster) {
				return cluster, nil
			}
			return nil, change(ctx, p)
		})
		if cluster != nil && err == nil {
			return cluster, nil
		}
	}
	return nil, fmt.Errorf("a change of members never finished: %w", ctx.Err())
}

func memberAt(cluster *state.Cluster, host string) state.Member {
	if i := slices.IndexFunc(cluster.Members, func(m state.Member) bool { return m.PeerURLs[0] == host }); i >= 0 {
		return cluster.Members[i]
	}
	return state.Member{}
}

// replaceMember adds a learner, promotes it, and removes one of the founders.
func (w *world) replaceMember(ctx context.Context, random *rand.Rand) error {
	const host = "newcomer"
	cluster, err := w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return memberAt(c, host).ID != 0 },
		func(ctx context.Context, p *process) error {
			_, _, err := p.replica.AddMember(ctx, []string{host}, true)
			return err
		})
	if err != nil {
		return err
	}
	var hosts []string
	for _, member := range cluster.Members {
		hosts = append(hosts, member.PeerURLs[0])
	}
	leaver := w.allMachines()[random.IntN(len(hosts)-1)]
	w.addMachine(host, hosts, true)

	if _, err := w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return !memberAt(c, host).Learner },
		func(ctx context.Context, p *process) error {
			_, err := p.replica.PromoteMember(ctx, memberAt(cluster, host).ID)
			return err
		}); err != nil {
		return err
	}
	_, err = w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return memberAt(c, leaver.host).ID == 0 },
		func(ctx context.Context, p *process) error {
			_, err := p.replica.RemoveMember(ctx, memberAt(cluster, leaver.host).ID)
			return err
		})
	leaver.retired.Store(err == nil)
	w.tally.add("member replaced", 1)
	return err
}
