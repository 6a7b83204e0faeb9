package maintenance

import (
	"context"
	"errors"
	"io/fs"
	"math"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"golang.org/x/time/rate"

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
	// pressedTableHistory is what is left of it while the cluster is Pressed, for the serializable
	// transactions and change feeds that are under way.
	pressedTableHistory = 10 * time.Second
)

// tableRetentionKey names the counter that overrides Retention.TablePeriod, in nanoseconds. It lies
// past all tables' keys.
var tableRetentionKey = []byte("\xff\xffretention")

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
	group     *group.Group
	machine   *state.Machine
	space     *SpaceGuard
	ages      historyAges
}

// NewCompactor attaches a compactor to a group that has not started yet.
func NewCompactor(n *node.Node, g *group.Group, space *SpaceGuard, retention Retention) *Compactor {
	c := &Compactor{retention: retention, node: n, group: g, space: space, machine: g.State()}
	if err := n.Dir().ReadHistoryAges(&c.ages); err != nil && !errors.Is(err, fs.ErrNotExist) {
		n.Logger().Warn("cannot read how old the history is, and will keep it for its whole retention again", "error", err)
	}
	g.Subscribe(group.Subscriber{Elected: c.elected})
	return c
}

// Start begins to track the age of history. Every member does that, so that a new leader goes on
// where the last one stopped.
func (c *Compactor) Start() { c.node.Go(c.sampleAges) }

// TableRetention returns how long the history of tables is kept, while there is room for it.
func (c *Compactor) TableRetention() (time.Duration, error) {
	setting, err := c.machine.Counter(tableRetentionKey)
	if setting == nil || !setting.Used {
		return c.retention.TablePeriod, err
	}
	return time.Duration(setting.Value), err
}

// SetTableRetention overrides the configuration of all members. With nil, that counts again.
func (c *Compactor) SetTableRetention(ctx context.Context, retention *time.Duration) error {
	setting := &command.SetCounter{Key: tableRetentionKey}
	if retention != nil {
		setting.Value = int64(*retention)
		setting.Used = true
	}
	_, err := c.group.Propose(ctx, command.Command{Op: setting})
	return err
}

func (c *Compactor) sampleAges() {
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
		tablePeriod, _ := c.TableRetention() // It decides only when the file is next written.
		savedAsExpired = c.ages.olderThan(max(c.retention.KeyPeriod, tablePeriod))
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
	tables := c.tableSchedule()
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
		return lastChangeUpTo(v, space, c.ages.olderThan(retention))
	}}
}

// lastChangeUpTo has a horizon stop at a change of its own space. Going on past the other space's
// revisions would free nothing, and only turn away a watcher that resumes after that change.
func lastChangeUpTo(v *mvcc.View, space mvcc.Space, revision mvcc.Revision) (mvcc.Revision, error) {
	last, err := v.LastChange(space, 0, revision, math.MaxInt64)
	return last.Revision, err
}

// tableSchedule looks often, since the retention can change and the disk can fill at any time.
func (c *Compactor) tableSchedule() schedule {
	var lastStep time.Time
	warnings := rate.Sometimes{Interval: historyWarningInterval}
	return schedule{mvcc.Tables, minTableInterval, minTableInterval, func(v *mvcc.View) (mvcc.Revision, error) {
		retention, err := c.TableRetention()
		level := c.space.ClusterLevel()
		if err != nil || level == Exhausted || level == Ample && time.Since(lastStep) < min(retention/10, maxTableInterval) {
			return 0, err
		}
		lastStep = time.Now()
		expired := c.ages.olderThan(retention)
		horizon := max(v.Horizon(mvcc.Tables), 0)
		target := expired
		if level >= Tight {
			target = v.Revision()
		} else if level == Pressed {
			// Halving it at each step gives up no more than it takes to make room.
			target = max(expired, (horizon+c.ages.olderThan(pressedTableHistory)+1)/2)
		}
		target, err = lastChangeUpTo(v, mvcc.Tables, target)
		if target > max(expired, horizon) {
			warnings.Do(func() {
				c.node.Logger().Warn("short of space: the history of tables gives way before its retention has passed")
			})
		}
		return target, err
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
