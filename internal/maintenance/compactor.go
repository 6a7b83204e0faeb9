package maintenance

import (
	"errors"
	"io/fs"
	"math"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	// revisionCompactionInterval and maxPeriodicInterval are etcd's.
	revisionCompactionInterval = 5 * time.Minute
	maxPeriodicInterval        = time.Hour
	// The horizon of tables moves in steps of a tenth of their history, within these bounds.
	minTableInterval = time.Second
	maxTableInterval = time.Minute
)

// Retention says how much history to keep.
type Retention struct {
	// KeyPeriod, or else KeyRevisions, is for etcd's keys. If both are 0, only clients compact those.
	KeyPeriod    time.Duration
	KeyRevisions int64
	TablePeriod  time.Duration
}

// Compactor moves the horizons of keys and tables as history outlives its retention.
type Compactor struct {
	retention Retention
	node      *node.Node
	machine   *state.Machine
	ages      historyAges
}

// NewCompactor attaches a compactor to a group that has not started yet.
func NewCompactor(n *node.Node, g *group.Group, retention Retention) *Compactor {
	c := &Compactor{retention: retention, node: n, machine: g.State()}
	if err := n.Dir().ReadHistoryAges(&c.ages); err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.Logger().Warn("cannot read how old the history is, and will keep it for its whole retention again", "error", err)
	}
	g.Subscribe(group.Subscriber{Elected: c.elected})
	return c
}

// Start begins to track the age of history. Every member does that, so that a new leader goes on
// where the last one stopped.
func (c *Compactor) Start() { c.node.Go(c.sampleAges) }

func (c *Compactor) sampleAges() {
	retention := max(c.retention.KeyPeriod, c.retention.TablePeriod)
	savedAt := time.Now()
	// savedAsExpired is the newest revision that the file shows to be past all retention. While there
	// is no newer revision, an idle member has nothing to write.
	var savedAsExpired mvcc.Revision
	for running := true; running; {
		running = node.Sleep(c.node.Context(), ageSampleInterval)
		revision := c.machine.Revision()
		c.ages.note(revision)
		due := !running || time.Since(savedAt) >= ageSaveInterval
		if !due || savedAsExpired >= revision || c.node.Err() != nil {
			continue
		}
		savedAt = time.Now()
		savedAsExpired = c.ages.olderThan(retention)
		if err := c.node.Dir().WriteHistoryAges(&c.ages); err != nil {
			c.node.Logger().Warn("cannot save how old the history is", "error", err)
		}
	}
}

// schedule is how one space's horizon is moved.
type schedule struct {
	space               mvcc.Space
	firstWait, interval time.Duration
	// horizon returns where the horizon should be now.
	horizon func(*mvcc.View) (mvcc.Revision, error)
}

func (c *Compactor) elected(term *group.LeaderTerm, _ *state.Effects) {
	for _, s := range c.schedules() {
		c.node.Go(func() { c.run(term, s) })
	}
}

func (c *Compactor) schedules() []schedule {
	r := c.retention
	tables := c.byAge(mvcc.Tables, r.TablePeriod, min(max(r.TablePeriod/10, minTableInterval), maxTableInterval))
	switch {
	case r.KeyPeriod > 0:
		return []schedule{c.byAge(mvcc.Keys, r.KeyPeriod, min(r.KeyPeriod, maxPeriodicInterval)), tables}
	case r.KeyRevisions > 0:
		horizon := func(v *mvcc.View) (mvcc.Revision, error) { return revisionBefore(v, r.KeyRevisions) }
		return []schedule{{mvcc.Keys, revisionCompactionInterval, revisionCompactionInterval, horizon}, tables}
	}
	return []schedule{tables}
}

// byAge keeps a space's history for a length of time. Its first step comes soon, so that leaders
// which last for less than the interval still compact.
func (c *Compactor) byAge(space mvcc.Space, retention, interval time.Duration) schedule {
	return schedule{space, min(minTableInterval, interval), interval, func(v *mvcc.View) (mvcc.Revision, error) {
		// The horizon stops at a change of its own space. Going on past the other space's revisions
		// would free nothing, and only turn away a watcher that resumes after that change.
		last, err := v.LastChange(space, 0, c.ages.olderThan(retention), math.MaxInt64)
		return last.Revision, err
	}}
}

func (c *Compactor) run(term *group.LeaderTerm, s schedule) {
	for wait := s.firstWait; node.Sleep(term.Context(), wait); wait = s.interval {
		if err := c.moveHorizon(term, s); err != nil && !group.LeaderGone(err) {
			c.node.Logger().Warn("could not compact history", "error", err)
		}
	}
}

func (c *Compactor) moveHorizon(term *group.LeaderTerm, s schedule) error {
	view, err := c.machine.Store().View()
	if err != nil {
		return err
	}
	horizon, err := s.horizon(view)
	moves := horizon > max(view.Horizon(s.space), 0)
	view.Release()
	switch {
	case err != nil || !moves:
	case s.space == mvcc.Keys:
		_, err = term.Propose(&pb.CompactionRequest{Revision: int64(horizon)})
	default:
		_, err = term.Propose(&command.CompactTables{Horizon: horizon})
	}
	return err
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
				revision = c.Revision
				reached++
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
