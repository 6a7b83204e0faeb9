package builtin

import (
	"cmp"
	"math/big"
	"time"

	"github.com/google/uuid"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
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
	Define("gen_random_uuid|uuidv4() uuid", generator(uuid.NewRandom), Volatile)
	Define("gen_random_uuid() uuid", generator(uuid.NewRandom), Volatile, extension("pgcrypto"))
	Define("uuidv7() uuid", generator(uuid.NewV7), Volatile)
	Define("uuidv7(shift interval) uuid", withEnv(func(env Env, args []Value) (string, error) {
		id, err := uuid.NewV7()
		made, shiftErr := datetime.FromTime(time.Now()).Add(args[0].Interval(), env.Location())
		millis := int64(made-datetime.UnixEpoch) / 1000
		if millis>>48 != 0 {
			return "", sqlerr.New(sqlerr.DatetimeFieldOverflow, "timestamp out of range for UUID version 7")
		}
		big.NewInt(millis).FillBytes(id[:6])
		return string(id[:]), cmp.Or(err, shiftErr)
	}), Volatile)
	Define("uuid_extract_version(uuid) int2", unary(func(s string) Value {
		id := uuid.UUID([]byte(s))
		return optional(types.NewInt(int64(id.Version())), id.Variant() == uuid.RFC4122)
	}))
	Define("uuid_extract_timestamp(uuid) timestamptz", unary(func(s string) Value {
		id := uuid.UUID([]byte(s))
		made := datetime.FromTime(time.Unix(id.Time().UnixTime()))
		return optional(types.NewInt(int64(made)), id.Variant() == uuid.RFC4122 && (id.Version() == 1 || id.Version() == 7))
	}))

	const ossp = extension("uuid-ossp")
	Define("uuid_generate_v4() uuid", generator(uuid.NewRandom), Volatile, ossp)
	// Neither gives away the machine's address: the node is random, and marked so.
	Define("uuid_generate_v1|uuid_generate_v1mc() uuid", generator(func() (uuid.UUID, error) {
		id, err := uuid.NewUUID()
		copy(id[10:], randomBytes(6))
		id[10] |= 0x03
		return id, err
	}), Volatile, ossp)
	for name, id := range map[string]uuid.UUID{
		"uuid_nil": uuid.Nil, "uuid_ns_dns": uuid.NameSpaceDNS, "uuid_ns_url": uuid.NameSpaceURL,
		"uuid_ns_oid": uuid.NameSpaceOID, "uuid_ns_x500": uuid.NameSpaceX500,
	} {
		Define(name+"() uuid", generator(func() (uuid.UUID, error) { return id, nil }), ossp)
	}
	for name, derive := range map[string]func(uuid.UUID, []byte) uuid.UUID{"uuid_generate_v3": uuid.NewMD5, "uuid_generate_v5": uuid.NewSHA1} {
		Define(name+"(uuid, text) uuid", binary(func(space, text string) string {
			id := derive(uuid.UUID([]byte(space)), []byte(text))
			return string(id[:])
		}), ossp)
	}
}
