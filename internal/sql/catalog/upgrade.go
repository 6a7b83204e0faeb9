package catalog

import (
	"context"
	"maps"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/txn"
)

// A database is brought to the current format once, in one transaction: see ddl.Upgrade. A change to
// what descriptors store takes up to three steps, of which it needs only those that apply:
//
//  1. What one descriptor tells by itself is converted as it is read, in format1.go. That also
//     serves the history from before the upgrade, which is never rewritten.
//  2. What takes several descriptors to work out goes in upgradeSteps.
//  3. What takes the binder goes in ddl.Upgrade.

// Each of upgradeSteps edits each descriptor, which lacks the fields that [Snapshot.Complete] fills
// in. c shows the database as it was before the upgrade.
var upgradeSteps = []func(c *Snapshot, d Descriptor) error{upgradePartitions, upgradeDomainDefault}

// upgradeDomainDefault gives a domain the default of the domain that it is over. Format 1 looked for
// that at each use, where now it is copied once, as in PostgreSQL.
func upgradeDomainDefault(c *Snapshot, d Descriptor) error {
	domain, _ := d.(*Type)
	for over := domain; over != nil && domain.Default == nil; {
		base, err := c.Object(over.Base)
		if err != nil {
			return err
		}
		over, _ = base.(*Type)
		if over != nil {
			domain.Default = over.Default
		}
	}
	return nil
}

// Outdated lists the databases that have descriptors in an earlier format.
func (c *Cache) Outdated(r *txn.Reader) (outdated []*Database, err error) {
	all, err := databases(r)
	for _, db := range all {
		stored, err := store{reader: r, database: db.ID}.scan("o")
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(stored, isOutdated) {
			outdated = append(outdated, db)
		}
	}
	return outdated, err
}

func isOutdated(descriptor []byte) bool { return descriptor[0] < descriptorFormat }

// Rewrite stores each descriptor in the current format, and derives all other rows anew. It reports
// false if another member has done so in the meantime.
func (e *Editor) Rewrite(ctx context.Context) (bool, error) {
	if err := e.lock(ctx, lockmgr.Wait, lockmgr.Lock{Key: upgradeRow.key(e.Database.ID), Mode: lockmgr.Exclusive}); err != nil {
		return false, err
	}
	stored, err := e.store.scan("o")
	if err != nil || !slices.ContainsFunc(stored, isOutdated) {
		return false, err
	}
	after := make(rows)
	for _, value := range stored {
		d, err := decodeDescriptor(value)
		for _, step := range upgradeSteps {
			if err == nil {
				err = step(e.Snapshot, d)
			}
		}
		if err != nil {
			return false, err
		}
		own, _, err := e.rowsOf(d)
		if err != nil {
			return false, err
		}
		maps.Copy(after, own)
	}
	before, err := e.store.rows("")
	if err != nil {
		return false, err
	}
	delete(before, versionRow)
	return true, e.replace(e.Database.ID, before, after)
}
