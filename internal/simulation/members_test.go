package simulation

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/consistency"
	"github.com/quoratedb/quorate/internal/state"
)

// insist repeats a request on random members until it succeeds.
func insist[T any](ctx context.Context, w *world, random *rand.Rand, request func(context.Context, *process) (T, error)) (T, error) {
	for {
		answer, err := use(ctx, w.pick(random), request)
		if err == nil {
			return answer, nil
		}
		if consistency.Sleep(ctx, 200*time.Millisecond) != nil {
			return answer, fmt.Errorf("a request never succeeded: %w", err)
		}
	}
}

// changeUntil asks for a change until the cluster shows it, as an operator would.
func (w *world) changeUntil(ctx context.Context, random *rand.Rand, done func(*state.Cluster) bool, change func(context.Context, *process) error) (*state.Cluster, error) {
	return insist(ctx, w, random, func(ctx context.Context, p *process) (*state.Cluster, error) {
		if err := p.replica.Group.ReadBarrier(ctx); err != nil {
			return nil, err
		}
		if !done(p.replica.Group.State().Cluster()) {
			if err := change(ctx, p); err != nil {
				return nil, err
			}
		}
		cluster := p.replica.Group.State().Cluster()
		if !done(cluster) {
			return nil, errors.New("the change has yet to show")
		}
		return cluster, nil
	})
}

func memberAt(cluster *state.Cluster, host string) state.Member {
	if i := slices.IndexFunc(cluster.Members, func(m state.Member) bool { return m.PeerURLs[0] == host }); i >= 0 {
		return cluster.Members[i]
	}
	return state.Member{}
}

// addLearner adds a member, starts it, and waits until it has joined.
func (w *world) addLearner(ctx context.Context, random *rand.Rand, host string) error {
	cluster, err := w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return memberAt(c, host).ID != 0 },
		func(ctx context.Context, p *process) error {
			_, _, err := p.replica.Members.Add(ctx, []string{host}, true)
			return err
		})
	if err != nil {
		return err
	}
	var hosts []string
	for _, member := range cluster.Members {
		hosts = append(hosts, member.PeerURLs[0])
	}
	w.addMachine(host, hosts, true)
	_, err = w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return memberAt(c, host).Started() },
		func(context.Context, *process) error { return nil })
	return err
}

func promoteAt(host string) func(context.Context, *process) error {
	return func(ctx context.Context, p *process) error {
		_, err := p.replica.Members.Promote(ctx, memberAt(p.replica.Group.State().Cluster(), host).ID)
		return err
	}
}

func (w *world) promote(ctx context.Context, random *rand.Rand, host string) error {
	_, err := w.changeUntil(ctx, random, func(c *state.Cluster) bool { return !memberAt(c, host).Learner }, promoteAt(host))
	return err
}

func (w *world) removeAnyOf(ctx context.Context, random *rand.Rand, candidates []*machine) error {
	candidates = slices.DeleteFunc(slices.Clone(candidates), func(m *machine) bool { return m.retired.Load() })
	leaver := candidates[random.IntN(len(candidates))]
	_, err := w.changeUntil(ctx, random,
		func(c *state.Cluster) bool { return memberAt(c, leaver.host).ID == 0 },
		func(ctx context.Context, p *process) error {
			_, err := p.replica.Members.Remove(ctx, memberAt(p.replica.Group.State().Cluster(), leaver.host).ID)
			return err
		})
	leaver.retired.Store(err == nil)
	return err
}

// replaceMembers adds learners, promotes them back to back, and removes as many founders likewise.
func (w *world) replaceMembers(ctx context.Context, random *rand.Rand, count int) error {
	founders := w.allMachines()
	newcomers := []string{"newcomer-a", "newcomer-b"}[:count]
	for _, host := range newcomers {
		if err := w.addLearner(ctx, random, host); err != nil {
			return err
		}
	}
	if count > 1 {
		w.promoteAcrossASplit(ctx, random, founders, newcomers)
	}
	for _, host := range newcomers {
		if err := w.promote(ctx, random, host); err != nil {
			return err
		}
	}
	for range newcomers {
		if err := w.removeAnyOf(ctx, random, founders); err != nil {
			return err
		}
		w.counters.add("member replaced", 1)
	}
	return nil
}

// promoteAcrossASplit has the leader try all promotions at once, under load, while the old voters
// leave its side: one before the promotions, and the others just after. They are a quorum of the old
// cluster, and so elect a second leader unless they know that it has changed.
func (w *world) promoteAcrossASplit(ctx context.Context, random *rand.Rand, founders []*machine, newcomers []string) {
	leader := w.leader()
	if leader == nil {
		return
	}
	followers := slices.DeleteFunc(slices.Clone(founders), func(m *machine) bool { return m == leader })
	random.Shuffle(len(followers), reflect.Swapper(followers))
	const splitTime = 4 * time.Second
	leaveLeadersSide := func(m *machine) {
		for _, other := range w.allMachines() {
			if !slices.Contains(followers, other) {
				w.cutBetween(m, other, splitTime)
			}
		}
	}
	// Followers that serve nobody are the ones that a leader might be tempted to tell less.
	w.leaderOnly.Store(true)
	defer w.leaderOnly.Store(false)
	time.Sleep(time.Second)
	loading, stopLoad := context.WithCancel(ctx)
	defer stopLoad()
	w.tasks.Go(func() { w.keepBusy(loading, time.Millisecond) })
	leaveLeadersSide(followers[0])
	time.Sleep(time.Duration(200e6 + random.Int64N(50e6)))
	for _, host := range newcomers {
		if _, err := use(ctx, leader, func(ctx context.Context, p *process) (any, error) { return nil, promoteAt(host)(ctx, p) }); err != nil {
			return // Another fault is in the way.
		}
		// Raft takes no change until it has been told that the last one is applied.
		time.Sleep(10 * time.Microsecond)
	}
	for _, m := range followers[1:] {
		leaveLeadersSide(m)
	}
	w.counters.add("promotions across a split", 1)
	stopLoad()
	w.leaderOnly.Store(false)
	time.Sleep(splitTime)
}
