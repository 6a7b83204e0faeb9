package auth

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/xdg-go/stringprep"
	"golang.org/x/text/unicode/norm"
)

// prohibited is what RFC 4013 does not allow in a password, by the tables of RFC 3454.
var prohibited = []stringprep.Set{
	stringprep.TableA1, stringprep.TableC1_2, stringprep.TableC2_1, stringprep.TableC2_2, stringprep.TableC3,
	stringprep.TableC4, stringprep.TableC5, stringprep.TableC6, stringprep.TableC7, stringprep.TableC8, stringprep.TableC9,
}

// saslPrep returns the form of a password that PostgreSQL's clients hash.
//
// That is SASLprep (RFC 4013), with two differences which rule out a library's own profile. The
// checks come before normalization, not after it. And a password that fails them is not refused,
// but used as it is.
func saslPrep(password string) string {
	mapped := strings.Map(mapForSASL, password)
	characters := []rune(mapped)
	if !utf8.ValidString(password) || mapped == "" || slices.ContainsFunc(characters, isProhibited) || mixesDirections(characters) {
		return password
	}
	// The normalizer breaks up a very long run of combining marks with this character, and
	// PostgreSQL does not. The mapping has removed any that the user typed.
	const graphemeJoiner = "\u034f"
	return strings.ReplaceAll(norm.NFKC.String(mapped), graphemeJoiner, "")
}

// mapForSASL turns every kind of space into the plain one, and drops invisible characters.
func mapForSASL(r rune) rune {
	// RFC 3454 lists this in table B.1, but the library's copy of the table lacks it.
	const mongolianSoftHyphen = '\u1806'
	_, invisible := stringprep.TableB1.Map(r)
	switch {
	case stringprep.TableC1_2.Contains(r):
		return ' '
	case invisible || r == mongolianSoftHyphen:
		return -1
	}
	return r
}

func isProhibited(r rune) bool {
	return slices.ContainsFunc(prohibited, func(table stringprep.Set) bool { return table.Contains(r) })
}

// mixesDirections reports whether a text has right-to-left letters, but does not both start and end
// with one, or has left-to-right letters too.
func mixesDirections(text []rune) bool {
	rightToLeft, leftToRight := stringprep.TableD1.Contains, stringprep.TableD2.Contains
	if !slices.ContainsFunc(text, rightToLeft) {
		return false
	}
	return !rightToLeft(text[0]) || !rightToLeft(text[len(text)-1]) || slices.ContainsFunc(text, leftToRight)
}
