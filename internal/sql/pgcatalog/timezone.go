package pgcatalog

import (
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	define(relation{
		name: "pg_timezone_names", columns: `name text, abbrev text, utc_offset interval, is_dst bool`, personal: true,
		fixed: func(b *builder) {
			for name := range datetime.ZoneNames() {
				location, err := datetime.LoadZone(name)
				if err != nil {
					b.note(err)
					return
				}
				b.add(b.zoneRow(datetime.ZoneOf(location)), Row{"name": name})
			}
		},
	})
	define(relation{
		name: "pg_timezone_abbrevs", columns: `abbrev text, utc_offset interval, is_dst bool`, personal: true,
		fixed: func(b *builder) {
			for _, name := range datetime.Abbreviations(b.session.Location()) {
				zone, _ := datetime.FindAbbreviation(name, b.session.Location())
				b.add(b.zoneRow(zone), Row{"abbrev": name})
			}
		},
	})
}

func (b *builder) zoneRow(zone datetime.Zone) Row {
	now := datetime.FromTime(b.session.TransactionTime())
	abbreviation, offset := now.Zone(zone.At(now))
	return Row{
		"abbrev": abbreviation, "is_dst": zone.IsDaylight(now),
		"utc_offset": types.NewInterval(datetime.Interval{Micros: int64(offset) * datetime.MicrosPerSecond}),
	}
}
