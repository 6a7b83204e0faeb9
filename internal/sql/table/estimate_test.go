package table

import (
	"bytes"
	"testing"

	"pgregory.net/rapid"
)

// The estimate ends only if each cut leaves keys on both sides.
func TestCutLiesBetweenItsKeys(t *testing.T) {
	keys := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 1, 2, 3, 0x7f, 0x80, 0xff}), 0, 4)
	rapid.Check(t, func(t *rapid.T) {
		low, high := keys.Draw(t, "low"), keys.Draw(t, "high")
		if bytes.Compare(low, high) > 0 {
			low, high = high, low
		}
		high = append(high, rapid.Byte().Draw(t, "last")) // Now they differ.
		if cut := firstWithHighBit(low, high); bytes.Compare(low, cut) >= 0 || bytes.Compare(cut, high) > 0 {
			t.Fatalf("%x is cut from %x at %x", low, high, cut)
		}
	})
}
