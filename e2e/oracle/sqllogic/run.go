package sqllogic

import (
	"context"
	"crypto/md5"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgtype"
)

// Run sends a record to the server, and says how the outcome is wrong, if it is.
func (r Record) Run(ctx context.Context, conn *pgconn.PgConn) error {
	results, err := conn.Exec(ctx, r.SQL).ReadAll()
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case r.Fails && refused && refusal.Code != "XX000":
		return nil
	case err != nil:
		return err
	case r.Fails:
		return errors.New("the statement succeeded")
	case r.Columns == "":
		return nil
	}
	values, err := r.values(results[len(results)-1])
	if err != nil {
		return err
	}
	if len(r.Expected) == 1 && strings.Contains(r.Expected[0], " values hashing to ") {
		sum := md5.Sum([]byte(strings.Join(append(values, ""), "\n")))
		values = []string{fmt.Sprintf("%d values hashing to %x", len(values), sum)}
	}
	if !slices.Equal(values, r.Expected) {
		return fmt.Errorf("got %q, want %q", values, r.Expected)
	}
	return nil
}

// values formats and sorts a result as the corpus does.
func (r Record) values(result *pgconn.Result) ([]string, error) {
	rows := make([][]string, len(result.Rows))
	for i, row := range result.Rows {
		if len(row) != len(r.Columns) {
			return nil, fmt.Errorf("got %d columns, want %d", len(row), len(r.Columns))
		}
		for c, value := range row {
			rows[i] = append(rows[i], format(r.Columns[c], result.FieldDescriptions[c].DataTypeOID, value))
		}
	}
	if r.Sort == "rowsort" {
		slices.SortFunc(rows, slices.Compare)
	}
	values := slices.Concat(rows...)
	if r.Sort == "valuesort" {
		slices.Sort(values)
	}
	return values, nil
}

func format(letter byte, typeOID uint32, value []byte) string {
	text := string(value)
	switch {
	case value == nil:
		return "NULL"
	case letter == 'T':
		return printable(value)
	case typeOID == pgtype.BoolOID && text == "t":
		text = "1"
	}
	if letter == 'R' {
		f, _ := strconv.ParseFloat(text, 64) // what is no number counts as 0
		return fmt.Sprintf("%.3f", f)
	}
	number, ok := new(big.Rat).SetString(text)
	if !ok {
		return "0"
	}
	return new(big.Int).Quo(number.Num(), number.Denom()).String()
}

func printable(value []byte) string {
	if len(value) == 0 {
		return "(empty)"
	}
	shown := slices.Clone(value)
	for i, b := range shown {
		if b < ' ' || b > '~' {
			shown[i] = '@'
		}
	}
	return string(shown)
}
