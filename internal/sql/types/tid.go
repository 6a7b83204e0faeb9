package types

import (
	"fmt"
	"math/big"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// A tid is the key of a row, so that it names the row exactly. A key that is one
// integer of up to 48 bits reads as PostgreSQL's (block,offset). Any other is
// written as one long block number, and has no binary form.

// longTidMark starts the block number of such a key, and puts it past 32 bits.
const longTidMark = "\x01\x00\x00\x00\x00"

// maxTidDigits bounds the work of reading one, and allows keys of 4 KiB.
const maxTidDigits = 10_000

var tidCodec codec

func init() {
	tidCodec = codec{
		parse: parseTid, appendText: appendTid,
		parseBinary: func(t *Type, env Env, src []byte) (Value, error) {
			n, err := parseUnsigned(t, env, src)
			return NewBytes(appendIntKey(nil, n.bits)), err
		},
		appendBinary: func(t *Type, env Env, dst []byte, v Value) []byte {
			n, ok := shortTid(v)
			if !ok {
				panic(sqlerr.Unsupported("the binary form of this ctid").WithHint("Cast it to text."))
			}
			return appendFixed(t, env, dst, n)
		},
	}
}

func shortTid(v Value) (Value, bool) {
	n, rest, err := DecodeKey([]byte(v.Text()), Order{})
	return n, err == nil && len(rest) == 0 && n.kind == KindInt && n.bits>>48 == 0
}

func parseTid(t *Type, _ Env, s string) (Value, error) {
	var block big.Int
	var offset uint16
	if _, err := fmt.Sscanf(s[:min(len(s), maxTidDigits)], "(%d,%d)", &block, &offset); err != nil || block.Sign() < 0 {
		return Null, t.invalidText(s)
	}
	if block.BitLen() <= 32 {
		return NewBytes(appendIntKey(nil, block.Int64()<<16|int64(offset))), nil
	}
	key, ok := strings.CutPrefix(string(block.Bytes()), longTidMark)
	if !ok || offset != 0 {
		return Null, t.invalidText(s)
	}
	return NewText(key), nil
}

func appendTid(_ *Type, _ Env, dst []byte, v Value) []byte {
	if n, ok := shortTid(v); ok {
		return fmt.Appendf(dst, "(%d,%d)", n.bits>>16, uint16(n.bits))
	}
	return fmt.Appendf(dst, "(%d,0)", new(big.Int).SetBytes([]byte(longTidMark+v.Text())))
}
