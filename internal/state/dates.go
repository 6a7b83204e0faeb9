package state

import (
	"bytes"
	"encoding/binary"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/wire"
)

// Revisions' dates rise, but for the moments at which the cluster's date was set back. Each of those
// has a record, so that the stretches in between can still be searched.

func dateSetBackName(revision mvcc.Revision) []byte {
	return binary.BigEndian.AppendUint64([]byte{dateSetBackRecord}, uint64(revision))
}

func (a *applier) setDateBack(date int64) error {
	// Drop the records below the horizon of tables, since no time is looked up further back.
	obsolete := mvcc.Span{Start: dateSetBackName(0), End: dateSetBackName(oldestDated(&a.batch.Reader))}
	var names [][]byte
	err := a.batch.EachMeta(obsolete, func(name, _ []byte) error {
		names = append(names, bytes.Clone(name))
		return nil
	})
	for _, name := range names {
		a.batch.DeleteMeta(name)
	}
	a.progress.time = date
	a.batch.SetMeta(dateSetBackName(a.batch.Revision()), binary.AppendVarint(nil, date))
	return err
}

func oldestDated(r *mvcc.Reader) mvcc.Revision {
	return max(r.Horizon(mvcc.Tables), mvcc.FirstRevision)
}

// RevisionAt returns the revision that the store had at a time, in microseconds since 1970, or 0 if
// that lies before the history of tables.
//
// Where the date was set back, two stretches of revisions may both span the time. One of them spans
// it only by the jump of a wrong clock. So this takes the revision whose date comes closest.
func RevisionAt(v *mvcc.View, time int64) (mvcc.Revision, error) {
	from := oldestDated(&v.Reader)
	setBacks, err := readSetBacks(v, from)
	if err != nil {
		return 0, err
	}
	var best mvcc.Moment
	consider := func(m mvcc.Moment) {
		closer := best.Revision == 0 || m.Time > best.Time || m.Time == best.Time && m.Revision > best.Revision
		if m.Revision != 0 && m.Time <= time && closer {
			best = m
		}
	}
	for i := range len(setBacks) + 1 {
		through := v.Revision()
		if i < len(setBacks) {
			through = setBacks[i].Revision
			consider(setBacks[i])
		}
		for _, space := range []mvcc.Space{mvcc.Keys, mvcc.Tables} {
			last, err := v.LastChange(space, from, through, time)
			if err != nil {
				return 0, err
			}
			consider(last)
		}
		from = through + 1
	}
	return best.Revision, nil
}

// readSetBacks returns, for each time that the date was set back, the revision then and the new date.
func readSetBacks(v *mvcc.View, from mvcc.Revision) (setBacks []mvcc.Moment, err error) {
	span := mvcc.Span{Start: dateSetBackName(from), End: recordsOf(dateSetBackRecord).End}
	err = v.EachMeta(span, func(name, value []byte) error {
		in := wire.NewReader(value)
		setBacks = append(setBacks, mvcc.Moment{Revision: mvcc.Revision(binary.BigEndian.Uint64(name[1:])), Time: in.Int()})
		return mvcc.Damaged("date", in.Finish())
	})
	return setBacks, err
}
