package sql

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// definition declares a setting.
type definition struct {
	name        string
	value       string // the default
	parse       parser // nil if the setting cannot be changed
	description string
}

// A parser checks a value, notes in c what follows from it, and returns it as
// SHOW prints it.
type parser func(c *settings, value string) (string, error)

const (
	noEffect       = "Accepted for compatibility, and has no effect."
	isolationNames = "read uncommitted|read committed|repeatable read|serializable"
)

var definitionList = withTuning([]definition{
	{"array_nulls", "on", oneOf("on|true", "off|false"), "NULL in the text of an array is a null."},
	{"quote_all_identifiers", "off", oneOf("off|false", "on|true"), "Names are quoted only where they must be."},
	{"transform_null_equals", "off", oneOf("off|false", "on|true"), "x = NULL is null."},
	{"temp_file_limit", "-1", nil, "A statement may spill as much as the disk holds."},
	{"block_size", "8192", nil, "There are no pages, but tools ask for their size."},
	{"max_function_args", "100", nil, "How many arguments a tool may count on."},
	{"track_counts", "off", nil, "The counts in pg_stat_user_tables and its like are not kept."},
	{"application_name", "", anyText, "The name that the client goes by."},
	{"bytea_output", "hex", parseByteaOutput, "How bytea is written."},
	{"check_function_bodies", "on", boolean(nil), "Whether CREATE FUNCTION checks the body."},
	{"client_encoding", "UTF8", parseEncoding, "The client's character set."},
	{"client_min_messages", "notice", oneOf("debug5|debug4|debug3|debug2|debug1|debug|log|info|notice|warning|error", ""), "The least severe message that is sent."},
	{"DateStyle", "ISO, MDY", parseDateStyle, "How dates are written, and the order of day and month in input."},
	{"default_statistics_target", "100", anyText, noEffect},
	{"default_table_access_method", "heap", oneOf("heap", ""), noEffect},
	{"default_tablespace", "", oneOf("|pg_default", ""), noEffect},
	{"default_text_search_config", "pg_catalog.english", anyText, "The configuration of to_tsvector and its like, where none is named."},
	{"default_transaction_deferrable", "off", boolean(nil), noEffect},
	{"default_transaction_isolation", "read committed", parseDefaultIsolation, "The isolation level of new transactions."},
	{"default_transaction_read_only", "off", boolean(func(c *settings, on bool) { c.readOnly = on }), "Whether new transactions are read-only."},
	{"default_with_oids", "off", oneOf("off|false", "on|true"), noEffect},
	{"enable_bitmapscan", "on", boolean(nil), noEffect},
	{"enable_hashagg", "on", boolean(nil), noEffect},
	{"enable_hashjoin", "on", boolean(nil), noEffect},
	{"enable_indexscan", "on", boolean(func(c *settings, on bool) { c.noIndexScans = !on }), "Whether plans may use indexes, as quorate.indexes says too."},
	{"enable_mergejoin", "on", boolean(nil), noEffect},
	{"enable_nestloop", "on", boolean(nil), noEffect},
	{"enable_seqscan", "on", boolean(func(c *settings, on bool) { c.noSeqScans = !on }), "Whether plans may read a whole table where an index could serve."},
	{"enable_sort", "on", boolean(nil), noEffect},
	{"escape_string_warning", "on", boolean(nil), noEffect},
	{"extra_float_digits", "1", parseFloatDigits, "Above 0, floats are written in their shortest exact form, and else rounded."},
	{"idle_in_transaction_session_timeout", "0", duration(func(c *settings, d time.Duration) { c.idleInTransactionTimeout = d }), "How long a transaction block may wait for its client."},
	{"idle_session_timeout", "0", duration(func(c *settings, d time.Duration) { c.idleTimeout = d }), "How long a session may wait for its client."},
	{"in_hot_standby", "off", nil, "Every member takes writes."},
	{"integer_datetimes", "on", nil, "Times are integers on the wire."},
	{"IntervalStyle", "postgres", oneOf("postgres|iso_8601", "postgres_verbose|sql_standard"), "How intervals are written."},
	{"is_superuser", "on", nil, "Whether the user is a superuser."},
	{"jit", "off", boolean(nil), noEffect},
	{"lc_messages", "C", anyText, noEffect},
	{"lc_monetary", "C", oneOf("C", ""), "The locale of amounts of money."},
	{"lc_numeric", "C", oneOf("C", ""), "The locale of numbers."},
	{"lc_time", "C", oneOf("C", ""), "The locale of dates."},
	{"lock_timeout", "0", duration(func(c *settings, d time.Duration) { c.lockTimeout = d }), "How long a statement may wait for a lock."},
	{"maintenance_work_mem", "64MB", memorySize(nil), noEffect},
	{"max_connections", "", nil, "How many sessions a member serves."},
	{"max_identifier_length", "63", nil, "The longest name, in bytes."},
	{"max_index_keys", "32", nil, "The most columns in an index."},
	{"max_parallel_workers_per_gather", "0", anyText, noEffect},
	{"max_prepared_transactions", "0", nil, "There is no two-phase commit."},
	{"password_encryption", "scram-sha-256", oneOf("scram-sha-256", "md5"), "How passwords are checked."},
	{"plan_cache_mode", "auto", oneOf("auto|force_generic_plan|force_custom_plan", ""), noEffect},
	{"quorate.indexes", "on", boolean(func(c *settings, on bool) { c.noIndexes = !on }), "Whether plans may use indexes."},
	{"quorate.optimizer", "on", boolean(func(c *settings, on bool) { c.noOptimizer = !on }), "Whether plans are optimized."},
	{catalog.SizeLimitSetting, "-1", nil, "How much of the disk the database may take, as ALTER DATABASE has set it."},
	{"random_page_cost", "4", anyText, noEffect},
	{"restrict_nonsystem_relation_kind", "", anyText, noEffect},
	{"role", "none", anyText, "The current role."},
	{"row_security", "on", boolean(nil), noEffect},
	{"search_path", `"$user", public`, parseSearchPath, "The schemas in which names are looked up."},
	{"server_encoding", "UTF8", nil, "The character set of stored text."},
	{"server_version", builtin.ServerVersion, nil, "The release of PostgreSQL that the server follows."},
	{"server_version_num", "180000", nil, "server_version as a number."},
	{"session_authorization", "", anyText, "The session's user."},
	{replicationRoleSetting, "origin", parseReplicationRole, "Under replica, which only a superuser may set, foreign keys and ordinary triggers do not fire."},
	{"standard_conforming_strings", "on", oneOf("on|true", "off|false"), "A backslash in a string is an ordinary character."},
	{"statement_timeout", "0", duration(func(c *settings, d time.Duration) { c.statementTimeout = d }), "How long a statement may run."},
	{"synchronize_seqscans", "off", boolean(nil), noEffect},
	{"synchronous_commit", "on", oneOf("on|off|true|false|local|remote_write|remote_apply", ""), "Every commit is synced on a quorum, whatever this says."},
	{"TimeZone", "UTC", parseTimeZone, "The zone in which times are read and written."},
	{"transaction_deferrable", "off", boolean(nil), noEffect},
	{"transaction_isolation", "read committed", oneOf(isolationNames, ""), "The isolation level of this transaction."},
	{"transaction_read_only", "off", boolean(nil), "Whether this transaction is read-only."},
	{"transaction_timeout", "0", parseZeroOnly, "Transactions have no limit of time."},
	{"work_mem", "32MB", memorySize(func(c *settings, bytes int64) { c.workMem = bytes }), "The memory that a sort, join or aggregation uses before it spills to disk."},
	{"xmloption", "content", oneOf("content|document", ""), noEffect},
})

// tuningSettings are more of PostgreSQL's that applications and their administrators set, with their
// defaults. Quorate has nothing that they would tune.
const tuningSettings = `client_connection_check_interval=0 constraint_exclusion=partition cpu_index_tuple_cost=0.005
	cpu_operator_cost=0.0025 cpu_tuple_cost=0.01 cursor_tuple_fraction=0.1 deadlock_timeout=1s default_toast_compression=pglz
	effective_cache_size=4GB effective_io_concurrency=16 enable_incremental_sort=on enable_indexonlyscan=on enable_material=on
	enable_memoize=on enable_parallel_hash=on enable_partition_pruning=on enable_partitionwise_aggregate=off
	enable_partitionwise_join=off enable_tidscan=on from_collapse_limit=8 geqo=on geqo_threshold=12 gin_pending_list_limit=4MB
	hash_mem_multiplier=2 jit_above_cost=100000 join_collapse_limit=8 log_duration=off log_min_duration_statement=-1
	log_min_error_statement=error log_min_messages=warning log_statement=none max_parallel_maintenance_workers=0
	max_parallel_workers=0 parallel_setup_cost=1000 parallel_tuple_cost=0.1 seq_page_cost=1 tcp_keepalives_count=0
	tcp_keepalives_idle=0 tcp_keepalives_interval=0 tcp_user_timeout=0 temp_buffers=8MB`

func withTuning(list []definition) []definition {
	for setting := range strings.FieldsSeq(tuningSettings) {
		name, value, _ := strings.Cut(setting, "=")
		list = append(list, definition{name, value, anyText, noEffect})
	}
	slices.SortFunc(list, func(a, b definition) int { return strings.Compare(strings.ToLower(a.name), strings.ToLower(b.name)) })
	return list
}

// reportedSettings are sent to the client whenever they change.
var reportedSettings = []string{
	"application_name", "client_encoding", "DateStyle", "default_transaction_read_only", "in_hot_standby",
	"integer_datetimes", "IntervalStyle", "is_superuser", "search_path", "server_encoding", "server_version",
	"session_authorization", "standard_conforming_strings", "TimeZone",
}

// definitions holds the settings by lower-case name.
var definitions, defaultSettings = func() (map[string]definition, *settings) {
	byName := map[string]definition{}
	defaults := &settings{}
	for _, def := range definitionList {
		byName[strings.ToLower(def.name)] = def
		if def.parse != nil {
			must(def.parse(defaults, def.value))
		}
	}
	return byName, defaults
}()

// The two ways in which a parser refuses. Its caller words the error.
var errInvalidValue = errors.New("invalid value")

func unsupportedValue() error { return sqlerr.Unsupported("the value") }

func anyText(_ *settings, value string) (string, error) { return value, nil }

// oneOf takes two lists of words: those that work, and those that only PostgreSQL has.
func oneOf(supported, unsupported string) parser {
	return func(_ *settings, value string) (string, error) {
		for word := range strings.SplitSeq(supported, "|") {
			if strings.EqualFold(word, value) {
				return word, nil
			}
		}
		if value != "" && slices.Contains(strings.Split(unsupported, "|"), strings.ToLower(value)) {
			return "", unsupportedValue()
		}
		return "", errInvalidValue
	}
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func boolean(note func(*settings, bool)) parser {
	return func(c *settings, value string) (string, error) {
		on, ok := types.ParseBool(value)
		if !ok {
			return "", errInvalidValue
		} else if note != nil {
			note(c, on)
		}
		return onOff(on), nil
	}
}

type unit struct {
	name string
	size float64
}

// parseQuantity reads a number with one of the units, which are listed from the
// largest down. It rounds to the one of size 1, which is the default.
func parseQuantity(value string, units []unit) (amount int64, canonical string, err error) {
	number := strings.TrimRight(strings.TrimSpace(value), "dhmiusnkMGTB ")
	name := strings.TrimSpace(strings.TrimSpace(value)[len(number):])
	i := slices.IndexFunc(units, func(u unit) bool { return u.name == name || name == "" && u.size == 1 })
	n, err := strconv.ParseFloat(number, 64)
	if err != nil || i < 0 || !(n >= 0 && n*units[i].size <= math.MaxInt32) {
		return 0, "", errInvalidValue
	}
	amount = int64(math.Round(n * units[i].size))
	if amount == 0 {
		return 0, "0", nil
	}
	whole := units[slices.IndexFunc(units, func(u unit) bool { return amount%int64(u.size) == 0 })]
	return amount, fmt.Sprint(amount/int64(whole.size), whole.name), nil
}

func duration(note func(*settings, time.Duration)) parser {
	return func(c *settings, value string) (string, error) {
		millis, canonical, err := parseQuantity(value, []unit{{"d", 86400e3}, {"h", 3600e3}, {"min", 60e3}, {"s", 1e3}, {"ms", 1}, {"us", 1e-3}})
		note(c, time.Duration(millis)*time.Millisecond)
		return canonical, err
	}
}

func parseZeroOnly(c *settings, value string) (string, error) {
	canonical, err := duration(func(*settings, time.Duration) {})(c, value)
	if err == nil && canonical != "0" {
		err = unsupportedValue()
	}
	return canonical, err
}

var kilobyteUnits = []unit{{"TB", 1 << 30}, {"GB", 1 << 20}, {"MB", 1 << 10}, {"kB", 1}, {"B", 1.0 / 1024}}

func memorySize(note func(*settings, int64)) parser {
	const leastKilobytes = 64
	return func(c *settings, value string) (string, error) {
		kilobytes, canonical, err := parseQuantity(value, kilobyteUnits)
		if err != nil || kilobytes < leastKilobytes {
			return "", errInvalidValue
		} else if note != nil {
			note(c, kilobytes<<10)
		}
		return canonical, nil
	}
}

func parseDefaultIsolation(c *settings, value string) (_ string, err error) {
	c.isolation, err = oneOf(isolationNames, "")(c, value)
	return c.isolation, err
}

func parseReplicationRole(c *settings, value string) (string, error) {
	role, err := oneOf("origin|local|replica", "")(c, value)
	c.replica = role == "replica"
	return role, err
}

func parseByteaOutput(c *settings, value string) (_ string, err error) {
	c.byteaOutput, err = oneOf("hex|escape", "")(c, value)
	return c.byteaOutput, err
}

// parseEncoding also takes SQL_ASCII, which asks for the bytes as they are stored.
func parseEncoding(_ *settings, value string) (string, error) {
	switch strings.ToUpper(strings.NewReplacer("-", "", "_", "", "'", "").Replace(value)) {
	case "UTF8", "UNICODE":
		return "UTF8", nil
	case "SQLASCII":
		return "SQL_ASCII", nil
	}
	return "", unsupportedValue()
}

func parseDateStyle(c *settings, value string) (string, error) {
	for word := range strings.SplitSeq(strings.ToLower(value), ",") {
		switch strings.TrimSpace(word) {
		case "iso":
		case "mdy", "us", "noneuro", "noneuropean":
			c.dateStyle = "ISO, MDY"
		case "dmy", "euro", "european":
			c.dateStyle = "ISO, DMY"
		case "sql", "postgres", "german", "ymd":
			return "", unsupportedValue()
		default:
			return "", errInvalidValue
		}
	}
	return c.dateStyle, nil
}

// parseTimeZone takes a zone's name, or how far it is east of UTC, as a number
// of hours or as INTERVAL '...'.
func parseTimeZone(c *settings, value string) (string, error) {
	hours, err := strconv.ParseFloat(value, 64)
	if text, ok := strings.CutPrefix(strings.ToUpper(value), "INTERVAL "); ok {
		var i datetime.Interval
		i, err = parseZoneInterval(text)
		if i.Months != 0 || i.Days != 0 {
			return "", errInvalidValue
		}
		hours = float64(i.Micros) / datetime.MicrosPerHour
	}
	if err == nil && math.Abs(hours) <= 24 {
		offset := int(math.Round(hours * 3600))
		value = fmt.Sprintf("<%s>%s", datetime.AppendOffset(nil, offset), datetime.AppendOffset(nil, -offset))
	}
	c.location, err = datetime.LoadZone(value)
	if err != nil {
		return "", err
	}
	return c.location.String(), nil
}

// parseZoneInterval reads a quoted interval, and the fields that may follow it.
func parseZoneInterval(text string) (datetime.Interval, error) {
	literal, fields, _ := strings.Cut(strings.TrimPrefix(text, "'"), "'")
	last, precision := datetime.Second, int64(1)
	switch fields {
	case " HOUR":
		last, precision = datetime.Hour, datetime.MicrosPerHour
	case " HOUR TO MINUTE":
		last, precision = datetime.Minute, datetime.MicrosPerMinute
	}
	i, err := datetime.ParseInterval(literal, datetime.Hour, last)
	i.Micros -= i.Micros % precision
	return i, err
}

func parseSearchPath(c *settings, value string) (string, error) {
	c.searchPath = value
	c.schemas = []string{}
	start, quoted := 0, false
	for i, r := range value + "," {
		if r == '"' {
			quoted = !quoted
		}
		if r != ',' || quoted {
			continue
		}
		switch item := strings.TrimSpace(value[start:i]); {
		case item == "" || item == `""`:
		case item[0] != '"':
			c.schemas = append(c.schemas, strings.ToLower(item))
		default:
			name, err := syntax.ParseName(item)
			if err != nil {
				return "", err
			}
			c.schemas = append(c.schemas, name.Name)
		}
		start = i + 1
	}
	return value, nil
}

func parseFloatDigits(_ *settings, text string) (string, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < -15 || n > 3 {
		return "", sqlerr.New(sqlerr.InvalidParameterValue, `%s is outside the valid range for parameter "extra_float_digits" (-15 .. 3)`, text)
	}
	return strconv.Itoa(n), nil
}
