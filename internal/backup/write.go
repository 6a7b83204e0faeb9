package backup

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"

	"go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

// commitBytes bounds the memory of one bbolt transaction.
const commitBytes = 4 << 20

// A Maker builds a member's snapshot files, one at a time.
type Maker struct {
	node  *node.Node
	group *group.Group
	turn  chan struct{}
}

// NewMaker returns a Maker for a running member.
func NewMaker(n *node.Node, g *group.Group) *Maker { return &Maker{n, g, make(chan struct{}, 1)} }

// Make returns the database of a snapshot file, without its checksum. The file
// is built on the member's disk, so that a slow reader holds up nothing else,
// and is gone once it is closed.
func (m *Maker) Make(ctx context.Context) (file io.ReadCloser, size int64, err error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, 0, ctx.Err()
	}
	// A backup should hold all that was acknowledged. But a cluster without a
	// quorum is when one is wanted most, so then the local state will do.
	if m.group.Leadership().Leader != 0 {
		_ = m.group.ReadBarrier(ctx)
	}
	built, err := m.node.Scratch().Create("backup")
	if err != nil {
		return nil, 0, err
	}
	w := &writer{scratch: m.node.Scratch(), file: built, canceled: ctx.Err}
	if size, err = w.build(m.group.State()); err != nil {
		return nil, 0, errors.Join(err, built.Close())
	}
	return struct {
		io.Reader
		io.Closer
	}{io.NewSectionReader(built, 0, size), built}, size, nil
}

// A writer fills a bbolt database. It remembers its first error, and does
// nothing after it.
type writer struct {
	scratch *disk.Scratch
	file    *disk.TempFile
	// canceled is called now and then, and ends the work by returning an error.
	canceled func() error

	db          *bbolt.DB
	tx          *bbolt.Tx
	uncommitted int
	err         error
}

func (w *writer) build(machine *state.Machine) (size int64, err error) {
	if err := machine.CheckNotCorrupt(); err != nil {
		return 0, err
	}
	view, err := machine.Store().View()
	if err != nil {
		return 0, err
	}
	defer view.Release()
	contents, err := state.NewBackup(view)
	if err != nil {
		return 0, err
	}
	err = w.file.WriteByPath(0, func(path string) (err error) {
		w.db, err = bbolt.Open(path, 0o600, &bbolt.Options{NoSync: true, NoGrowSync: true, FreelistType: bbolt.FreelistMapType})
		return err
	})
	if err != nil {
		return 0, err
	}
	defer func() { err = cmp.Or(err, w.db.Close()) }()
	if w.tx, err = w.db.Begin(true); err != nil {
		return 0, err
	}
	defer func() {
		if w.tx != nil {
			err = cmp.Or(err, w.tx.Rollback())
		}
	}()
	for _, name := range allBuckets {
		if _, err := w.tx.CreateBucket([]byte(name)); err != nil {
			return 0, err
		}
	}
	w.writeOutline(contents.Outline)
	w.writeCluster(machine.Summary())
	serial := uint64(0)
	err = cmp.Or(w.writeKeys(view), contents.EachRows(func(rows mvcc.Writes) error {
		serial++
		return w.put(rowsBucket, number(serial), rows)
	}))
	w.commit()
	if w.err != nil || err != nil {
		return 0, cmp.Or(w.err, err)
	}
	return w.tx.Size(), nil
}

// put keeps key and value, which must not change.
func (w *writer) put(bucket string, key, value []byte) error {
	if w.err != nil {
		return w.err
	}
	b := w.tx.Bucket([]byte(bucket))
	b.FillPercent = 1 // every bucket is written in order
	w.err = b.Put(key, value)
	const nodeBytes = 64
	w.uncommitted += len(key) + len(value) + nodeBytes
	if w.uncommitted >= commitBytes {
		w.commit()
	}
	return w.err
}

func (w *writer) commit() {
	w.err = cmp.Or(w.err, w.canceled())
	if w.err != nil {
		return
	}
	w.err = w.file.WriteByPath(int64(w.uncommitted), func(string) error {
		tx := w.tx
		w.tx = nil
		return tx.Commit()
	})
	w.uncommitted = 0
	if w.err == nil {
		w.tx, w.err = w.db.Begin(true)
	}
}

func (w *writer) set(bucket, key string, value []byte) { _ = w.put(bucket, []byte(key), value) } // w.err has it

// encoded takes a marshaller's results.
func (w *writer) encoded(data []byte, err error) []byte {
	w.err = cmp.Or(w.err, err)
	return data
}

func (w *writer) writeOutline(o state.Outline) {
	w.set(metaBucket, storageVersionKey, []byte(storageVersion))
	w.set(ownBucket, formatKey, number(format))
	if o.Horizon != mvcc.NeverCompacted {
		w.set(metaBucket, scheduledCompactionKey, revisionKey(o.Horizon, 0))
		w.set(metaBucket, finishedCompactionKey, revisionKey(o.Horizon, 0))
	}
	for _, id := range slices.SortedFunc(maps.Keys(o.Leases), func(a, b int64) int { return cmp.Compare(uint64(a), uint64(b)) }) {
		w.set(leaseBucket, string(number(uint64(id))), encodeLease(id, o.Leases[id]))
	}
	for _, key := range slices.Sorted(maps.Keys(o.Counters)) {
		w.set(ownBucket, counterPrefix+key, o.Counters[key])
	}

	enabled := []byte{0}
	if o.Auth.Enabled {
		enabled[0] = 1
	}
	w.set(authBucket, authEnabledKey, enabled)
	w.set(authBucket, authRevisionKey, number(o.Auth.Revision))
	for _, user := range o.Auth.Users {
		w.set(usersBucket, string(user.Name), w.encoded(proto.Marshal(user)))
	}
	for _, role := range o.Auth.Roles {
		w.set(rolesBucket, string(role.Name), w.encoded(proto.Marshal(role)))
	}
	w.set(ownBucket, usersKey, w.encoded(json.Marshal(o.Auth.SQL)))
}

// writeCluster writes what etcd expects to find, though any restore replaces it.
func (w *writer) writeCluster(now *state.Summary) {
	w.set(clusterBucket, "clusterVersion", []byte(storageVersion))
	w.set(metaBucket, "consistent_index", number(now.Index))
	w.set(metaBucket, "term", number(now.Term))
	w.set(metaBucket, "confState", w.encoded(json.Marshal(now.Describe().ConfState)))
	for _, member := range now.Cluster.Members {
		w.set(membersBucket, wire.HexID(member.ID), w.encoded(json.Marshal(member)))
	}
}

// writeKeys writes the records that the horizon found in place, and then every
// change from there on.
func (w *writer) writeKeys(view *mvcc.View) error {
	horizon := max(view.Horizon(mvcc.Keys), mvcc.FirstRevision)
	last := mvcc.FirstRevision
	position := uint64(0)
	write := func(e mvcc.Event) error {
		position++
		if e.Record.Mod != last {
			last, position = e.Record.Mod, 0
		}
		row := revisionKey(last, position)
		if e.Deleted {
			row = append(row, deletionMark)
			e.Record = mvcc.Record{}
		}
		return w.put(keyBucket, row, w.encoded(proto.Marshal(e.Record.KeyValue(e.Key))))
	}

	err := w.eachKeyBefore(view, horizon, func(key []byte) error {
		record, err := view.GetAt(mvcc.Keys, key, horizon)
		return cmp.Or(err, write(mvcc.Event{Key: key, Record: record}))
	})
	if err != nil {
		return err
	}
	walkErr := view.EachChange(mvcc.Keys, horizon, func(c *mvcc.Change) bool {
		var e mvcc.Event
		if e, err = view.Event(mvcc.Keys, c, false); err == nil {
			err = write(e)
		}
		return err == nil
	})
	if err := cmp.Or(err, walkErr); err != nil || max(last, horizon) == view.Revision() {
		return err
	}
	// The last revisions were SQL's. An empty row keeps etcd from using them again.
	return w.put(keyBucket, revisionKey(view.Revision(), 0), []byte{})
}

// eachKeyBefore visits the keys whose record at the horizon is older than it,
// in the order of their revisions.
func (w *writer) eachKeyBefore(view *mvcc.View, horizon mvcc.Revision, visit func(key []byte) error) error {
	sorter := &sorter{scratch: w.scratch, runBytes: 2 * commitBytes}
	defer sorter.close()
	it := view.ScanAt(mvcc.Keys, mvcc.Span{}, horizon, false)
	defer it.Close()
	for it.Next() {
		if mod := it.Record().Mod; mod < horizon {
			if err := sorter.add(append(number(uint64(mod)), it.Key()...)); err != nil {
				return err
			}
		}
	}
	if it.Err() != nil {
		return it.Err()
	}
	return sorter.each(func(item []byte) error { return visit(item[8:]) })
}
