package types

// The built-in types.
var (
	Bool    = declare(16, 1000, "bool", "boolean", CategoryBoolean, KindInt, 1, &boolCodec).preferred()
	Int2    = declare(21, 1005, "int2", "smallint", CategoryNumeric, KindInt, 2, &intCodec)
	Int4    = declare(23, 1007, "int4", "integer", CategoryNumeric, KindInt, 4, &intCodec)
	Int8    = declare(20, 1016, "int8", "bigint", CategoryNumeric, KindInt, 8, &intCodec)
	Float4  = declare(700, 1021, "float4", "real", CategoryNumeric, KindFloat, 4, &floatCodec)
	Float8  = declare(701, 1022, "float8", "double precision", CategoryNumeric, KindFloat, 8, &floatCodec).preferred()
	Numeric = declare(1700, 1231, "numeric", "", CategoryNumeric, KindNumeric, -1, &numericCodec)

	Text    = declare(25, 1009, "text", "", CategoryString, KindText, -1, &textCodec).preferred()
	Varchar = declare(1043, 1015, "varchar", "character varying", CategoryString, KindText, -1, &textCodec)
	Bpchar  = declare(1042, 1014, "bpchar", "character", CategoryString, KindPadded, -1, &textCodec)
	Name    = declare(19, 1003, "name", "", CategoryString, KindText, 64, &textCodec)
	Char    = declare(18, 1002, "char", `"char"`, CategoryInternal, KindText, 1, &charCodec)
	Bytea   = declare(17, 1001, "bytea", "", CategoryUser, KindText, -1, &byteaCodec)

	Date        = declare(1082, 1182, "date", "", CategoryDateTime, KindInt, 4, &dateCodec)
	Time        = declare(1083, 1183, "time", "time without time zone", CategoryDateTime, KindInt, 8, &timeCodec)
	TimeTZ      = declare(1266, 1270, "timetz", "time with time zone", CategoryDateTime, KindInt, 12, &timeTZCodec)
	Timestamp   = declare(1114, 1115, "timestamp", "timestamp without time zone", CategoryDateTime, KindInt, 8, &timestampCodec)
	TimestampTZ = declare(1184, 1185, "timestamptz", "timestamp with time zone", CategoryDateTime, KindInt, 8, &timestampTZCodec).preferred()
	Interval    = declare(1186, 1187, "interval", "", CategoryTimespan, KindInterval, 16, &intervalCodec).preferred()

	UUID   = declare(2950, 2951, "uuid", "", CategoryUser, KindText, 16, &uuidCodec)
	JSON   = declare(114, 199, "json", "", CategoryUser, KindText, -1, &jsonCodec).withoutOrder()
	JSONB  = declare(3802, 3807, "jsonb", "", CategoryUser, KindJSONB, -1, &jsonbCodec)
	Inet   = declare(869, 1041, "inet", "", CategoryNetwork, KindText, -1, &inetCodec).preferred()
	Cidr   = declare(650, 651, "cidr", "", CategoryNetwork, KindText, -1, &inetCodec)
	Bit    = declare(1560, 1561, "bit", "", CategoryBits, KindText, -1, &bitCodec)
	Varbit = declare(1562, 1563, "varbit", "bit varying", CategoryBits, KindText, -1, &bitCodec).preferred()

	Oid          = declare(26, 1028, "oid", "", CategoryNumeric, KindInt, 4, &oidCodec).preferred()
	RegClass     = declare(2205, 2210, "regclass", "", CategoryNumeric, KindInt, 4, &regCodec)
	RegType      = declare(2206, 2211, "regtype", "", CategoryNumeric, KindInt, 4, &regCodec)
	RegProc      = declare(24, 1008, "regproc", "", CategoryNumeric, KindInt, 4, &regCodec)
	RegProcedure = declare(2202, 2207, "regprocedure", "", CategoryNumeric, KindInt, 4, &regCodec)
	RegNamespace = declare(4089, 4090, "regnamespace", "", CategoryNumeric, KindInt, 4, &regCodec)
	RegRole      = declare(4096, 4097, "regrole", "", CategoryNumeric, KindInt, 4, &regCodec)
	Xid          = declare(28, 1011, "xid", "", CategoryUser, KindInt, 4, &oidCodec)
	Xid8         = declare(5069, 271, "xid8", "", CategoryUser, KindInt, 8, &intCodec)
	Tid          = declare(27, 1010, "tid", "", CategoryUser, KindText, 6, &tidCodec)
	Int2Vector   = declare(22, 1006, "int2vector", "", CategoryArray, KindArray, -1, &vectorCodec).of(Int2)
	OidVector    = declare(30, 1013, "oidvector", "", CategoryArray, KindArray, -1, &vectorCodec).of(Oid)
	NodeTree     = declare(194, 0, "pg_node_tree", "", CategoryInternal, KindText, -1, &pseudoCodec) // no input, since those who read one trust it
	RefCursor    = declare(1790, 2201, "refcursor", "", CategoryUser, KindText, -1, &textCodec)
	ACLItem      = declare(1033, 1034, "aclitem", "", CategoryUser, KindText, 16, &textCodec)

	Unknown = declare(705, 0, "unknown", "", CategoryUnknown, KindText, -2, &textCodec)
	Void    = declare(2278, 0, "void", "", CategoryPseudo, KindText, 4, &voidCodec).withoutOrder()
	Record  = declare(2249, 2287, "record", "", CategoryPseudo, KindRow, -1, &rowCodec)
)

// The types that stand for others in the signatures of functions.
var (
	Any                   = declarePseudo(2276, "any", `"any"`)
	CString               = declarePseudo(2275, "cstring", "")
	Internal              = declarePseudo(2281, "internal", "")
	AnyElement            = declarePseudo(2283, "anyelement", "")
	AnyArray              = declarePseudo(2277, "anyarray", "")
	AnyNonArray           = declarePseudo(2776, "anynonarray", "")
	AnyEnum               = declarePseudo(3500, "anyenum", "")
	AnyCompatible         = declarePseudo(5077, "anycompatible", "")
	AnyCompatibleArray    = declarePseudo(5078, "anycompatiblearray", "")
	AnyCompatibleNonArray = declarePseudo(5079, "anycompatiblenonarray", "")
)

// registry is complete once the variables above are initialized.
var registry = struct {
	all    []*Type
	byOID  map[OID]*Type
	byName map[string]*Type
}{byOID: map[OID]*Type{}, byName: map[string]*Type{}}

// Builtins returns every built-in type, arrays included.
func Builtins() []*Type { return registry.all }

// ByOID returns the built-in type with that OID, or nil.
func ByOID(oid OID) *Type { return registry.byOID[oid] }

// ByName returns the built-in type with that name in pg_type, or nil.
func ByName(name string) *Type { return registry.byName[name] }

func declare(oid, arrayOID OID, name, sqlName string, category Category, kind Kind, length int16, c *codec) *Type {
	t := Identity{OID: oid, ArrayOID: arrayOID, Name: name}.newType(category, kind, length, c)
	t.sqlName = sqlName
	register(t)
	if arrayOID != 0 {
		register(newArrayType(t))
	}
	return t
}

func declarePseudo(oid OID, name, sqlName string) *Type {
	return declare(oid, 0, name, sqlName, CategoryPseudo, KindText, 4, &pseudoCodec).withoutOrder()
}

func register(t *Type) {
	registry.all = append(registry.all, t)
	registry.byOID[t.OID] = t
	registry.byName[t.Name] = t
}

func (t *Type) preferred() *Type {
	t.Preferred = true
	return t
}

func (t *Type) withoutOrder() *Type {
	t.unordered = true
	return t
}

func (t *Type) of(elem *Type) *Type {
	t.Elem = elem
	return t
}
