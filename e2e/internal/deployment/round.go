package deployment

import "strconv"

// Round writes a figure with three significant digits, or all of those before the point.
func Round(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
