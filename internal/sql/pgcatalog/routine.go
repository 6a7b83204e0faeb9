package pgcatalog

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/builtin"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/terse"
)

var languages = map[string]catalog.ID{"internal": 12, "c": 13, "sql": 14, "plpgsql": 13001}

const defaultCost, defaultRows = 100, 1000

func init() {
	define(relation{
		id: pgProc, name: "pg_proc", byHolder: []string{"oid"}, byValue: []string{"proname"},
		columns: `oid oid, proname name, pronamespace oid=11, proowner oid=10, prolang oid=12, procost float4=1, prorows float4=0,
			provariadic oid, prosupport regproc, prokind char=f, prosecdef bool, proleakproof bool, proisstrict bool,
			proretset bool, provolatile char, proparallel char=u, pronargs int2, pronargdefaults int2, prorettype oid,
			proargtypes oidvector, proallargtypes oid[], proargmodes char[], proargnames text[], proargdefaults pg_node_tree,
			protrftypes oid[], prosrc text, probin text, prosqlbody pg_node_tree, proconfig text[], proacl aclitem[]`,
		fixed: func(b *builder) {
			for _, f := range builtin.Functions() {
				if !strings.Contains(f.Name, ".") { // Quorate's own schemas are not listed
					b.add(routineRow(describeBuiltin(f)), Row{"prokind": builtinKind(f)})
				}
			}
		},
		describe: each(func(b *builder, f *catalog.Function) {
			b.add(routineRow(f), Row{"procost": cmp.Or(f.Cost, defaultCost), "proacl": b.acl(f)})
		}),
	})
	define(relation{
		id: 2600, name: "pg_aggregate", personal: true, describe: each(describeAggregate),
		columns: `aggfnoid regproc, aggkind char=n, aggnumdirectargs int2,
			aggtransfn regproc, aggfinalfn regproc, aggcombinefn regproc, aggserialfn regproc, aggdeserialfn regproc,
			aggmtransfn regproc, aggminvtransfn regproc, aggmfinalfn regproc, aggfinalextra bool,
			aggmfinalextra bool, aggfinalmodify char=r, aggmfinalmodify char=r, aggsortop oid, aggtranstype oid,
			aggtransspace int4, aggmtranstype oid, aggmtransspace int4, agginitval text, aggminitval text`,
	})
	define(relation{
		id: 2617, name: "pg_operator",
		columns: `oid oid, oprname name, oprnamespace oid=11, oprowner oid=10, oprkind char, oprcanmerge bool, oprcanhash bool,
			oprleft oid, oprright oid, oprresult oid, oprcom oid, oprnegate oid, oprcode regproc, oprrest regproc, oprjoin regproc`,
		fixed: func(b *builder) {
			for _, f := range builtin.Operators() {
				binary := len(f.Args) == 2
				b.add(Row{
					"oid": f.OID, "oprname": f.Name, "oprkind": terse.If(binary, "b", "l"), "oprresult": f.Result.OID,
					"oprleft": terse.If(binary, f.Args[0].OID, 0), "oprright": f.Args[len(f.Args)-1].OID,
					"oprcom": linkedOID(f.Commutator), "oprnegate": linkedOID(f.Negator),
				})
			}
		},
	})
	define(relation{
		id: 2612, name: "pg_language",
		columns: `oid oid, lanname name, lanowner oid=10, lanispl bool, lanpltrusted bool, lanplcallfoid oid, laninline oid,
			lanvalidator oid, lanacl aclitem[]`,
		fixed: func(b *builder) {
			for _, name := range slices.Sorted(maps.Keys(languages)) {
				b.add(Row{"oid": languages[name], "lanname": name, "lanispl": name == "plpgsql", "lanpltrusted": strings.HasSuffix(name, "sql")})
			}
		},
	})
	defineText("pg_get_function_arguments(oid)", routineText(func(l *lookup, f *catalog.Function) string { return l.arguments(f, true) }))
	defineText("pg_get_function_identity_arguments(oid)", routineText(func(l *lookup, f *catalog.Function) string { return l.arguments(f, false) }))
	defineText("pg_get_function_result(oid)", func(l *lookup, args []types.Value) (string, bool) {
		if f := l.routine(idOf(args[0])); f != nil && !f.Procedure {
			return l.result(f), true
		}
		return "", false
	})
	defineText("pg_get_functiondef(oid)", routineText((*lookup).routineDefinition))
	defineText("pg_get_function_sqlbody(oid)", nothing)
}

func builtinKind(f *builtin.Function) string {
	switch {
	case f.Aggregate != nil || f.OrderedSet:
		return "a"
	case f.Window != 0:
		return "w"
	}
	return "f"
}

// linkedOID returns the OID of a commutator or a negator, or zero if there is none.
func linkedOID(operator *builtin.Function) types.OID {
	if operator == nil {
		return 0
	}
	return operator.OID
}

// describeBuiltin returns the descriptor that a built-in function would have.
func describeBuiltin(f *builtin.Function) *catalog.Function {
	d := &catalog.Function{
		Object:  catalog.Object{ID: catalog.ID(f.OID), Name: f.Name, Schema: catalog.SystemSchema, Owner: catalog.Superuser},
		Returns: catalog.ID(f.Result.OID), ReturnsSet: f.Set != nil, Language: "internal", Body: f.Name, Strict: f.Strict, Leakproof: f.Leakproof,
		Volatility: []string{builtin.Immutable: "immutable", builtin.Stable: "stable", builtin.Volatile: "volatile"}[f.Volatility],
	}
	for _, t := range f.Args {
		d.Params = append(d.Params, catalog.Param{Mode: syntax.InParam, TypeID: catalog.ID(t.OID)})
	}
	return d
}

// routine returns a function, built in or not, or nil.
func (l *lookup) routine(id catalog.ID) *catalog.Function {
	if id < catalog.FirstUserID {
		all := builtin.Functions()
		if i := slices.IndexFunc(all, func(f *builtin.Function) bool { return catalog.ID(f.OID) == id }); i >= 0 {
			return describeBuiltin(all[i])
		} else if f := builtin.NamedOperator(types.OID(id)); f != nil {
			return describeBuiltin(f)
		}
	}
	f, _ := l.holder(id).(*catalog.Function)
	return f
}

func routineRow(f *catalog.Function) Row {
	inputs := f.InputTypes()
	row := Row{
		"oid": f.ID, "proname": f.Name, "pronamespace": f.Schema, "proowner": f.Owner, "prolang": languages[f.Language],
		"prokind": terse.If(f.Aggregate != nil, "a", terse.If(f.Procedure, "p", "f")), "prosecdef": f.SecurityDefiner, "proisstrict": f.Strict,
		"proretset": f.ReturnsSet, "prorows": terse.If(f.ReturnsSet, cmp.Or(f.Rows, defaultRows), 0),
		"proparallel": cmp.Or(f.Parallel, "unsafe")[:1], "proleakproof": f.Leakproof, "provolatile": f.Volatility[:1],
		"pronargs": len(inputs), "proargtypes": inputs, "prorettype": f.Returns, "prosrc": types.NewText(f.Body),
		"pronargdefaults": len(slices.DeleteFunc(slices.Clone(f.Params), func(p catalog.Param) bool { return p.Default == nil })),
		"proconfig":       terse.Map(f.Settings, func(s catalog.Setting) string { return s.Name + "=" + strings.Join(s.Values, ", ") }),
	}
	if slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return p.Mode != syntax.InParam }) {
		row["proallargtypes"] = terse.Map(f.Params, func(p catalog.Param) catalog.ID { return p.TypeID })
		row["proargmodes"] = terse.Map(f.Params, func(p catalog.Param) syntax.ParamMode { return p.Mode })
	}
	if slices.ContainsFunc(f.Params, func(p catalog.Param) bool { return p.Name != "" }) {
		row["proargnames"] = terse.Map(f.Params, func(p catalog.Param) types.Value { return types.NewText(p.Name) })
	}
	return row
}

func describeAggregate(b *builder, f *catalog.Function) {
	a := f.Aggregate
	if a == nil {
		return
	}
	callee := func(e *catalog.Expr, inputs ...catalog.ID) catalog.ID {
		return b.routineID(e.Callee(), func(g *catalog.Function) bool { return slices.Equal(g.InputTypes(), inputs) })
	}
	row := Row{"aggfnoid": f.ID, "aggtranstype": a.State, "aggtransfn": callee(a.Step, append([]catalog.ID{a.State}, f.InputTypes()...)...)}
	if a.Final != nil {
		row["aggfinalfn"] = callee(a.Final, a.State)
	}
	if a.Initial != nil {
		row["agginitval"] = types.NewText(*a.Initial)
	}
	b.add(row)
}

func routineText(text func(*lookup, *catalog.Function) string) textFunc {
	return func(l *lookup, args []types.Value) (string, bool) {
		if f := l.routine(idOf(args[0])); f != nil {
			return text(l, f), true
		}
		return "", false
	}
}

var modeWords = map[syntax.ParamMode]string{
	syntax.InParam: "IN", syntax.OutParam: "OUT", syntax.InOutParam: "INOUT", syntax.VariadicParam: "VARIADIC",
}

func (l *lookup) parameter(p catalog.Param) string {
	return terse.If(p.Name == "", "", syntax.QuoteIdent(p.Name)+" ") + l.typeName(p.TypeID)
}

func (l *lookup) arguments(f *catalog.Function, withDefaults bool) string {
	var all []string
	for _, p := range f.Params {
		text := l.parameter(p)
		if p.Mode != syntax.InParam || f.Procedure {
			text = modeWords[p.Mode] + " " + text
		}
		if p.Default != nil && withDefaults {
			text += " DEFAULT " + l.expr(p.Default.Text, false)
		}
		if p.Mode != syntax.TableParam {
			all = append(all, text)
		}
	}
	return strings.Join(all, ", ")
}

func (l *lookup) result(f *catalog.Function) string {
	if outputs := f.Outputs(); len(outputs) > 0 && outputs[0].Mode == syntax.TableParam {
		return "TABLE(" + strings.Join(terse.Map(outputs, l.parameter), ", ") + ")"
	}
	return terse.If(f.ReturnsSet, "SETOF ", "") + l.typeName(f.Returns)
}

func (l *lookup) routineDefinition(f *catalog.Function) string {
	noun := terse.If(f.Procedure, "procedure", "function")
	name := syntax.Name{Schema: l.schemaName(f.Schema), Name: f.Name}
	text := fmt.Sprintf("CREATE OR REPLACE %s %s(%s)\n", strings.ToUpper(noun), name.Quoted(), l.arguments(f, true))
	text += terse.If(f.Procedure, "", " RETURNS "+l.result(f)+"\n") + " LANGUAGE " + f.Language + "\n"
	traits := terse.If(f.Volatility == "volatile", "", " "+strings.ToUpper(f.Volatility)) +
		terse.If(f.Parallel == "", "", " PARALLEL "+strings.ToUpper(f.Parallel)) +
		terse.If(f.Strict, " STRICT", "") + terse.If(f.SecurityDefiner, " SECURITY DEFINER", "") + terse.If(f.Leakproof, " LEAKPROOF", "") +
		terse.If(cmp.Or(f.Cost, defaultCost) == defaultCost, "", fmt.Sprintf(" COST %g", f.Cost)) +
		terse.If(cmp.Or(f.Rows, defaultRows) == defaultRows, "", fmt.Sprintf(" ROWS %g", f.Rows))
	text += traits + terse.If(traits == "", "", "\n")
	for _, s := range f.Settings {
		text += " SET " + s.Name + " TO " + strings.Join(terse.Map(s.Values, syntax.QuoteString), ", ") + "\n"
	}
	quote := "$" + noun
	for strings.Contains(f.Body, quote) {
		quote += "x"
	}
	return text + "AS " + quote + "$" + f.Body + quote + "$\n"
}
