package schemas

import "strings"

// prelude creates what every episode has. The generator leaves the schema fixed alone.
const prelude = `
CREATE SCHEMA other;
CREATE SCHEMA fixed;
CREATE TABLE fixed.audit (entry text);

CREATE FUNCTION fixed.report() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE INFO '% % % % % %', TG_NAME, TG_WHEN, TG_OP, TG_LEVEL, OLD, NEW;
	IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
	RETURN NEW;
END $$;

CREATE FUNCTION fixed.report_changed() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RAISE INFO '% % %', TG_NAME, TG_OP, (SELECT string_agg(c::text, ' ' ORDER BY c::text) FROM changed c);
	RETURN NULL;
END $$;

CREATE FUNCTION fixed.keep_audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	DELETE FROM fixed.audit WHERE entry = concat(TG_NAME, OLD);
	INSERT INTO fixed.audit SELECT concat(TG_NAME, NEW) WHERE TG_OP IN ('INSERT', 'UPDATE') AND TG_LEVEL = 'ROW';
	IF TG_OP = 'DELETE' THEN RETURN OLD; END IF;
	RETURN NEW;
END $$;

CREATE FUNCTION fixed.assign() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	RETURN jsonb_populate_record(NEW, jsonb_build_object(TG_ARGV[0], TG_ARGV[1]));
END $$;

CREATE FUNCTION fixed.skip() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RETURN NULL; END $$;
CREATE FUNCTION fixed.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'refused'; END $$`

// functionName comes from a pool of three, so most new functions overload an old one.
func (g *generator) functionName() string { return sprintf("f%d", g.IntN(3)) }

// createFunction makes an immutable function. Only a body in standard SQL calls others, since a
// quoted body looks its names up anew, and so rightly changes with them.
func (g *generator) createFunction() step {
	require(len(g.schema.routines) < 12)
	parameter := g.choose("int4", "int8", "numeric", "text", "varchar")
	result := map[string]string{"int4": "int4", "numeric": "int4", "text": "text"}[family(parameter)]
	body := sprintf("(x::int4 + %d) %% 8", g.IntN(8))
	if result == "text" {
		body = sprintf("left(%s || x, 2)", g.constant("text"))
	}
	switch g.IntN(3) {
	case 0:
		body = sprintf("LANGUAGE sql AS $$ SELECT %s $$", body)
	case 1:
		body = sprintf("LANGUAGE plpgsql AS $$ BEGIN RETURN %s; END $$", body)
	default:
		body = "RETURN " + g.expression(result, scope{{name: "x", typ: parameter}}, 2)
	}
	return neutralDDL("CREATE FUNCTION %s.%s(x %s) RETURNS %s IMMUTABLE%s %s",
		g.namespace(), g.functionName(), parameter, result, g.maybe(3, "STRICT"), body)
}

func (g *generator) renameRoutine() step {
	f := pick(g, g.schema.routines)
	newName := g.functionName()
	if f.volatility != "i" {
		newName = g.uniqueName("w")
	}
	return neutralDDL("ALTER ROUTINE %s(%s) %s", f.name, f.parameter, g.renameOrMove(newName))
}

// createWriter makes a routine that writes. Its plans are cached, and meet later DDL.
func (g *generator) createWriter() step {
	require(len(g.schema.routines) < 12)
	name := g.namespace() + "." + g.uniqueName("w")
	r := g.writable()
	write := g.choose(
		sprintf("UPDATE %s SET %s WHERE id = x", r.name, g.assignments(r, r.columns)),
		sprintf("DELETE FROM %s WHERE id = x", r.name),
		sprintf("INSERT INTO %s (id) VALUES (x + 100)", r.name))
	count := sprintf("SELECT count(*) FROM %s", r.name)
	switch g.IntN(4) {
	case 0:
		return ddl("CREATE FUNCTION %s(x int4) RETURNS int8 BEGIN ATOMIC %s; %s; END", name, write, count)
	case 1:
		return ddl("CREATE FUNCTION %s(x int4) RETURNS int8 LANGUAGE sql AS $$ %s; %s $$", name, write, count)
	case 2:
		return ddl("CREATE FUNCTION %s(x int4) RETURNS int8 LANGUAGE plpgsql AS $$ BEGIN %s; RETURN (%s); "+
			"EXCEPTION WHEN integrity_constraint_violation OR raise_exception THEN RETURN -1; END $$", name, write, count)
	}
	return ddl("CREATE PROCEDURE %s(x int4) LANGUAGE plpgsql AS $$ BEGIN %s; END $$", name, write)
}

func (g *generator) callWriter() step {
	f := pick(g, filter(g.schema.routines, func(f *routine) bool { return f.volatility == "v" }))
	if f.kind == "p" {
		return step{sql: sprintf("CALL %s(%d)", f.name, g.existingID())}
	}
	return step{sql: sprintf("SELECT n, %s(n) FROM unnest(ARRAY[%d, %d]) AS n", f.name, g.existingID(), g.existingID())}
}

// doBlock has a handler undo some of its writes.
func (g *generator) doBlock() step {
	write := func() string {
		r := g.writable()
		return g.choose(g.insertion(r, 1), sprintf("UPDATE %s SET %s WHERE id = %d", r.name, g.assignments(r, r.columns), g.existingID()))
	}
	return step{sql: sprintf("DO $$ BEGIN %s; BEGIN %s; %s; EXCEPTION WHEN integrity_constraint_violation OR raise_exception THEN RAISE INFO 'caught'; END; END $$",
		write(), write(), g.choose(write(), "RAISE 'undo'"))}
}

func (g *generator) createTrigger() step {
	r := g.writable()
	name := g.newName("g", r.triggers...)
	events := some(g, []string{"INSERT", "UPDATE", "DELETE"}, 3)
	head := func(timing string) string {
		return sprintf("TRIGGER %s %s %s ON %s", name, timing, g.eventList(r, events), r.name)
	}
	switch choice := g.IntN(10); {
	case choice < 2:
		if r.kind != "v" && g.oneIn(3) {
			events = append(events, "TRUNCATE")
		}
		return ddl("CREATE %s EXECUTE FUNCTION fixed.report()", head(g.choose("BEFORE", "AFTER")))
	case r.kind == "v":
		return ddl("CREATE %s FOR EACH ROW EXECUTE FUNCTION fixed.%s()", head("INSTEAD OF"), g.choose("report", "keep_audit", "skip"))
	case choice == 2:
		side := map[string]string{"INSERT": "NEW", "UPDATE": g.choose("OLD", "NEW"), "DELETE": "OLD"}[events[0]]
		return ddl("CREATE TRIGGER %s AFTER %s ON %s REFERENCING %s TABLE AS changed EXECUTE FUNCTION fixed.report_changed()", name, events[0], r.name, side)
	case choice == 3:
		return ddl("CREATE CONSTRAINT %s%s FOR EACH ROW%s EXECUTE FUNCTION fixed.%s()",
			head("AFTER"), g.deferral(), g.when(r, events, 2), g.choose("report", "keep_audit"))
	case choice == 4:
		// A trigger that spared a row from a cascade, or overruled the cascade's value, would leave
		// an orphan in PostgreSQL too. So on other events than INSERT it only refuses.
		action := "refuse()"
		if !g.oneIn(3) {
			events = []string{"INSERT"}
			c := pick(g, r.ordinaryColumns().ofFamily("int4"))
			action = g.choose("skip()", sprintf("assign('%s', '%s')", c.name, g.constant("int4")))
		}
		return ddl("CREATE %s FOR EACH ROW%s EXECUTE FUNCTION fixed.%s", head("BEFORE"), g.when(r, events, 1), action)
	}
	return ddl("CREATE %s FOR EACH ROW%s EXECUTE FUNCTION fixed.%s()",
		head(g.choose("BEFORE", "AFTER")), g.when(r, events, 3), g.choose("report", "report", "keep_audit"))
}

func (g *generator) eventList(r *relation, events []string) string {
	text := strings.Join(events, " OR ")
	if r.kind != "v" && g.oneIn(3) {
		return strings.Replace(text, "UPDATE", "UPDATE OF "+list(some(g, r.columns, 2), nameOf), 1)
	}
	return text
}

// when writes a WHEN clause one time in n, over the rows that all the events have.
func (g *generator) when(r *relation, events []string, n int) string {
	all := strings.Join(events, " ")
	var rows scope
	if !strings.Contains(all, "INSERT") {
		rows = append(rows, r.scope("OLD.")...)
	}
	if !strings.Contains(all, "DELETE") {
		rows = append(rows, r.scope("NEW.")...)
	}
	if len(rows) == 0 {
		return ""
	}
	return g.maybe(n, sprintf("WHEN (%s)", g.condition(rows, 1)))
}

func (g *generator) alterTrigger() step {
	r := g.writable()
	trigger := pick(g, r.triggers)
	switch g.IntN(3) {
	case 0:
		return neutralDDL("ALTER TRIGGER %s ON %s RENAME TO %s", trigger, r.name, g.newName("g", r.triggers...))
	case 1:
		return ddl("ALTER TABLE %s %s TRIGGER %s", r.name, g.choose("ENABLE", "DISABLE"), trigger)
	}
	return ddl("DROP TRIGGER %s ON %s", trigger, r.name)
}
