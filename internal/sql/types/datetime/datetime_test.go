package datetime

import (
	"testing"
	"time"
)

func TestDateOfAgreesWithTheCalendar(t *testing.T) {
	for d := DateOf(-2, 1, 1); d < maxDate; d += 1 + max(d-200_000, 0)/1000 {
		year, month, day := d.Calendar().Date()
		if got := DateOf(year, int(month), day); got != d {
			t.Fatalf("%s is day %d, want %d", d.Calendar().Format(time.DateOnly), got, d)
		}
	}
}
