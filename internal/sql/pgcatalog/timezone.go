package pgcatalog

import (
	"slices"
	"strings"
	"time"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

// daylightAbbreviations are those of summer time, among datetime.Abbreviations.
var daylightAbbreviations = strings.Fields("acdt adt aedt akdt bst cdt cest edt eest idt mdt mest ndt nzdt pdt")

func init() {
	zoneRow := func(b *builder, loc *time.Location, err error) Row {
		b.note(err)
		if err != nil {
			return nil
		}
		now := b.session.TransactionTime().In(loc)
		abbreviation, offset := now.Zone()
		return Row{
			"abbrev": abbreviation, "is_dst": now.IsDST(),
			"utc_offset": types.NewInterval(datetime.Interval{Micros: int64(offset) * datetime.MicrosPerSecond}),
		}
	}
	define(relation{
		name: "pg_timezone_names", columns: `name text, abbrev text, utc_offset interval, is_dst bool`, personal: true,
		fixed: func(b *builder) {
			for name := range datetime.ZoneNames() {
				loc, err := datetime.LoadZone(name)
				b.add(zoneRow(b, loc, err), Row{"name": name})
			}
		},
	})
	define(relation{
		name: "pg_timezone_abbrevs", columns: `abbrev text, utc_offset interval, is_dst bool`, personal: true,
		fixed: func(b *builder) {
			for _, name := range datetime.Abbreviations() {
				loc, err := datetime.FindZone(name)
				b.add(zoneRow(b, loc, err), Row{"abbrev": strings.ToUpper(name), "is_dst": slices.Contains(daylightAbbreviations, name)})
			}
		},
	})
}
