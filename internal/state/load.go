package state

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"time"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// largeCommits is the part of the applier that keeps the commits which arrive in pieces: loads, and the first
// release's stages (upgrade.go). It serves one command.
type largeCommits struct {
	batch      *mvcc.Batch
	outOfSpace bool
	time       int64
}

func (a *applier) largeCommits() largeCommits {
	return largeCommits{a.batch, a.cluster.OutOfSpace(), a.progress.time}
}

// openLoad is the record of a load that has been neither committed nor dropped.
type openLoad struct {
	id mvcc.LoadID
	// pieces counts those that have arrived. A command takes effect at most once, so all have if the
	// commit counts as many.
	pieces uint64
	// heardAt is the date of its beginning or of its last piece, in microseconds since 1970.
	heardAt int64
}

// maxLoadPause is how long a load may go without a piece before its member is taken to be gone.
const maxLoadPause = 10 * time.Minute

func loadName(name command.TxnID) []byte { return name.AppendKey([]byte{loadRecord}) }

// readLoad returns a load of id 0 if there is none.
func (lc largeCommits) readLoad(name []byte) (openLoad, error) {
	stored, err := lc.batch.Meta(name)
	if stored == nil {
		return openLoad{}, err
	}
	r := wire.NewReader(stored)
	return openLoad{mvcc.LoadID(r.Uint()), r.Uint(), r.Int()}, mvcc.Damaged("load", r.Finish())
}

// storeLoad also notes that the load has been heard of.
func (lc largeCommits) storeLoad(name []byte, l openLoad) {
	var w wire.Writer
	w.Uint(uint64(l.id))
	w.Uint(l.pieces)
	w.Int(lc.time)
	lc.batch.SetMeta(name, w)
}

func (lc largeCommits) beginLoad(c *command.BeginLoad) mvcc.LoadID {
	id := lc.batch.BeginLoad()
	lc.storeLoad(loadName(c.Name), openLoad{id: id})
	return id
}

func (lc largeCommits) writeLoadPiece(c *command.LoadPiece) error {
	if c.Grows && lc.outOfSpace {
		return coreerr.ErrNoSpace
	}
	name := loadName(c.Name)
	l, err := lc.readLoad(name)
	if l.id == 0 || err != nil {
		return cmp.Or(err, ErrConflict)
	}
	l.pieces++
	lc.storeLoad(name, l)
	return lc.batch.WriteLoadPiece(l.id, c.LoadPiece)
}

// checkLoad returns the id of the load that a commit ends with, or 0 if it has none.
func (lc largeCommits) checkLoad(sent *command.Load) (mvcc.LoadID, error) {
	if sent == nil {
		return 0, nil
	}
	l, err := lc.readLoad(loadName(sent.Name))
	if err == nil && (l.id == 0 || l.pieces != sent.Pieces) {
		return 0, ErrConflict
	}
	return l.id, err
}

func (lc largeCommits) dropLoad(name []byte) error {
	l, err := lc.readLoad(name)
	if l.id == 0 || err != nil {
		return err
	}
	lc.batch.DeleteMeta(name)
	lc.batch.DropLoad(l.id)
	return nil
}

// dropSilentLoads gives up the loads of members that have failed in the middle of one. No history of tables
// is freed from an open load's beginning on, so the disks would otherwise fill until such a member came back.
func (lc largeCommits) dropSilentLoads() error {
	return lc.batch.EachMeta(recordsOf(loadRecord), func(name, _ []byte) error {
		l, err := lc.readLoad(name)
		if err != nil || lc.time-l.heardAt <= maxLoadPause.Microseconds() {
			return err
		}
		return lc.dropLoad(name)
	})
}

// dropUnfinished gives up the large commits that a member had begun, other than in the given incarnation.
func (lc largeCommits) dropUnfinished(member, except uint64) error {
	dropAll := func(kind byte, drop func(name []byte) error) error {
		ofMember := binary.BigEndian.AppendUint64([]byte{kind}, member)
		excepted := binary.BigEndian.AppendUint64(bytes.Clone(ofMember), except)
		return lc.batch.EachMeta(mvcc.Prefix(ofMember), func(name, _ []byte) error {
			if bytes.HasPrefix(name, excepted) {
				return nil
			}
			return drop(name)
		})
	}
	return cmp.Or(dropAll(loadRecord, lc.dropLoad), dropAll(stageRecord, lc.dropStage))
}
