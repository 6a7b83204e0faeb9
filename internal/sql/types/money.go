package types

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

// Money holds cents, and is written as under the locale C.
var Money = declare(790, 791, "money", "", CategoryNumeric, KindInt, 8, &moneyCodec)

var moneyCodec codec

func init() { moneyCodec = codec{parseMoney, appendMoney, parseSigned, appendFixed} }

var moneyText = regexp.MustCompile(`^\s*\$?\s*([-+(]?)\s*\$?\s*([\d,]*)\.?(\d*)[\s$)]*(-?)[\s$]*$`)

func parseMoney(t *Type, _ Env, s string) (Value, error) {
	m := moneyText.FindStringSubmatch(s)
	if m == nil {
		return Null, t.invalidText(s)
	}
	amount, err := numeric.Parse("0" + strings.ReplaceAll(m[2], ",", "") + "." + m[3] + "e2")
	if strings.ContainsAny(m[1]+m[4], "-(") {
		amount = amount.Neg()
	}
	cents, fits := amount.Round(0).Int64()
	if err != nil || !fits {
		return Null, sqlerr.New(sqlerr.NumericValueOutOfRange, `value "%s" is out of range for type money`, s)
	}
	return NewInt(cents), nil
}

func appendMoney(_ *Type, _ Env, dst []byte, v Value) []byte {
	if v.bits < 0 {
		dst = append(dst, '-')
	}
	whole, cents := v.bits/100, v.bits%100
	return fmt.Appendf(dst, "$%s.%02d", humanize.Comma(max(whole, -whole)), max(cents, -cents))
}
