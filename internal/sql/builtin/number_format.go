package builtin

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/numeric"
)

func init() {
	Define("to_char(numeric, text) text", binaryErr(formatNumber), Stable, withTemplate)
	defineEach("int4 int8", "to_char(T, text) text", binaryErr(func(n int64, template string) (string, error) {
		return formatNumber(numeric.FromInt(n), template)
	}), Stable, withTemplate)
	defineEach(floatTypes, "to_char(T, text) text", binaryErr(func(x float64, template string) (string, error) {
		t, err := parseNumberTemplate(template)
		if err != nil {
			return "", err
		}
		decimals := t.after
		if t.has("EEEE", "V") {
			decimals = -1
		}
		d, err := numeric.Parse(strconv.FormatFloat(x, 'f', decimals, 64))
		if err != nil {
			return "", err
		}
		return formatNumber(d, template)
	}), Stable, withTemplate)
	Define("to_number(text, text) numeric", binaryErr(scanNumber), Stable, withTemplate)
}

var numberPatterns = strings.Fields("9 0 . , D G L EEEE FM MI PL PR RN SG S TH V")

// numberTemplate is a template of to_char for numbers.
type numberTemplate struct {
	patterns      []string       // those of the items, each once
	items         []templateItem // with D and G spelled as . and ,
	before, after int            // digits around the point
	firstZero     int            // the first digit that is shown even if it is a leading zero
	lastZero      int            // the digits that FM may not drop
	shift         int            // the digits after V
	trimmed       bool
}

func parseNumberTemplate(template string) (*numberTemplate, error) {
	if err := checkTemplate(template); err != nil {
		return nil, err
	}
	t := &numberTemplate{firstZero: -1}
	for quoted := false; template != ""; {
		item := templateItem{text: left(template, 1)}
		if i := slices.IndexFunc(numberPatterns, func(p string) bool { return strings.EqualFold(left(template, len(p)), p) }); i >= 0 && !quoted {
			item = templateItem{pattern: numberPatterns[i], text: template[:len(numberPatterns[i])]}
		}
		template = template[len(item.text):]
		switch item.pattern {

		case "FM":
			t.trimmed = true
		case "G":
			item.pattern = ","
		case "D", ".":
			item.pattern = "."
			if t.has(".") {
				return nil, sqlerr.New(sqlerr.SyntaxError, "multiple decimal points")
			}
		case "0", "9":
			t.addDigit(item.pattern == "0")
		}
		if item.text == `"` {
			quoted = !quoted
		} else {
			t.items = append(t.items, item)
			if !t.has(item.pattern) {
				t.patterns = append(t.patterns, item.pattern)
			}
		}
	}
	return t, nil
}

func (t *numberTemplate) has(patterns ...string) bool {
	return slices.ContainsFunc(t.patterns, func(pattern string) bool { return slices.Contains(patterns, pattern) })
}

func (t *numberTemplate) addDigit(zero bool) {
	if t.has("V") {
		t.shift++
	}
	if t.has(".") {
		t.after++
	} else {
		t.before++
		if zero && t.firstZero < 0 {
			t.firstZero = t.before - 1
		}
	}
	if zero {
		t.lastZero = t.before + t.after
	}
}

func formatNumber(d decimal, template string) (string, error) {
	t, err := parseNumberTemplate(template)
	if err != nil {
		return "", err
	}
	if t.has("EEEE") {
		return t.scientific(d)
	}
	if t.shift > 0 {
		d, err = timesPowerOfTen(d, t.shift)
	}
	return t.format(d), err
}

func timesPowerOfTen(d decimal, exponent int) (decimal, error) {
	power, err := numeric.Parse("1e" + strconv.Itoa(exponent))
	if err != nil {
		return d, err
	}
	return numeric.Mul(d, power)
}

func (t *numberTemplate) scientific(d decimal) (string, error) {
	if !d.IsFinite() {
		return " " + strings.Repeat("#", t.before) + "." + strings.Repeat("#", t.after+4), nil
	}
	whole, fraction, _ := strings.Cut(d.Abs().String(), ".")
	exponent := len(strings.TrimLeft(whole+fraction, "0")) - len(fraction) - 1
	if d.IsZero() {
		exponent = 0
	}
	mantissa, err := timesPowerOfTen(d, -exponent)
	text := fmt.Sprintf("%se%+03d", mantissa.Round(t.after), exponent)
	if d.Sign() >= 0 {
		text = " " + text
	}
	return text, err
}

// romanNumeral spells a number from 1 to 3999, in the letter case of the pattern.
func romanNumeral(d decimal, pattern string) string {
	n, ok := d.Int64()
	if !ok || n < 1 || n > 3999 {
		return strings.Repeat("#", romanWidth)
	}
	var text string
	for i, letters := range strings.Fields("M CM D CD C XC L XL X IX V IV I") {
		worth := [...]int64{1000, 900, 500, 400, 100, 90, 50, 40, 10, 9, 5, 4, 1}[i]
		text = text + strings.Repeat(letters, int(n/worth))
		n = n % worth
	}
	if pattern == "rn" {
		return strings.ToLower(text)
	}
	return text
}

const romanWidth = 15

// digits returns a character for each digit of the template, a space where
// nothing is shown.
func (t *numberTemplate) digits(d decimal) []byte {
	whole, fraction, _ := strings.Cut(d.Abs().String(), ".")
	if whole == "0" && t.after > 0 && (!t.trimmed || t.before == 0 || d.Sign() != 0 || t.lastZero > 0) {
		whole = ""
	}
	if len(whole) > t.before || !d.IsFinite() {
		return []byte(strings.Repeat("#", t.before+t.after))
	}
	digits := fmt.Appendf(nil, "%*s%s", t.before, whole, fraction)
	for i := t.firstZero; i >= 0 && i < t.before && digits[i] == ' '; i++ {
		digits[i] = '0'
	}
	for i := len(digits) - 1; t.trimmed && i >= max(t.before, t.lastZero) && digits[i] == '0'; i-- {
		digits[i] = ' '
	}
	return digits
}

func (t *numberTemplate) format(d decimal) string {
	d = d.Round(t.after)
	digits := t.digits(d)
	negative := d.Sign() < 0
	blank := " "
	if t.trimmed {
		blank = ""
	}
	sign := func(minus, plus string) string {
		if negative {
			return minus
		}
		return plus
	}
	leading := sign("-", blank)
	started := false
	next := 0 // leading goes just before the first digit
	if t.has("PR") {
		leading = sign("<", blank)
	} else if t.has("S", "MI", "SG") {
		leading = ""
	}
	var out strings.Builder
	start := func() {
		if !started {
			out.WriteString(leading)
		}
		started = true
	}
	for _, item := range t.items {
		text := item.text
		switch item.pattern {
		case "9", "0":
			text, next = string(digits[next]), next+1
			if text == " " {
				text = blank
			} else {
				start()
			}
		case ".":
			start()
			text = "."
		case ",":
			text = ","
			if !started {
				text = blank
			}
		case "S":
			text = sign("-", "+")
			if next == 0 {
				leading, text = text, ""
			}
		case "MI":
			text = sign("-", blank)
		case "PL":
			text = sign(blank, "+")
		case "SG":
			text = sign("-", "+")
		case "PR":
			text = sign(">", blank)
		case "L":
			text = " "
		case "FM", "V":
			text = ""
		case "RN":
			text = romanNumeral(d, item.text)
			text = strings.Repeat(blank, romanWidth-len(text)) + text
		case "TH":
			text = ""
			if !negative && !t.has(".") && len(digits) > 0 && digits[0] != '#' {
				text = ordinalSuffix(string(digits), item.text)
			}
		}
		out.WriteString(text)
	}
	return out.String()
}

// scanNumber reads as many digits as the template has room for, and a sign
// wherever it stands.
func scanNumber(text, template string) (Value, error) {
	t, err := parseNumberTemplate(template)
	if err != nil || template == "" {
		return types.Null, err
	}
	if t.has("EEEE", "RN", "V") {
		return types.Null, sqlerr.Unsupported("reading a number by the pattern EEEE, RN or V")
	}
	whole, fraction, _ := strings.Cut(text, ".")
	keepDigits := func(s string, count int) string {
		return left(strings.Map(func(r rune) rune {
			if r < '0' || r > '9' {
				return -1
			}
			return r
		}, s), count)
	}
	number := keepDigits(whole, t.before) + "." + keepDigits(fraction, t.after)
	if strings.ContainsAny(text, "-<") {
		number = "-" + number
	}
	d, err := numeric.Parse(number)
	if err != nil {
		return types.Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type numeric: " "`)
	}
	return types.NewNumeric(d), nil
}
