// Package sqllogic runs files of SQLite's sqllogictest corpus against a server
// that speaks PostgreSQL's protocol.
//
// The corpus is not part of the project. The test looks for it in
// ../shared/sqllogictest beside the repository, or where -corpus says:
//
//	go test ./oracle/sqllogic -v -corpus DIRECTORY
package sqllogic

import (
	"fmt"
	"slices"
	"strings"
)

// engine is the name by which the corpus's conditions know PostgreSQL.
const engine = "postgresql"

// Record is a statement or a query, and what it must give.
type Record struct {
	Line int // of its keyword
	SQL  string
	// Fails is set for a statement that must be refused.
	Fails bool
	// Columns has a letter for each column of a query, and is empty for a statement.
	Columns  string
	Sort     string // "nosort", "rowsort" or "valuesort"
	Expected []string
}

// Parse returns the records of a file that apply to PostgreSQL.
func Parse(text string) ([]Record, error) {
	lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n")
	var records []Record
	applies := true
	for i := 0; i < len(lines); i++ {
		command, _, _ := strings.Cut(lines[i], "#")
		words := append(strings.Fields(command), "", "", "")
		switch words[0] {
		case "", "hash-threshold":
			continue
		case "skipif", "onlyif":
			applies = applies && (words[1] == engine) == (words[0] == "onlyif")
			continue
		case "halt":
			if applies {
				return records, nil
			}
		case "statement", "query":
			body := lines[i+1:]
			if end := slices.Index(body, ""); end >= 0 {
				body = body[:end]
			}
			if applies {
				records = append(records, newRecord(i+1, words, body))
			}
			i += len(body)
		default:
			return nil, fmt.Errorf("line %d: unknown command %q", i+1, words[0])
		}
		applies = true
	}
	return records, nil
}

func newRecord(line int, words, body []string) Record {
	r := Record{Line: line}
	if words[0] == "statement" {
		r.Fails = words[1] == "error"
	} else {
		r.Columns = words[1]
		r.Sort = words[2]
	}
	if i := slices.Index(body, "----"); i >= 0 {
		body, r.Expected = body[:i], body[i+1:]
	}
	r.SQL = strings.Join(body, "\n")
	return r
}
