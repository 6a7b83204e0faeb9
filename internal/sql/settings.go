package sql

import (
	"maps"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	// maxSettings bounds the settings of a session, which may invent its own.
	maxSettings         = 1000
	maxSettingNameBytes = 256
	// maxParsedSettingBytes bounds the value of a setting that the session has not invented.
	maxParsedSettingBytes = 64 << 10
)

// settings is an immutable set of values, so that a transaction or a savepoint
// can keep it by pointer.
type settings struct {
	changed map[string]string // by lower-case name; the rest have their defaults
	bytes   int               // that changed takes

	// Some of them, parsed.
	searchPath, dateStyle, byteaOutput string
	location                           *time.Location
	noOptimizer, noIndexes             bool
	noIndexScans, noSeqScans           bool
	identity
	schemas                  []string
	isolation                string
	readOnly                 bool
	replica                  bool
	workMem                  int64
	statementTimeout         time.Duration
	lockTimeout              time.Duration
	idleTimeout              time.Duration
	idleInTransactionTimeout time.Duration
}

func (c *settings) get(name string) (string, bool) {
	if value, ok := c.changed[name]; ok {
		return value, true
	}
	def, ok := definitions[name]
	return def.value, ok
}

// with returns a copy of c with one setting changed.
func (c *settings) with(name, value string) (*settings, error) {
	next := *c
	def, known := definitions[name]
	switch {
	case !known && !strings.Contains(name, "."):
		return nil, unknownSetting(name)
	case len(c.changed) >= maxSettings:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "a session can change at most %d settings", maxSettings)
	case len(name) > maxSettingNameBytes:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, "the name of a parameter can hold at most %d bytes", maxSettingNameBytes)
	case known && len(value) > maxParsedSettingBytes:
		return nil, sqlerr.New(sqlerr.ProgramLimitExceeded, `parameter "%s" can hold at most %d bytes`, def.name, maxParsedSettingBytes)
	case known && def.parse == nil:
		return nil, sqlerr.New(sqlerr.CantChangeRuntimeParam, `parameter "%s" cannot be changed`, name)
	case known:
		canonical, err := def.parse(&next, value)
		if sqlerr.CodeOf(err) == sqlerr.FeatureNotSupported {
			return nil, sqlerr.Unsupported(`the value "%s" for parameter "%s"`, value, def.name)
		} else if err != nil {
			return nil, sqlerr.New(sqlerr.InvalidParameterValue, `invalid value for parameter "%s": "%s"`, def.name, value)
		}
		value = canonical
	}
	next.changed = map[string]string{}
	maps.Copy(next.changed, c.changed)
	next.changed[name] = value
	next.bytes += len(value) - len(c.changed[name])
	if len(next.changed) > len(c.changed) {
		next.bytes += len(name) + entryBytes
	}
	return &next, nil
}

// withValueOf returns a copy of c in which one setting is as it is in other.
func (c *settings) withValueOf(other *settings, name string) (*settings, error) {
	if isIdentitySetting(name) {
		return c.withIdentityOf(other), nil
	}
	value, _ := other.get(name)
	return c.with(name, value)
}

const replicationRoleSetting = "session_replication_role"

func forSuperusers(name string) error {
	return sqlerr.New(sqlerr.InsufficientPrivilege, `permission denied to set parameter "%s"`, name)
}

func unknownSetting(name string) error {
	return sqlerr.New(sqlerr.UndefinedObject, `unrecognized configuration parameter "%s"`, name)
}
