package maintenance

import (
	"testing"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/mvcc"
)

func TestLevels(t *testing.T) {
	const reserve = 64
	for _, c := range []struct {
		name                       string
		free, temporary, transient int64
		before, want               Level
	}{
		{name: "plenty", free: 144, want: Ample},
		{name: "less than a reserve above the margin", free: 143, want: Pressed},
		{name: "within the keys' margin", free: 79, want: Tight},
		{name: "within the reserve", free: 63, want: Low},
		{name: "just out of it again", free: 71, before: Low, want: Low},
		{name: "temporary files can be removed", free: 63, temporary: 20, want: Pressed},
		{name: "a compaction may borrow from the reserve", free: 40, transient: 30, want: Tight},
		{name: "but only half of it", free: 31, transient: 100, want: Low},
		{name: "and not the last of the disk", free: 7, transient: 100, want: Exhausted},
	} {
		r := Reading{Disk: disk.Usage{Free: c.free, Reserve: reserve}, Store: mvcc.Usage{TransientBytes: c.transient}}
		r.grade(c.temporary, 0, c.before)
		if r.Level != c.want {
			t.Errorf("%s: the level is %s, want %s", c.name, r.Level, c.want)
		}
	}
}
