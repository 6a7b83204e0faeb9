package datetime

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/quoratedb/quorate/internal/assert"
)

// An abbreviation such as CST stands for an offset, not for a place. It is looked up first among
// those that the session's zone has ever used, so that what a session prints reads back as the same
// instant. Only then come the ones that all sessions know.

// standardOffsets and daylightOffsets list the abbreviations that all sessions know, by hours east of UTC.
var (
	standardOffsets = map[float64]string{
		-10: "HST TAHT", -9.5: "MART", -9: "AKST GAMT", -8: "PST", -7: "MST", -6: "CST GALT", -5: "ACT COT EST PET",
		-4: "AMT AST BOT", -3.5: "NFT NST", -3: "BRA BRT GFT PMST UYT WGT", -2: "FNT", -1: "AZOT EGT",
		0: "GMT UCT UT UTC WET Z ZULU", 1: "CET MET MEZ WAT", 2: "EET IST SAST", 3: "EAT FET", 3.5: "IRT",
		4: "MUT RET SCT", 4.5: "AFT", 5: "MVT PKT TFT TJT UZT", 5.75: "NPT", 6: "ALMT BDT BTT XJT", 6.5: "MMT",
		7: "CXT ICT WAST", 8: "AWST BNT BORT CCT HKT MYT PHT", 8.75: "ACWST", 9: "JAYT JST KST PWT WDT", 9.5: "ACST CAST",
		10: "AEST CHUT DDUT LIGT MPT PGT TRUT YAPT", 10.5: "LHST", 11: "PONT VUT",
		12: "FJT GILT MHT NZST NZT TVT WAKT WFT", 12.75: "CHAST", 13: "TOT",
	}
	daylightOffsets = map[float64]string{
		-8: "AKDT", -7: "PDT", -6: "MDT", -5: "CDT", -4: "EDT", -3: "ADT CLST PYST", -2.5: "NDT",
		-2: "BRST PMDT UYST WGST", -1: "FNST", 0: "AZOST EGST", 1: "BST WETDST", 2: "BDST CEST CETDST MEST MESZ METDST",
		3: "EEST EETDST IDT", 4: "MSD", 5: "MUST", 6: "KGST PKST UZST YEKST", 7: "ALMST", 8: "WADT", 9: "AWSST ULAST",
		10: "KDT", 10.5: "ACDT ACSST CADT SADT", 11: "AEDT AESST", 13: "FJST NZDT", 13.75: "CHADT",
	}
)

// movingAbbreviations have changed their offset over time, and follow a zone's history.
var movingAbbreviations = map[string]string{
	"America/Argentina/Buenos_Aires": "ART ARST", "America/Asuncion": "PYT", "America/Caracas": "VET",
	"America/Guyana": "GYT", "America/Santiago": "CLT", "Antarctica/Davis": "DAVT", "Antarctica/Mawson": "MAWT",
	"Asia/Anadyr": "ANAT ANAST", "Asia/Ashgabat": "TMT", "Asia/Baku": "AZT AZST", "Asia/Bishkek": "KGT",
	"Asia/Colombo": "LKT", "Asia/Irkutsk": "IRKT IRKST", "Asia/Kamchatka": "PETT PETST", "Asia/Krasnoyarsk": "KRAT KRAST",
	"Asia/Magadan": "MAGT MAGST", "Asia/Novosibirsk": "NOVT NOVST", "Asia/Omsk": "OMST OMSST", "Asia/Singapore": "SGT",
	"Asia/Tbilisi": "GET GEST", "Asia/Ulaanbaatar": "ULAT", "Asia/Vladivostok": "VLAT VLAST", "Asia/Yakutsk": "YAKT YAKST",
	"Asia/Yekaterinburg": "YEKT", "Asia/Yerevan": "AMST", "Atlantic/Stanley": "FKT FKST", "Australia/Lord_Howe": "LHDT",
	"Europe/Moscow": "MSK", "Europe/Volgograd": "VOLT", "Indian/Chagos": "IOT", "Pacific/Easter": "EAST EASST",
	"Pacific/Kiritimati": "LINT", "Pacific/Kosrae": "KOST", "Pacific/Fakaofo": "TKT", "Pacific/Niue": "NUT",
	"Pacific/Rarotonga": "CKT",
}

// Zone is what the name of a zone means: a location, or an abbreviation.
type Zone struct {
	// location is nil for an abbreviation that has always had one offset.
	location *time.Location
	// meanings are those of an abbreviation, oldest first. Without any, the zone is its location.
	meanings []meaning
}

// A meaning is the offset that an abbreviation has had from some instant on.
type meaning struct {
	since    Timestamp
	offset   *time.Location
	daylight bool
}

// ZoneOf returns the zone that is a location.
func ZoneOf(location *time.Location) Zone { return Zone{location: location} }

// At returns the location whose clocks the zone shows at an instant.
func (z Zone) At(instant Timestamp) *time.Location {
	if z.meanings == nil {
		return z.location
	}
	return z.meaningAt(instant).offset
}

// AtLocal is At for a reading of the zone's own clocks.
func (z Zone) AtLocal(reading Timestamp) *time.Location {
	if len(z.meanings) > 1 {
		reading = reading.Instant(z.location)
	}
	return z.At(reading)
}

// IsDaylight reports whether the zone is on summer time at an instant.
func (z Zone) IsDaylight(instant Timestamp) bool {
	if z.meanings == nil {
		return instant.in(z.location).IsDST()
	}
	return z.meaningAt(instant).daylight
}

// isFixed reports whether the zone is an abbreviation, or a location that has always had one offset.
func (z Zone) isFixed() bool {
	if z.meanings != nil {
		return true
	}
	_, change := time.Time{}.In(z.location).ZoneBounds()
	return change.IsZero()
}

// meaningAt returns the newest meaning at an instant, or the first if the abbreviation came later.
func (z Zone) meaningAt(instant Timestamp) meaning {
	current := z.meanings[0]
	for _, m := range z.meanings {
		if m.since <= instant {
			current = m
		}
	}
	return current
}

// FindZone resolves an abbreviation, a name in the zone database in any letter case, or a fixed POSIX zone.
func FindZone(name string, session *time.Location) (Zone, error) {
	if zone, ok := FindAbbreviation(name, session); ok {
		return zone, nil
	}
	location, err := LoadZone(name)
	return ZoneOf(location), err
}

// FindAbbreviation resolves an abbreviation in any letter case.
func FindAbbreviation(name string, session *time.Location) (Zone, bool) {
	name = strings.ToUpper(name)
	if meanings := abbreviationsOf(session)[name]; meanings != nil {
		return Zone{session, meanings}, true
	}
	zone, ok := commonAbbreviations()[name]
	if !ok {
		return Zone{}, false
	}
	return zone(), true
}

// Abbreviations returns those that a session knows, in order.
func Abbreviations(session *time.Location) []string {
	names := slices.Collect(maps.Keys(commonAbbreviations()))
	names = slices.AppendSeq(names, maps.Keys(abbreviationsOf(session)))
	slices.Sort(names)
	return slices.Compact(names)
}

// commonAbbreviations loads a zone only once its abbreviation is used.
var commonAbbreviations = sync.OnceValue(func() map[string]func() Zone {
	all := map[string]func() Zone{}
	for daylight, offsets := range map[bool]map[float64]string{false: standardOffsets, true: daylightOffsets} {
		for hours, names := range offsets {
			for name := range strings.FieldsSeq(names) {
				zone := Zone{meanings: []meaning{{offset: fixedZone(int(hours * 3600)), daylight: daylight}}}
				all[name] = func() Zone { return zone }
			}
		}
	}
	for place, names := range movingAbbreviations {
		for name := range strings.FieldsSeq(names) {
			all[name] = sync.OnceValue(func() Zone {
				location, err := LoadZone(place)
				assert.That(err == nil, "the zone of %s: %v", name, err)
				return Zone{location, abbreviationsOf(location)[name]}
			})
		}
	}
	return all
})

func fixedZone(offset int) *time.Location {
	if offset == 0 {
		return time.UTC
	}
	return time.FixedZone("", offset)
}

// zoneHistories caches abbreviationsOf for the zones of the database, which bounds it.
var zoneHistories sync.Map

// abbreviationsOf returns all abbreviations that a location has used, with their meanings.
func abbreviationsOf(location *time.Location) map[string][]meaning {
	if location == time.UTC {
		return nil
	}
	if history, ok := zoneHistories.Load(location); ok {
		return history.(map[string][]meaning)
	}
	// The database records no change before the first year. After the last, its rules only repeat.
	const firstYear, lastYear = 1800, 2040
	history := map[string][]meaning{}
	for at := time.Date(firstYear, 1, 1, 0, 0, 0, 0, location); !at.IsZero() && at.Year() < lastYear; _, at = at.ZoneBounds() {
		name, offset := at.Zone()
		name = strings.ToUpper(name)
		if name == "" || !isLetter(name[0]) {
			continue // Where a place has no abbreviation, the database gives its offset as one.
		}
		if earlier := history[name]; earlier != nil {
			if _, before := at.In(earlier[len(earlier)-1].offset).Zone(); before == offset {
				continue
			}
		}
		history[name] = append(history[name], meaning{FromTime(at), fixedZone(offset), at.IsDST()})
	}
	if named, _ := namedZones.Load(strings.ToLower(location.String())); named == location {
		zoneHistories.Store(location, history)
	}
	return history
}
