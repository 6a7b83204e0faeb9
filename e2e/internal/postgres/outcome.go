package postgres

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
)

// Outcome is a server's answer to one simple query.
type Outcome struct {
	// Lines hold all that two servers must agree on: the rows, the names and types of the columns
	// and the tags, or else the SQLSTATE.
	Lines []string
	// Values are the rows alone, in the order received.
	Values [][]string
	// Infos are the messages of RAISE INFO.
	Infos []string
	Rows  int
	Err   *pgconn.PgError
	// TxStatus is 'I' outside a transaction block, 'T' in one, and 'E' in one that has failed.
	TxStatus byte
}

// Receive reads the answer to a simple query. Unless its rows are ordered, their lines are sorted.
func Receive(conn *pgconn.PgConn, ordered bool) (Outcome, error) {
	const firstUserOID = 16384
	var o Outcome
	var header string
	var rows []string
	for {
		message, err := conn.Frontend().Receive()
		if err != nil {
			return o, err
		}
		switch m := message.(type) {
		case *pgproto3.RowDescription:
			for _, field := range m.Fields {
				header += fmt.Sprintf("%s:%d ", field.Name, min(field.DataTypeOID, firstUserOID))
			}
		case *pgproto3.DataRow:
			line, values := readRow(m)
			rows = append(rows, line)
			o.Values = append(o.Values, values)
		case *pgproto3.CommandComplete:
			if !ordered {
				slices.Sort(rows)
			}
			o.Lines = append(o.Lines, rows...)
			o.Lines = append(o.Lines, header+string(m.CommandTag))
			o.Rows += len(rows)
			header, rows = "", nil
		case *pgproto3.NoticeResponse:
			if m.Severity == "INFO" {
				o.Infos = append(o.Infos, m.Message)
			}
		case *pgproto3.ErrorResponse:
			o = Outcome{Lines: []string{"ERROR " + m.Code}, Err: pgconn.ErrorResponseToPgError(m)}
		case *pgproto3.ReadyForQuery:
			o.TxStatus = m.TxStatus
			return o, nil
		}
	}
}

// readRow returns a row as one line, which tells NULL from any string, and as its values.
func readRow(row *pgproto3.DataRow) (line string, values []string) {
	for _, value := range row.Values {
		if value == nil {
			line += "NULL "
			values = append(values, "NULL")
		} else {
			line += strconv.Quote(string(value)) + " "
			values = append(values, string(value))
		}
	}
	return line, values
}

// Difference describes the first line in which two outcomes differ, if any.
func Difference(got, want Outcome) string {
	describe := func(o Outcome, i int) string {
		switch {
		case o.Err != nil:
			return o.Err.Error()
		case i == len(o.Lines):
			return fmt.Sprintf("nothing (of %d rows)", o.Rows)
		}
		return fmt.Sprintf("%s(of %d rows)", o.Lines[i], o.Rows)
	}
	for i := range max(len(got.Lines), len(want.Lines)) {
		if i == min(len(got.Lines), len(want.Lines)) || got.Lines[i] != want.Lines[i] {
			return fmt.Sprintf(" got %s\nwant %s", describe(got, i), describe(want, i))
		}
	}
	return ""
}
