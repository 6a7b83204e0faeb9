package sql

import (
	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// noSizeLimit is written as PostgreSQL writes the lack of a temp_file_limit.
const noSizeLimit = "-1"

func sizeLimitOf(db *catalog.Database) string {
	for _, setting := range db.Settings {
		if setting.Name == catalog.SizeLimitSetting {
			return setting.Value
		}
	}
	return noSizeLimit
}

// showSizeLimit takes no snapshot, as SHOW must not. If the catalog cannot be read, it gives the limit
// that the session began with.
func (t *Transaction) showSizeLimit() string {
	newest := t.session.catalog.Fork()
	if t.isOpen() && newest.Use(t.txn.Latest()) == nil {
		if db, err := newest.CurrentDatabase(); err == nil {
			return sizeLimitOf(db)
		}
	}
	return sizeLimitOf(newest.Database)
}

// parseSizeLimit returns a negative size for none.
func parseSizeLimit(value string) (bytes int64, err error) {
	if value == noSizeLimit {
		return -1, nil
	}
	kilobytes, _, err := parseQuantity(value, kilobyteUnits)
	if err != nil {
		return 0, sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, catalog.SizeLimitSetting, value).
			WithHint("Give a size below 2TB, such as 10GB, or -1 for no limit.")
	}
	return kilobytes << 10, nil
}

// checkSizeLimit refuses a commit for which the database has no room.
func (t *Transaction) checkSizeLimit() error {
	s := t.session
	adds := t.txn.AddedBytes()
	if adds == 0 {
		return nil
	}
	db, err := s.catalog.CurrentDatabase()
	if err != nil {
		return err
	}
	limit, err := parseSizeLimit(sizeLimitOf(db))
	if err != nil || limit < 0 {
		return err
	}
	span := mvcc.Span{Start: catalog.AppendSpan(nil, db.ID, 0), End: catalog.AppendSpan(nil, db.ID+1, 0)}
	size, admitted, err := s.engine.member.SizeLimits.Admit(s.ctx, span, limit, adds)
	if err != nil || admitted {
		return err
	}
	return sqlerr.New(sqlerr.DiskFull, `database "%s" has no room under its %s of %s`, db.Name, catalog.SizeLimitSetting, sizeLimitOf(db)).
		WithDetail("It takes %d kB on disk, and the transaction writes %d kB.", size>>10, adds>>10)
}
