package native

import (
	"context"
	"slices"
	"time"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// The slots of etcd.history.
const (
	historyRevision = iota
	historyEventType
	historyKey
	historyValue
	historyPrevValue
	historyKeyBytes
	historyValueBytes
	historyPrevValueBytes
	historyCommitTime
)

var historyTable = indexed(indexed(declare(catalog.KeysTable+1, catalog.EtcdSchema, "history",
	column("revision", types.Int8), column("event_type", types.Text),
	column("key", types.Text), column("value", types.Text), column("prev_value", types.Text),
	column("key_bytes", types.Bytea), column("value_bytes", types.Bytea), column("prev_value_bytes", types.Bytea),
	column("commit_time", types.TimestampTZ),
), indexam.Btree, false, historyRevision), indexam.Hash, false, historyKey, historyKeyBytes)

// historyScan reads etcd.history.
type historyScan struct {
	ctx     context.Context
	view    *mvcc.View
	changes *mvcc.Changes
	wanted  rights
	needed  []int
	// Values cost a lookup each, so they are read only if they are needed.
	needsValue, needsPrevious bool
}

func scanHistory(ctx context.Context, s Session, scan exec.VirtualScan) (exec.RowSource, error) {
	view, err := scan.Reader.View()
	if err != nil {
		return nil, err
	}
	if err := checkHorizon(scan.Reader, mvcc.Keys, scan.Reader.Revision()); err != nil {
		return nil, err
	}
	needs := func(a, b int) bool { return slices.Contains(scan.Needed, a) || slices.Contains(scan.Needed, b) }
	h := &historyScan{
		ctx: ctx, view: view, wanted: readable(s), needed: scan.Needed,
		needsValue: needs(historyValue, historyValueBytes), needsPrevious: needs(historyPrevValue, historyPrevValueBytes),
	}
	from := mvcc.FirstRevision
	through := scan.Reader.Revision()
	switch {
	case searchedSlot(scan) != historyRevision:
		h.wanted = h.wanted.within(searchedSpan(scan))
	case len(scan.Equal) > 0:
		from = mvcc.Revision(scan.Equal[0].Int())
		through = min(through, from)
	default:
		if scan.Range.Low.Set {
			from = mvcc.Revision(scan.Range.Low.Value.Int())
		}
		if scan.Range.High.Set {
			through = min(through, mvcc.Revision(scan.Range.High.Value.Int()))
		}
	}
	h.changes = view.Changes(mvcc.Keys, from, through, scan.Reverse)
	return h, nil
}

func (h *historyScan) Next(row []types.Value) (bool, error) {
	for h.ctx.Err() == nil {
		c, err := h.changes.Next()
		if c == nil {
			return false, err
		}
		if h.wanted.cover(c.Key) {
			return true, h.fill(row, c)
		}
	}
	return false, context.Cause(h.ctx)
}

func (h *historyScan) fill(row []types.Value, c *mvcc.Change) (err error) {
	var e mvcc.Event
	if h.needsValue || h.needsPrevious {
		e, err = h.view.Event(mvcc.Keys, c, h.needsPrevious)
	}
	value := func(present bool, b []byte, form func([]byte) types.Value) types.Value {
		if !present {
			return types.Null
		}
		return form(b)
	}
	for _, slot := range h.needed {
		switch slot {
		case historyRevision:
			row[slot] = types.NewInt(int64(c.Revision))
		case historyEventType:
			row[slot] = types.NewText("PUT")
			if c.Deleted {
				row[slot] = types.NewText("DELETE")
			}
		case historyKey:
			row[slot] = textOrNull(c.Key)
		case historyKeyBytes:
			row[slot] = types.NewBytes(c.Key)
		case historyValue:
			row[slot] = value(!c.Deleted, e.Record.Value, textOrNull)
		case historyValueBytes:
			row[slot] = value(!c.Deleted, e.Record.Value, types.NewBytes)
		case historyPrevValue:
			row[slot] = value(e.Previous.Exists(), e.Previous.Value, textOrNull)
		case historyPrevValueBytes:
			row[slot] = value(e.Previous.Exists(), e.Previous.Value, types.NewBytes)
		case historyCommitTime:
			row[slot] = commitTime(c.Time)
		}
	}
	return err
}

func commitTime(micros int64) types.Value {
	return types.NewInt(int64(datetime.FromTime(time.UnixMicro(micros))))
}
