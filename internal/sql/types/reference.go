package types

// Reference stands in a table's row for a value that is stored elsewhere. It is of no SQL type, and no
// expression may meet one: package table loads the value first.
type Reference struct {
	Number int64
	Bytes  int // of the value's stored form
}

// NewReference returns a value of KindReference.
func NewReference(r Reference) Value {
	return Value{bits: r.Number, scale: int32(r.Bytes), kind: KindReference}
}

// IsReference reports whether v is of KindReference.
func (v Value) IsReference() bool { return v.kind == KindReference }

// Reference returns a value of KindReference.
func (v Value) Reference() Reference {
	v.mustBe(KindReference)
	return Reference{Number: v.bits, Bytes: int(v.scale)}
}
