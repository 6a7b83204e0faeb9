package replica

import "time"

// LeaderlessFor returns how long this member has known of no leader, or 0 if it knows of one.
func (r *Replica) LeaderlessFor() time.Duration {
	leadership := r.node.Leadership()
	if leadership.Leader != 0 {
		return 0
	}
	return time.Since(leadership.LostAt)
}

// Leaderless reports whether this member has been without a leader for longer than an election
// takes, so that clients had better try another. A shorter gap is no reason to turn them away: a
// follower forgets a dead leader at once, which is just when that leader's clients arrive.
func (r *Replica) Leaderless() bool { return r.LeaderlessFor() > r.options.ElectionTimeout }
