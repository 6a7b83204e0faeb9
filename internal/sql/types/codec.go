package types

import (
	"strings"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// Env is what reading and writing a value may depend on.
type Env interface {
	// Location is the session's time zone.
	Location() *time.Location
	// TransactionTime is what 'now' means.
	TransactionTime() time.Time
	// Setting returns a session setting by its lower-case name.
	Setting(name string) (string, bool)
	// LookupObject finds the object that name denotes as a value of the reg type.
	LookupObject(reg *Type, name string) (OID, error)
	// ObjectName is the inverse of LookupObject.
	ObjectName(reg *Type, oid OID) (string, bool)
	// Reserve is called before a value is made that takes so many bytes in all, with the work on it. They
	// are the session's until the value is complete. It may wait, and fails if they do not fit in memory.
	// It polls too, so a loop that reserves as its result grows need not.
	Reserve(bytes int) error
	// CheckDomain refuses a value, which may be NULL, that breaks a constraint of a domain.
	CheckDomain(domain *Type, v Value) error
	// Task is what a long loop polls. It may be nil.
	Task() *cpu.Task
}

// DefaultEnv is in UTC, and has no settings and no catalog.
var DefaultEnv Env = defaultEnv{}

type defaultEnv struct{}

func (defaultEnv) Task() *cpu.Task                      { return nil }
func (defaultEnv) Location() *time.Location             { return time.UTC }
func (defaultEnv) TransactionTime() time.Time           { return time.Now() }
func (defaultEnv) Setting(string) (string, bool)        { return "", false }
func (defaultEnv) ObjectName(*Type, OID) (string, bool) { return "", false }
func (defaultEnv) Reserve(int) error                    { return nil }
func (defaultEnv) CheckDomain(domain *Type, _ Value) error {
	return sqlerr.Unsupported("a value of the domain %s here", domain)
}

func (defaultEnv) LookupObject(_ *Type, name string) (OID, error) {
	return 0, sqlerr.New(sqlerr.UndefinedObject, `object "%s" does not exist`, name)
}

// A codec reads and writes the two forms in which a type travels to clients.
// It never sees NULL or a domain. Codecs are filled in by init functions,
// because they and the types refer to each other.
type codec struct {
	parse      func(t *Type, env Env, s string) (Value, error)
	appendText func(t *Type, env Env, dst []byte, v Value) []byte
	// Without these two, the binary form is the text form. parseBinary is given
	// exactly t.Len bytes if the type has a fixed length.
	parseBinary  func(t *Type, env Env, src []byte) (Value, error)
	appendBinary func(t *Type, env Env, dst []byte, v Value) []byte
}

// Constrain returns a value of t's base type as a value of t, and refuses it if t is a domain that
// does not allow it. All that makes a value of a type that could be a domain ends here, also for NULL.
func (t *Type) Constrain(env Env, v Value) (Value, error) {
	if t.Domain == nil {
		return v, nil
	}
	return v, env.CheckDomain(t, v)
}

// accept turns what a codec has read into a value of t.
func (t *Type) accept(env Env, v Value) (Value, error) {
	v, err := t.Base().Fit(env, v, false)
	if err != nil {
		return Null, err
	}
	return t.Constrain(env, v)
}

// Parse reads the text form of a value, fits it to the modifier of t and checks its
// constraints. The value may alias s, which must have passed CheckText.
func (t *Type) Parse(env Env, s string) (Value, error) {
	if t.codec != &textCodec { // which needs no copy here
		if v, ok := t.ParsePlain(s, nil); ok {
			return v, nil
		}
	}
	return t.parse(env, s)
}

// parse is Parse for every form.
func (t *Type) parse(env Env, s string) (Value, error) {
	base := t.Base()
	if len(s) >= LargeBytes {
		if err := env.Reserve(base.ParseMemory(s)); err != nil {
			return Null, err
		}
	}
	v, err := base.codec.parse(base, env, s)
	if err != nil {
		return Null, err
	}
	return t.accept(env, v)
}

// ParseBinary is Parse for the binary form.
func (t *Type) ParseBinary(env Env, src []byte) (Value, error) {
	base := t.Base()
	if base.codec.parseBinary == nil {
		return t.ParseBytes(env, src)
	}
	if base.Len > 0 && len(src) != int(base.Len) {
		return Null, base.invalidBinary()
	}
	if err := reserveCopy(env, src); err != nil {
		return Null, err
	}
	v, err := base.codec.parseBinary(base, env, src)
	if err != nil {
		return Null, err
	}
	return t.accept(env, v)
}

// ParseBytes is Parse for text straight from a client. It does not keep src.
func (t *Type) ParseBytes(env Env, src []byte) (Value, error) {
	s := unsafe.String(unsafe.SliceData(src), len(src))
	if v, ok := t.ParsePlain(s, nil); ok {
		return v, nil
	}
	// A bytea keeps nothing of its text, which is twice its size, so that needs no copy.
	if !t.Base().Is(Bytea) {
		if err := reserveCopy(env, src); err != nil {
			return Null, err
		}
		s = strings.Clone(s)
	}
	if err := CheckText(s); err != nil {
		return Null, err
	}
	return t.parse(env, s)
}

// AppendText appends the text form of v, which must not be NULL.
func (t *Type) AppendText(env Env, dst []byte, v Value) []byte {
	t = t.Base()
	if !v.IsSmall() {
		t.reserveForm(env, dst, v)
	}
	return t.codec.appendText(t, env, dst, v)
}

// Text returns the text form of v, which must not be NULL.
func (t *Type) Text(env Env, v Value) string {
	if t.codec == &textCodec {
		return v.Text()
	}
	return string(t.AppendText(env, nil, v))
}

// AppendBinary appends the binary form of v, which must not be NULL.
func (t *Type) AppendBinary(env Env, dst []byte, v Value) []byte {
	t = t.Base()
	if !v.IsSmall() {
		t.reserveForm(env, dst, v)
	}
	if t.codec.appendBinary == nil {
		return t.codec.appendText(t, env, dst, v)
	}
	return t.codec.appendBinary(t, env, dst, v)
}

// CheckText refuses what text may not hold: bad UTF-8 and zero bytes.
func CheckText(s string) error {
	if utf8.ValidString(s) && strings.IndexByte(s, 0) < 0 {
		return nil
	}
	for {
		r, width := utf8.DecodeRuneInString(s)
		if r == 0 || r == utf8.RuneError && width == 1 {
			return sqlerr.New(sqlerr.CharacterNotInRepertoire, `invalid byte sequence for encoding "UTF8": 0x%02x`, s[0])
		}
		s = s[width:]
	}
}

func (t *Type) invalidText(s string) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid input syntax for type %s: "%s"`, t, s)
}

func (t *Type) invalidBinary() error {
	return sqlerr.New(sqlerr.InvalidBinaryRepresentation, "incorrect binary data format for type %s", t)
}

// whitespace is what input functions ignore around a value.
const whitespace = " \t\n\r\v\f"

func isSpace(c byte) bool { return c == ' ' || c >= '\t' && c <= '\r' }

func trimSpace(s string) string {
	if s == "" || !isSpace(s[0]) && !isSpace(s[len(s)-1]) {
		return s
	}
	return strings.Trim(s, whitespace)
}
