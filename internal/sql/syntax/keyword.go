package syntax

import "strings"

// class says where a word may stand as a name without quotes.
type class uint8

const (
	unreserved   class = iota
	columnOnly         // anywhere but as the name of a function or type
	functionOnly       // only as the name of a function or type
	reserved           // only after AS or a dot
)

type keyword struct {
	word    string
	class   class
	needsAs bool // cannot be a column's alias without AS
}

// keywords holds all words that are in any way reserved. The common unreserved
// ones are here only so that folding their case allocates nothing.
var keywords = func() map[string]keyword {
	m := make(map[string]keyword)
	for class, words := range map[class]string{
		reserved: `all analyse analyze and any array as asc asymmetric both case cast check collate column
			constraint create current_catalog current_date current_role current_time current_timestamp
			current_user default deferrable desc distinct do else end except false fetch for foreign from
			grant group having in initially intersect into lateral leading limit localtime localtimestamp
			not null offset on only or order placing primary references returning select session_user some
			symmetric system_user table then to trailing true union unique user using variadic when where
			window with`,
		functionOnly: `authorization binary collation concurrently cross current_schema freeze full ilike
			inner is isnull join left like natural notnull outer overlaps right similar tablesample verbose`,
		columnOnly: `between bigint bit boolean char character coalesce dec decimal exists extract float
			greatest grouping inout int integer interval json json_array json_arrayagg json_exists
			json_object json_objectagg json_query json_scalar json_serialize json_table json_value least
			merge_action national nchar none normalize nullif numeric out overlay position precision real
			row setof smallint substring time timestamp treat trim values varchar xmlattributes xmlconcat
			xmlelement xmlexists xmlforest xmlnamespaces xmlparse xmlpi xmlroot xmlserialize xmltable`,
		unreserved: `avg begin by commit conflict count delete insert key locked max min nothing release
			rollback savepoint set skip sum update`,
	} {
		for word := range strings.FieldsSeq(words) {
			m[word] = keyword{word: word, class: class}
		}
	}
	for word := range strings.FieldsSeq(`array as char character create day except fetch filter for from
		grant group having hour intersect into isnull limit minute month notnull offset on order over
		overlaps precision returning second to union varying where window with within without year`) {
		m[word] = keyword{word: word, class: m[word].class, needsAs: true}
	}
	return m
}()

// QuoteIdent returns a name as SQL must spell it, in quotes only if need be.
func QuoteIdent(name string) string {
	plain := name != "" && !isDigit(name[0]) && keywords[name].class == unreserved
	for i := 0; plain && i < len(name); i++ {
		c := name[i]
		plain = 'a' <= c && c <= 'z' || c == '_' || isDigit(c)
	}
	if plain {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// QuoteString returns a string as a literal.
func QuoteString(s string) string {
	return "'" + strings.ReplaceAll(s, "'", "''") + "'"
}

// Keywords returns the words that are in any way reserved, with their category
// as pg_get_keywords gives it.
func Keywords() map[string]byte {
	all := make(map[string]byte)
	for word, k := range keywords {
		all[word] = "UCTR"[k.class]
	}
	return all
}
