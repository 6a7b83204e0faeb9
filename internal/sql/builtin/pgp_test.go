package builtin

import (
	"bytes"
	"encoding/hex"
	"testing"
)

// FuzzDecryptPGP changes a message that has an integrity check. It must open as it was, or not at all.
func FuzzDecryptPGP(f *testing.F) {
	message, err := hex.DecodeString("c30d040703021c4ea82d0e057fad6ed2400144c7ece81cad0fbd94665b6c6929db54606d127aaac705708007ca39d8653d" +
		"6e2c0085425216388a0b3ccf931449ae90c3ede6a5f34fd7f7541c291d53c3d7")
	if err != nil {
		f.Fatal(err)
	}
	for length := range len(message) + 1 {
		f.Add(message[:length])
	}
	f.Fuzz(func(t *testing.T, changed []byte) {
		plain, err := decryptPGP(bytes.NewReader(changed), []byte("pw"))
		if err == nil && string(plain) != "from PostgreSQL" {
			t.Errorf("it opens as %q", plain)
		}
	})
}
