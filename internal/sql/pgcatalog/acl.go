package pgcatalog

import (
	"cmp"
	"regexp"
	"slices"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// privilegeLetters spells privileges in an aclitem, in this order.
const privilegeLetters = "arwdDxtXUCTcm"

var privilegeNames = strings.Fields("INSERT SELECT UPDATE DELETE TRUNCATE REFERENCES TRIGGER EXECUTE USAGE CREATE TEMPORARY CONNECT MAINTAIN")

func init() {
	define(relation{
		id: 826, name: "pg_default_acl", columns: `oid oid, defaclrole oid, defaclnamespace oid, defaclobjtype char, defaclacl aclitem[]`,
		fixed: func(b *builder) {
			db, err := b.catalog.CurrentDatabase()
			b.note(err)
			if db != nil {
				listDefaults(b, 0, db.Defaults)
			}
		},
		describe: each(func(b *builder, s *catalog.Schema) { listDefaults(b, s.ID, s.Defaults) }),
	})
	defineValue("acldefault(char, oid) aclitem[]", func(l *lookup, args []types.Value) any {
		owner := catalog.RoleID(args[1].Int())
		class := map[string]catalog.Class{
			"r": catalog.TableClass, "s": catalog.SequenceClass, "d": catalog.DatabaseClass, "f": catalog.FunctionClass,
			"n": catalog.SchemaClass, "T": catalog.TypeClass, "l": catalog.TypeClass,
		}[args[0].Text()]
		return l.aclItems(class.Initial(owner), owner)
	})
	defineSet("aclexplode(aclitem[]) setof(grantor oid, grantee oid, privilege_type text, is_grantable bool)", explode)
	for _, name := range []string{"table_privileges", "role_table_grants"} {
		standard(name, grantColumns+tableColumns+`privilege_type varchar, is_grantable varchar, with_hierarchy varchar`,
			listed(func(b *builder, t *catalog.Table) {
				b.eachGrant(t, catalog.Grants(t), name, func(g catalog.Grant, row Row) {
					if g.Privilege != "MAINTAIN" {
						b.add(row, b.named("table", t.SchemaName, t.Name), Row{"with_hierarchy": yesNo(g.Privilege == "SELECT")})
					}
				})
			}))
	}
	for _, name := range []string{"column_privileges", "role_column_grants"} {
		standard(name, grantColumns+tableColumns+`column_name name, privilege_type varchar, is_grantable varchar`,
			listed(func(b *builder, t *catalog.Table) {
				for _, slot := range t.LiveSlots() {
					grants := catalog.Grants(t)
					for _, g := range t.Columns[slot].Grants {
						grants = catalog.WithGrant(grants, g)
					}
					b.eachGrant(t, grants, name, func(g catalog.Grant, row Row) {
						if slices.Contains(catalog.ColumnClass.Privileges(), g.Privilege) {
							b.add(row, b.named("table", t.SchemaName, t.Name), Row{"column_name": t.Columns[slot].Name})
						}
					})
				}
			}))
	}
}

const grantColumns = `grantor name, grantee name, `

// eachGrant visits the grants that one of the standard's views shows to the current user.
func (b *builder) eachGrant(t *catalog.Table, grants []catalog.Grant, view string, visit func(catalog.Grant, Row)) {
	c := b.catalog
	for _, g := range grants {
		grantor := cmp.Or(g.Grantor, t.Owner)
		public := g.Role == catalog.Public
		if c.Access.HasRightsOf(c.Access.User, grantor) || c.Access.HasRightsOf(c.Access.User, g.Role) || public && !strings.HasPrefix(view, "role_") {
			grantee := c.Access.RoleName(g.Role)
			if public {
				grantee = "PUBLIC"
			}
			visit(g, Row{
				"grantor": grantor, "grantee": grantee, "privilege_type": g.Privilege,
				"is_grantable": yesNo(g.Grantable || c.Access.HasRightsOf(g.Role, t.Owner)),
			})
		}
	}
}

func listDefaults(b *builder, schema catalog.ID, defaults []catalog.DefaultGrants) {
	for _, d := range defaults {
		b.add(Row{"oid": d.ID, "defaclrole": d.Role, "defaclnamespace": schema, "defaclobjtype": d.Class, "defaclacl": b.aclItems(d.Grants, d.Role)})
	}
}

// acl returns an object's grants as aclitems, or nil if they are the initial ones.
func (l *lookup) acl(d catalog.Descriptor) []string {
	if o := d.Common(); o.Grants != nil {
		return l.aclItems(o.Grants, o.Owner)
	}
	return nil
}

func (l *lookup) aclItems(grants []catalog.Grant, owner catalog.RoleID) []string {
	items := []string{}
	for i, first := range grants {
		between := func(g catalog.Grant) bool { return g.Role == first.Role && g.Grantor == first.Grantor }
		if slices.IndexFunc(grants, between) < i {
			continue
		}
		item := l.aclName(first.Role) + "="
		for n, privilege := range privilegeNames {
			if j := slices.IndexFunc(grants[i:], func(g catalog.Grant) bool { return between(g) && g.Privilege == privilege }); j >= 0 {
				item += privilegeLetters[n : n+1]
				if grants[i+j].Grantable {
					item += "*"
				}
			}
		}
		items = append(items, item+"/"+l.aclName(cmp.Or(first.Grantor, owner)))
	}
	return items
}

var (
	plainName   = regexp.MustCompile(`^\w*$`)
	aclItemForm = regexp.MustCompile(`^(\w*|"(?:[^"]|"")*")=((?:[` + privilegeLetters + `]\*?)*)/(\w+|"(?:[^"]|"")*")$`)
)

func (l *lookup) aclName(role catalog.RoleID) string {
	name := l.catalog.Access.RoleName(role)
	if role == catalog.Public {
		name = ""
	}
	if plainName.MatchString(name) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

func (l *lookup) aclRole(name string) types.Value {
	if strings.HasPrefix(name, `"`) {
		name = strings.ReplaceAll(name[1:len(name)-1], `""`, `"`)
	}
	id, orphan := l.catalog.Access.Orphan(name)
	if name != "" && !orphan {
		id = l.roleID(name)
	}
	return types.NewInt(int64(id))
}

func explode(l *lookup, args []types.Value) (rows exec.RowList) {
	for _, item := range args[0].Array().Elems {
		parts := aclItemForm.FindStringSubmatch(item.Text())
		if parts == nil {
			l.note(sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type aclitem: "%s"`, item.Text()))
			return nil
		}
		for n, privilege := range privilegeNames {
			if letter := privilegeLetters[n : n+1]; strings.Contains(parts[2], letter) {
				rows = append(rows, []types.Value{
					l.aclRole(parts[3]), l.aclRole(parts[1]), types.NewText(privilege), types.NewBool(strings.Contains(parts[2], letter+"*")),
				})
			}
		}
	}
	return rows
}
