package shell

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

const help = `\d NAME     describe a table or a view
\d  \dt \dv \di \ds   list all relations, or the tables, views, indexes or sequences
\df \dn \du \l        list the functions, schemas, users or databases
\c DATABASE connect to another database
\copy ...   COPY from or to a file here: \copy t FROM 't.csv' (FORMAT csv, HEADER)
\timing     show how long each statement takes, or stop
\x          show each column on a line of its own, or stop
\q          quit
`

const userSchemas = `n.nspname NOT IN ('pg_catalog', 'information_schema') AND NOT pg_is_other_temp_schema(n.oid)`

func listRelations(kinds string) string {
	return `SELECT n.nspname AS schema, c.relname AS name,
		CASE c.relkind WHEN 'v' THEN 'view' WHEN 'm' THEN 'materialized view' WHEN 'S' THEN 'sequence'
			WHEN 'i' THEN 'index' WHEN 'I' THEN 'index' ELSE 'table' END AS type, pg_get_userbyid(c.relowner) AS owner
		FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
		WHERE strpos('` + kinds + `', c.relkind::text) > 0 AND ` + userSchemas + ` ORDER BY 1, 2`
}

var listings = map[string]string{
	`\d`: listRelations("rpvmS"), `\dt`: listRelations("rp"), `\dv`: listRelations("vm"), `\di`: listRelations("iI"), `\ds`: listRelations("S"),
	`\df`: `SELECT n.nspname AS schema, proname AS name, pg_get_function_arguments(p.oid) AS arguments, pg_get_function_result(p.oid) AS result
		FROM pg_proc p JOIN pg_namespace n ON n.oid = pronamespace WHERE ` + userSchemas + ` ORDER BY 1, 2, 3`,
	`\dn`: `SELECT nspname AS name, pg_get_userbyid(nspowner) AS owner FROM pg_namespace n WHERE ` + userSchemas + ` ORDER BY 1`,
	`\du`: `SELECT rolname AS name, rolcanlogin AS login, rolsuper AS superuser,
		(SELECT string_agg(roleid::regrole::text, ', ') FROM pg_auth_members WHERE member = r.oid) AS member_of
		FROM pg_roles r WHERE rolname NOT LIKE 'pg\_%' ORDER BY 1`,
	`\l`: `SELECT datname AS name, pg_get_userbyid(datdba) AS owner FROM pg_database WHERE NOT datistemplate ORDER BY 1`,
}

const (
	describeColumns = `SELECT attname AS "column", format_type(atttypid, atttypmod) AS type,
		CASE WHEN attnotnull THEN 'not null' END AS nullable,
		CASE WHEN attidentity <> '' THEN 'identity' ELSE pg_get_expr(adbin, adrelid) END AS "default"
		FROM pg_attribute LEFT JOIN pg_attrdef ON adrelid = attrelid AND adnum = attnum
		WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum`
	describeParts = `SELECT conname || ' ' || pg_get_constraintdef(oid) FROM pg_constraint WHERE conrelid = $1::text::regclass AND contype <> 'n'
		UNION ALL SELECT pg_get_indexdef(indexrelid) FROM pg_index WHERE indrelid = $1::text::regclass
			AND NOT EXISTS (SELECT FROM pg_constraint WHERE conindid = indexrelid AND conrelid = indrelid AND contype IN ('p', 'u'))
		UNION ALL SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = $1::text::regclass AND NOT tgisinternal
		UNION ALL SELECT pg_get_viewdef(oid) FROM pg_class WHERE oid = $1::text::regclass AND relkind IN ('v', 'm')`
)

var commandName = regexp.MustCompile(`^\\[^\s(;]*`)

// command runs a line that starts with a backslash.
func (s *Shell) command(ctx context.Context, line string) error {
	name := commandName.FindString(line)
	argument := strings.TrimSpace(strings.TrimSuffix(line[len(name):], ";"))
	switch {
	case s.restrictKey != "":
		// With these two, pg_dump keeps what a server has put into a dump from reaching the client's files.
		if name != `\unrestrict` || argument != s.restrictKey {
			return errors.New(`backslash commands are restricted; only \unrestrict with the same key is allowed`)
		}
		s.restrictKey = ""
	case name == `\restrict` && argument != "":
		s.restrictKey = argument
	case strings.EqualFold(name, `\copy`):
		return described(s.cancelable(ctx, func() error { return s.copyCommand(ctx, argument) }))
	case name == `\d` && argument != "":
		return s.describeRelation(ctx, argument)
	case listings[name] != "" && argument == "":
		return s.send(ctx, listings[name])
	case (name == `\c` || name == `\connect`) && argument != "":
		config := s.Config.Copy()
		config.Database = strings.Trim(argument, `"`)
		return s.Connect(ctx, config)
	case name == `\timing`:
		s.toggle(&s.Timing, "Timing", argument)
	case name == `\x`:
		s.toggle(&s.expanded, "Expanded display", argument)
	case name == `\?`:
		fmt.Fprint(s.Out, help)
	default:
		return fmt.Errorf(`%s is no command of this shell; \? lists them`, printable(line))
	}
	return nil
}

// described gives an error of the server's its detail, hint and context.
func described(err error) error {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return errors.New(describe(refusal))
	}
	return err
}

func (s *Shell) toggle(setting *bool, label, argument string) {
	*setting = argument == "on" || argument != "off" && !*setting
	fmt.Fprintf(s.Err, "%s is %s.\n", label, map[bool]string{true: "on", false: "off"}[*setting])
}

func (s *Shell) describeRelation(ctx context.Context, name string) error {
	params := [][]byte{[]byte(name)}
	if err := s.print(s.conn.ExecParams(ctx, describeColumns, params, nil, nil, nil)); err != nil {
		return err
	}
	parts := s.conn.ExecParams(ctx, describeParts, params, nil, nil, nil).Read()
	for _, row := range parts.Rows {
		fmt.Fprintln(s.Out, printable(string(row[0])))
	}
	return parts.Err
}
