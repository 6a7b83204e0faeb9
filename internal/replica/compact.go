package replica

import (
	"math"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/mvcc"
)

const (
	// revisionCompactionInterval and maxPeriodicInterval are etcd's.
	revisionCompactionInterval = 5 * time.Minute
	maxPeriodicInterval        = time.Hour
	// The horizon of tables moves in steps of a tenth of their history, within these bounds.
	minTableInterval = time.Second
	maxTableInterval = time.Minute
)

// compactHistory is a leader's duty: it moves the horizons, through the log.
func (r *Replica) compactHistory(reign *Reign) {
	o := r.options
	switch {
	case o.AutoCompactionPeriod > 0:
		r.retain(reign, mvcc.Keys, o.AutoCompactionPeriod, min(o.AutoCompactionPeriod, maxPeriodicInterval))
	case o.AutoCompactionRevisions > 0:
		r.moveHorizon(reign, mvcc.Keys, revisionCompactionInterval, revisionCompactionInterval, func(v *mvcc.View) (mvcc.Revision, error) {
			return revisionBefore(v, o.AutoCompactionRevisions)
		})
	}
	r.retain(reign, mvcc.Tables, o.TableHistory, min(max(o.TableHistory/10, minTableInterval), maxTableInterval))
}

// retain keeps a space's history for a length of time. Its first step comes soon, so that leaders
// which last for less than the interval still compact.
func (r *Replica) retain(reign *Reign, space mvcc.Space, retention, interval time.Duration) {
	r.moveHorizon(reign, space, minTableInterval, interval, func(v *mvcc.View) (mvcc.Revision, error) {
		// The horizon stops at a change of its own space. Going on past the other space's revisions
		// would free nothing, and only turn away a watcher that resumes after that change.
		last, err := v.LastChange(space, 0, r.ages.olderThan(retention), math.MaxInt64)
		return last.Revision, err
	})
}

func (r *Replica) moveHorizon(reign *Reign, space mvcc.Space, firstWait, interval time.Duration, choose func(*mvcc.View) (mvcc.Revision, error)) {
	step := func() error {
		view, err := r.store.View()
		if err != nil {
			return err
		}
		horizon, err := choose(view)
		moves := horizon > max(view.Horizon(space), 0)
		view.Release()
		switch {
		case err != nil || !moves:
		case space == mvcc.Keys:
			_, err = r.Decide(reign, &pb.CompactionRequest{Revision: int64(horizon)})
		default:
			_, err = r.Decide(reign, &command.CompactTables{Horizon: horizon})
		}
		return err
	}
	r.spawn(func() {
		for wait := min(firstWait, interval); sleep(reign.ctx, wait); wait = interval {
			if err := step(); err != nil && !LeaderGone(err) {
				r.logger.Warn("could not compact history", "error", err)
			}
		}
	})
}

// revisionBefore returns the revision that changed keys and has the given number of such revisions
// after it, or the horizon if there are too few. SQL commits between them do not count.
func revisionBefore(v *mvcc.View, keep int64) (mvcc.Revision, error) {
	horizon := v.Horizon(mvcc.Keys)
	// walk returns the nth revision above the horizon, or else the last one, and which it was.
	walk := func(nth int64) (revision mvcc.Revision, reached int64, err error) {
		revision = horizon
		err = v.EachChange(mvcc.Keys, horizon+1, func(c *mvcc.Change) bool {
			if c.Revision > revision {
				revision, reached = c.Revision, reached+1
			}
			return reached != nth
		})
		return revision, reached, err
	}
	_, total, err := walk(-1)
	if err != nil || total <= keep {
		return horizon, err
	}
	revision, _, err := walk(total - keep)
	return revision, err
}
