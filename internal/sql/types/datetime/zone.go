package datetime

import (
	_ "embed"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	_ "time/tzdata"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// MaxOffset is the greatest distance from UTC that a literal may state, in seconds.
const MaxOffset = 16*3600 - 1

// abbreviations maps the common zone abbreviations to hours east of UTC.
var abbreviations = map[string]float64{
	"z": 0, "zulu": 0, "utc": 0, "ut": 0, "uct": 0, "gmt": 0, "wet": 0,
	"bst": 1, "cet": 1, "met": 1, "wat": 1, "cest": 2, "mest": 2, "eet": 2, "ist": 2, "sast": 2,
	"eest": 3, "msk": 3, "eat": 3, "idt": 3, "pkt": 5, "ict": 7, "hkt": 8, "sgt": 8, "awst": 8,
	"jst": 9, "kst": 9, "acst": 9.5, "aest": 10, "acdt": 10.5, "aedt": 11, "nzst": 12, "nzdt": 13,
	"ndt": -2.5, "adt": -3, "brt": -3, "nst": -3.5, "ast": -4, "edt": -4, "est": -5, "cdt": -5,
	"cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8, "akdt": -8, "akst": -9, "hst": -10,
}

// namedZones caches zones by canonical name. The zone database bounds it.
var namedZones sync.Map

// posixZone matches a fixed zone such as UTC+3, whose offset counts westward.
var posixZone = regexp.MustCompile(`^([A-Za-z]{3,}|<[^>]*>|)([+-]?)(\d{1,3})(?::(\d\d))?(?::(\d\d))?$`)

// FindZone resolves an abbreviation, a name in the zone database in any letter
// case, or a fixed POSIX zone.
func FindZone(name string) (*time.Location, error) {
	if hours, ok := abbreviations[strings.ToLower(name)]; ok && hours == 0 {
		return time.UTC, nil
	} else if ok {
		return time.FixedZone(strings.ToUpper(name), int(hours*3600)), nil
	}
	return LoadZone(name)
}

// LoadZone is FindZone without the abbreviations, which a session's zone may not be.
func LoadZone(name string) (*time.Location, error) {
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
			return time.FixedZone(strings.ToUpper(name), offset), nil
		}
	}
	for known := range ZoneNames() {
		if !strings.EqualFold(known, name) {
			continue
		}
		if loc, err := time.LoadLocation(known); err == nil {
			namedZones.Store(key, loc)
			return loc, nil
		}
	}
	return nil, sqlerr.New(sqlerr.InvalidParameterValue, `time zone "%s" not recognized`, name)
}

// zoneNames are those of the IANA database, which package time holds but cannot list.
//
//go:embed zones.txt
var zoneNames string

// ZoneNames yields the names in the zone database.
func ZoneNames() iter.Seq[string] { return strings.FieldsSeq(zoneNames) }

// Abbreviations returns those that FindZone knows, in order.
func Abbreviations() []string { return slices.Sorted(maps.Keys(abbreviations)) }

// Zone returns the abbreviation of loc at the instant t, and its offset in
// seconds east of UTC.
func (t Timestamp) Zone(loc *time.Location) (name string, offset int) {
	if loc == time.UTC || !t.IsFinite() {
		return "UTC", 0
	}
	seconds, _ := floorDiv(int64(t), MicrosPerSecond)
	return time.Unix(seconds-int64(UnixEpoch)/MicrosPerSecond, 0).In(loc).Zone()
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
