package types

import (
	"bytes"
	"testing"
)

// FuzzStored gives any bytes to the decoders of keys and rows. What they accept must be stable.
func FuzzStored(f *testing.F) {
	for i := range Builtins() {
		for _, v := range []Value{Null, NewBool(true), NewInt(-300), NewText("a\x00b"), NewBytes([]byte{0xff})} {
			f.Add(uint8(i), i%2 == 0, AppendValue(nil, v))
			f.Add(uint8(i), i%2 == 0, AppendKey(nil, v, Order{Desc: i%2 == 0}))
		}
	}
	f.Fuzz(func(t *testing.T, which uint8, descending bool, data []byte) {
		typ := Builtins()[int(which)%len(Builtins())]
		if v, _, err := DecodeValue(typ, data); err == nil {
			stored := AppendValue(nil, v)
			if v, rest, err := DecodeValue(typ, stored); err != nil || len(rest) > 0 || !bytes.Equal(AppendValue(nil, v), stored) {
				t.Errorf("the %s stored as %x does not read back: %v", typ.Name, stored, err)
			}
		}
		order := Order{Desc: descending}
		skipped, skipErr := SkipKey(data, order)
		if _, rest, err := DecodeKey(data, order); err == nil && (skipErr != nil || len(rest) != len(skipped)) {
			t.Errorf("decoding the key %x leaves %x, and skipping it %x: %v", data, rest, skipped, skipErr)
		}
	})
}
