package pgtools_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// TestSpreadsheetCSV loads files with psql's \copy. Each gives the same rows, or an error that names the cause and no rows.
func TestSpreadsheetCSV(t *testing.T) {
	const clean, rows = "name,price\n\"Zoë, \"\"Z\"\"\",1.5\n\"two\nlines\",\n", "Zoë, \"Z\"|1.5\ntwo\nlines|\n"
	crlf := strings.NewReplacer("e\n", "e\r\n", "5\n", "5\r\n", ",\n", ",\r\n").Replace(clean)
	semicolons := strings.NewReplacer(",price", ";price", "\",", "\";").Replace(clean)
	url := harness.New(t, harness.Options{}).Members[0].SQLURL
	psql(t, url, "CREATE TABLE item (name text, price numeric)")
	for name, c := range map[string]struct{ file, options, refusal string }{
		"clean":                 {file: clean},
		"CRLF":                  {file: crlf},
		"CR":                    {file: strings.ReplaceAll(crlf, "\r\n", "\r")},
		"byte-order mark":       {file: "\ufeff" + crlf},
		"no last line end":      {file: strings.TrimSpace(crlf)},
		"named delimiter":       {file: semicolons, options: ", DELIMITER ';'"},
		"named encoding":        {file: strings.ReplaceAll(clean, "ë", "\xeb"), options: ", ENCODING 'WIN1252'"},
		"unnamed delimiter":     {file: semicolons, refusal: "wrong number of fields in header line"},
		"unnamed encoding":      {file: strings.ReplaceAll(clean, "ë", "\xeb"), refusal: `invalid byte sequence for encoding "UTF8"`},
		"decimal comma":         {file: strings.ReplaceAll(clean, "1.5", `"1,5"`), refusal: `line 2, column price: "1,5"`},
		"quote that stays open": {file: clean + "\"oops,1\n", refusal: "unterminated CSV quoted field"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "items.csv")
			harness.Check(t, os.WriteFile(path, []byte(c.file), 0o600))
			_, err := harness.Run(harness.Must(postgres.Tool("psql"))(t), "-X", url, "-c",
				fmt.Sprintf(`\copy item FROM '%s' (FORMAT csv, HEADER MATCH%s)`, path, c.options))
			want := rows
			if c.refusal != "" {
				want = ""
			}
			if (err != nil) != (c.refusal != "") || !strings.Contains(fmt.Sprint(err), c.refusal) {
				t.Errorf("want the refusal %q, got %v", c.refusal, err)
			}
			same(t, "the table", want, psql(t, url, "SELECT * FROM item ORDER BY name; TRUNCATE item", "-At"))
		})
	}
}
