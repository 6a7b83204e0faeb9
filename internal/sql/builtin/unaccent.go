package builtin

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// plainSpellings holds the letters and signs that Unicode does not decompose.
var plainSpellings = strings.NewReplacer(
	"ß", "ss", "ẞ", "SS", "æ", "ae", "Æ", "AE", "œ", "oe", "Œ", "OE", "ø", "o", "Ø", "O", "ł", "l", "Ł", "L", "đ", "d", "Đ", "D",
	"ð", "d", "Ð", "D", "þ", "th", "Þ", "TH", "ı", "i", "ħ", "h", "Ħ", "H", "ŋ", "n", "Ŋ", "N", "ĳ", "ij", "Ĳ", "IJ", "ﬁ", "fi", "ﬂ", "fl",
	"ё", "е", "Ё", "Е", "‘", "'", "’", "'", "“", `"`, "”", `"`, "„", ",,", "«", "<<", "»", ">>", "–", "-", "—", "-", "…", "...",
	"¡", "!", "¿", "?", "©", "(C)", "®", "(R)", "×", "*", "÷", "/",
)

func init() {
	Define("unaccent(text) text", pollingUnary(unaccent), extension("unaccent"), Stable)
	Define("unaccent(text, text) text", polling(func(task *cpu.Task, dictionary, s string) (string, error) {
		if dictionary[strings.LastIndex(dictionary, ".")+1:] != "unaccent" {
			return "", sqlerr.New(sqlerr.UndefinedObject, `text search dictionary "%s" does not exist`, dictionary)
		}
		return unaccent(task, s)
	}), extension("unaccent"), Stable)
}

func unaccent(task *cpu.Task, s string) (string, error) {
	return strings.Map(func(r rune) rune {
		task.Poll()
		switch {
		case r >= 0x300 && r <= 0x362: // an accent by itself
			return -1
		case r >= utf8.RuneSelf && unicode.In(r, unicode.Latin, unicode.Greek):
			r, _ = utf8.DecodeRuneInString(norm.NFD.String(string(r)))
		}
		return r
	}, plainSpellings.Replace(s)), nil
}
