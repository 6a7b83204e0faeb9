package types

import (
	"encoding/hex"
	"net"
	"strings"
)

// MacAddr holds the six bytes of a hardware address.
var MacAddr = declare(829, 1040, "macaddr", "", CategoryUser, KindText, 6, &macaddrCodec)

var macaddrCodec codec

func init() {
	separators := strings.NewReplacer(":", "", "-", "", ".", "")
	macaddrCodec = codec{
		parse: func(t *Type, _ Env, s string) (Value, error) {
			address, err := hex.DecodeString(separators.Replace(trimSpace(s)))
			if err != nil || len(address) != int(t.Len) {
				return Null, t.invalidText(s)
			}
			return NewBytes(address), nil
		},
		appendText: func(_ *Type, _ Env, dst []byte, v Value) []byte {
			return append(dst, net.HardwareAddr(v.Text()).String()...)
		},
		parseBinary: parseRaw, appendBinary: appendRaw,
	}
}
