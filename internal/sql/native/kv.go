package native

import (
	"bytes"
	"context"
	"slices"
	"unicode/utf8"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/indexam"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/txn"
)

// The slots of etcd.kv.
const (
	kvKey = iota
	kvValue
	kvKeyBytes
	kvValueBytes
	kvCreateRevision
	kvModRevision
	kvVersion
	kvLease
)

var (
	kvTable = indexed(declare(catalog.KeysTable, catalog.EtcdSchema, "kv",
		column("key", types.Text), column("value", types.Text), column("key_bytes", types.Bytea), column("value_bytes", types.Bytea),
		column("create_revision", types.Int8), column("mod_revision", types.Int8), column("version", types.Int8), column("lease", types.Int8),
	), indexam.Btree, true, kvKey, kvKeyBytes)
	allKVSlots = kvTable.LiveSlots()
)

func isText(b []byte) bool { return bytes.IndexByte(b, 0) < 0 && utf8.Valid(b) }

func textOrNull(b []byte) types.Value {
	if !isText(b) {
		return types.Null
	}
	return types.NewBytes(b)
}

// revisionOrNull is NULL for the transaction's own writes, which get their revision at the commit.
func revisionOrNull(revision mvcc.Revision) types.Value {
	if revision == txn.Uncommitted {
		return types.Null
	}
	return types.NewInt(int64(revision))
}

func fillKV(row []types.Value, slots []int, key []byte, record mvcc.Record) {
	for _, slot := range slots {
		switch slot {
		case kvKey:
			row[slot] = textOrNull(key)
		case kvValue:
			row[slot] = textOrNull(record.Value)
		case kvKeyBytes:
			row[slot] = types.NewBytes(key)
		case kvValueBytes:
			row[slot] = types.NewBytes(record.Value)
		case kvCreateRevision:
			row[slot] = revisionOrNull(record.Create)
		case kvModRevision:
			row[slot] = revisionOrNull(record.Mod)
		case kvVersion:
			row[slot] = types.NewInt(record.Version)
		case kvLease:
			row[slot] = types.NewInt(record.Lease)
		}
	}
}

// searchedSpan returns the keys that a scan asks for. Text sorts as its bytes do.
func searchedSpan(scan exec.VirtualScan) (span mvcc.Span) {
	if len(scan.Equal) > 0 {
		return mvcc.Point([]byte(scan.Equal[0].Text()))
	}
	if low := scan.Range.Low; low.Set {
		span.Start = []byte(low.Value.Text())
		if !low.Inclusive {
			span.Start = mvcc.Point(span.Start).End
		}
	}
	if high := scan.Range.High; high.Set {
		span.End = append([]byte{}, high.Value.Text()...)
		if high.Inclusive {
			span.End = mvcc.Point(span.End).End
		}
	}
	return span
}

// keyScan reads etcd.kv, one range after another.
type keyScan struct {
	exec.VirtualScan
	ranges   []keyRange
	iterator *txn.Iterator
	key      []byte
}

// keyRange is the keys of a span, or only those that are text or that are not.
type keyRange struct {
	mvcc.Span
	filter func(key []byte) bool
}

func scanKeys(_ context.Context, s Session, scan exec.VirtualScan) (exec.RowSource, error) {
	if err := checkHorizon(scan.Reader, mvcc.Keys, scan.Reader.Revision()); err != nil {
		return nil, err
	}
	span := searchedSpan(scan)
	passes := []func([]byte) bool{nil}
	if searchedSlot(scan) == kvKey && span.Start == nil && span.End == nil {
		// In the order of the column, the keys for which it is NULL come last.
		passes = []func([]byte) bool{isText, func(key []byte) bool { return !isText(key) }}
	}
	k := &keyScan{VirtualScan: scan}
	for _, filter := range passes {
		for _, part := range readable(s).within(span) {
			k.ranges = append(k.ranges, keyRange{part, filter})
		}
	}
	if scan.Reverse {
		slices.Reverse(k.ranges)
	}
	return k, nil
}

func (k *keyScan) Next(row []types.Value) (bool, error) {
	for len(k.ranges) > 0 {
		current := k.ranges[0]
		if len(k.Equal) > 0 {
			k.ranges = nil
			k.key = current.Start
			record, err := k.Reader.GetKey(k.key)
			fillKV(row, k.Needed, k.key, record)
			return record.Exists(), err
		}
		if k.iterator == nil {
			k.iterator = k.Reader.ScanKeys(current.Span, k.Reverse)
		}
		for k.iterator.Next() {
			k.key = k.iterator.Key()
			if current.filter == nil || current.filter(k.key) {
				fillKV(row, k.Needed, k.key, k.iterator.Record())
				return true, nil
			}
		}
		if err := k.iterator.Err(); err != nil {
			return false, err
		}
		k.Close()
		k.ranges = k.ranges[1:]
	}
	return false, nil
}

// Key names the current row, for a statement that locks or changes it.
func (k *keyScan) Key() []byte { return k.key }

func (k *keyScan) Close() {
	if k.iterator != nil {
		k.iterator.Close()
		k.iterator = nil
	}
}
