package datetime

import (
	_ "embed"
	"encoding/binary"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// MaxOffset is the greatest distance from UTC that a literal may state, in seconds.
const MaxOffset = 16*3600 - 1

// maxZoneNameBytes is as in PostgreSQL.
const maxZoneNameBytes = 255

// namedZones caches zones by canonical name. The zone database bounds it.
var namedZones sync.Map

// posixZone matches a fixed zone such as UTC+3, whose offset counts westward.
var posixZone = regexp.MustCompile(`^([A-Za-z]{3,}|<[^>]*>|)([+-]?)(\d{1,3})(?::(\d\d))?(?::(\d\d))?$`)

// LoadZone resolves a name in the zone database in any letter case, or a fixed POSIX zone.
func LoadZone(name string) (*time.Location, error) {
	if len(name) > maxZoneNameBytes {
		return nil, unknownZone(name)
	}
	key := strings.ToLower(name)
	if loc, ok := namedZones.Load(key); ok {
		return loc.(*time.Location), nil
	}
	if key == "utc" {
		return time.UTC, nil
	}
	if m := posixZone.FindStringSubmatch(name); m != nil {
		hours, _ := strconv.Atoi(m[3])
		minutes, _ := strconv.Atoi(m[4])
		seconds, _ := strconv.Atoi(m[5])
		offset := hours*3600 + minutes*60 + seconds
		if m[2] != "-" {
			offset = -offset
		}
		if hours < 36 {
			return abbreviatedZone(strings.ToUpper(name), strings.ToUpper(strings.Trim(m[1], "<>")), offset)
		}
	}
	for known := range ZoneNames() {
		if !strings.EqualFold(known, name) {
			continue
		}
		if loc, err := time.LoadLocation(known); err == nil {
			first, _ := namedZones.LoadOrStore(key, loc)
			return first.(*time.Location), nil
		}
	}
	return nil, unknownZone(name)
}

func unknownZone(name string) error {
	return sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

// abbreviatedZone is time.FixedZone with an abbreviation other than the name, which package time
// can only read from a zone file. This one (RFC 8536) has a single type of local time, and no changes.
func abbreviatedZone(name, abbreviation string, offset int) (*time.Location, error) {
	const headerBytes = 36 // up to the counts of types and of characters; all before them are zero
	file := make([]byte, headerBytes)
	copy(file, "TZif")
	file = binary.BigEndian.AppendUint32(file, 1)
	file = binary.BigEndian.AppendUint32(file, uint32(len(abbreviation)+1))
	file = binary.BigEndian.AppendUint32(file, uint32(offset))
	file = append(file, 0, 0) // It is not daylight time, and its abbreviation is the first.
	file = append(file, abbreviation+"\x00"...)
	return time.LoadLocationFromTZData(name, file)
}

// zoneNames are those of the IANA database, which package time holds but cannot list.
//
//go:embed zones.txt
var zoneNames string

// ZoneNames yields the names in the zone database.
func ZoneNames() iter.Seq[string] { return strings.FieldsSeq(zoneNames) }

// Zone returns the abbreviation of loc at the instant t, and its offset in
// seconds east of UTC.
func (t Timestamp) Zone(loc *time.Location) (name string, offset int) {
	if loc == time.UTC || !t.IsFinite() {
		return "UTC", 0
	}
	return t.in(loc).Zone()
}

// in returns the instant t, without its fraction of a second.
func (t Timestamp) in(loc *time.Location) time.Time {
	seconds, _ := floorDiv(int64(t), MicrosPerSecond)
	return time.Unix(seconds-int64(UnixEpoch)/MicrosPerSecond, 0).In(loc)
}

// Local returns what the clocks of loc show at the instant t.
func (t Timestamp) Local(loc *time.Location) Timestamp {
	_, offset := t.Zone(loc)
	return t + Timestamp(offset)*MicrosPerSecond
}

// Instant returns when the clocks of loc show t. A reading that comes twice is
// the later one; one that is skipped is taken at the offset before the change.
func (t Timestamp) Instant(loc *time.Location) Timestamp {
	if loc == time.UTC || !t.IsFinite() {
		return t
	}
	_, after := (t + MicrosPerDay).Zone(loc)
	if instant := t - Timestamp(after)*MicrosPerSecond; instant.Local(loc) == t {
		return instant
	}
	_, before := (t - MicrosPerDay).Zone(loc)
	return t - Timestamp(before)*MicrosPerSecond
}
