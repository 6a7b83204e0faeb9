package builtin

import (
	"time"

	"github.com/google/uuid"

	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/sql/types/datetime"
)

func init() {
	generator := func(generate func() (uuid.UUID, error)) generalFunc {
		return variadic(func([]Value) (string, error) {
			id, err := generate()
			return string(id[:]), err
		})
	}
	Define("gen_random_uuid|uuidv4|uuid_generate_v4() uuid", generator(uuid.NewRandom), Volatile)
	Define("uuidv7() uuid", generator(uuid.NewV7), Volatile)
	Define("uuid_extract_version(uuid) int2", unary(func(s string) Value {
		id := uuid.UUID([]byte(s))
		return optional(types.NewInt(int64(id.Version())), id.Variant() == uuid.RFC4122)
	}))
	Define("uuid_extract_timestamp(uuid) timestamptz", unary(func(s string) Value {
		id := uuid.UUID([]byte(s))
		made := datetime.FromTime(time.Unix(id.Time().UnixTime()))
		return optional(types.NewInt(int64(made)), id.Variant() == uuid.RFC4122 && (id.Version() == 1 || id.Version() == 7))
	}))

	// From the extension uuid-ossp.
	for name, id := range map[string]uuid.UUID{
		"uuid_nil": uuid.Nil, "uuid_ns_dns": uuid.NameSpaceDNS, "uuid_ns_url": uuid.NameSpaceURL,
		"uuid_ns_oid": uuid.NameSpaceOID, "uuid_ns_x500": uuid.NameSpaceX500,
	} {
		Define(name+"() uuid", generator(func() (uuid.UUID, error) { return id, nil }))
	}
	for name, derive := range map[string]func(uuid.UUID, []byte) uuid.UUID{"uuid_generate_v3": uuid.NewMD5, "uuid_generate_v5": uuid.NewSHA1} {
		Define(name+"(uuid, text) uuid", binary(func(space, text string) string {
			id := derive(uuid.UUID([]byte(space)), []byte(text))
			return string(id[:])
		}))
	}
}
