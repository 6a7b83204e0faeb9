package builtin

import (
	"bytes"
	"context"
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"hash"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/crypto/blowfish" //nolint:staticcheck // bcrypt is made of it, and its own package takes no salt

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

const (
	maxRandomBytes             = 1024
	minCryptCost, maxCryptCost = 4, 31

	externalRoutineFailed sqlerr.Code = "39000"
)

func init() {
	const in = extension("pgcrypto")
	defineEach("text bytea", "digest(T, text) bytea", binaryErr(func(s, algorithm string) (string, error) {
		return withHash(algorithm, func(newHash func() hash.Hash) string { return digest(newHash(), s) })
	}), in)
	defineEach("text bytea", "hmac(T, T, text) bytea", variadic(func(args []Value) (string, error) {
		return withHash(args[2].Text(), func(newHash func() hash.Hash) string {
			return digest(hmac.New(newHash, []byte(args[1].Text())), args[0].Text())
		})
	}), in)
	Define("gen_random_bytes(int4) bytea", unaryErr(func(n int) (string, error) {
		if n < 1 || n > maxRandomBytes {
			return "", sqlerr.New(externalRoutineFailed, "Length not in range")
		}
		return string(randomBytes(n)), nil
	}), in, Volatile)
	Define("gen_salt(text, rounds int4=6) text", binaryErr(newSalt), in, Volatile)
	Define("crypt(text, text) text", withEnv(func(env Env, args []Value) (string, error) {
		return bcrypt(env.Context(), args[0].Text(), args[1].Text())
	}), in)
	for name, decrypts := range map[string]bool{"encrypt": false, "decrypt": true} {
		Define(name+"(bytea, bytea, text) bytea", variadic(func(args []Value) ([]byte, error) {
			return applyAES(decrypts, args[0].Text(), args[1].Text(), "", args[2].Text())
		}), in)
		Define(name+"_iv(bytea, bytea, bytea, text) bytea", variadic(func(args []Value) ([]byte, error) {
			return applyAES(decrypts, args[0].Text(), args[1].Text(), args[2].Text(), args[3].Text())
		}), in)
	}
	for suffix, t := range map[string]string{"": "text", "_bytea": "bytea"} {
		Define("pgp_sym_encrypt"+suffix+"("+t+", text, options text='') bytea", sealWithPassword, in, Volatile)
		Define("pgp_sym_decrypt"+suffix+"(bytea, text) "+t, openWithPassword, in)
	}
}

func withHash(algorithm string, use func(func() hash.Hash) string) (string, error) {
	if newHash := hashes[strings.ToLower(algorithm)]; newHash != nil {
		return use(newHash), nil
	}
	return "", invalidParameter(`Cannot use "%s": No such hash algorithm`, algorithm)
}

func randomBytes(n int) []byte {
	b := make([]byte, n)
	rand.Read(b)
	return b
}

var (
	bcryptBase64 = base64.NewEncoding("./ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789").WithPadding(base64.NoPadding)
	bcryptSalt   = regexp.MustCompile(`^(\$2a\$(\d\d)\$)([./A-Za-z0-9]{22})`)
)

func newSalt(algorithm string, cost int) (string, error) {
	switch {
	case algorithm != "bf":
		return "", sqlerr.Unsupported(`the password hash "%s"`, algorithm).WithHint(`Use "bf".`)
	case cost < minCryptCost || cost > maxCryptCost:
		return "", invalidParameter("gen_salt: Incorrect number of rounds")
	}
	return fmt.Sprintf("$2a$%02d$%s", cost, bcryptBase64.EncodeToString(randomBytes(16))), nil
}

// bcrypt hashes a password with the salt and the cost that setting starts with.
// The package of that name takes no salt, and cannot be cancelled.
func bcrypt(ctx context.Context, password, setting string) (string, error) {
	m := bcryptSalt.FindStringSubmatch(setting)
	if m == nil {
		return "", sqlerr.Unsupported(`a salt other than one of gen_salt('bf')`)
	}
	cost, _ := strconv.Atoi(m[2])
	salt, _ := bcryptBase64.DecodeString(m[3]) // the pattern has checked both
	key := append([]byte(password), 0)
	state, err := blowfish.NewSaltedCipher(key, salt)
	if err != nil || cost < minCryptCost || cost > maxCryptCost {
		return "", invalidParameter("invalid salt")
	}
	for range 1 << cost {
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		blowfish.ExpandKey(key, state)
		blowfish.ExpandKey(salt, state)
	}
	text := []byte("OrpheanBeholderScryDoubt")
	for block := range slices.Chunk(text, blowfish.BlockSize) {
		for range 64 {
			state.Encrypt(block, block)
		}
	}
	return m[1] + bcryptBase64.EncodeToString(salt) + bcryptBase64.EncodeToString(text[:23]), nil
}

// applyAES runs AES in CBC mode. The key and the first vector are filled up with zeros.
func applyAES(decrypts bool, text, key, vector, mode string) ([]byte, error) {
	mode, padding, _ := strings.Cut(strings.ToLower(mode), "/pad:")
	if mode != "aes" && mode != "aes-cbc" || !slices.Contains([]string{"", "pkcs", "none"}, padding) {
		return nil, sqlerr.Unsupported("a cipher other than aes-cbc")
	}
	filled := func(s string, length int) []byte { return append([]byte(s), make([]byte, length)...)[:length] }
	block, err := aes.NewCipher(filled(key, min(max((len(key)+7)/8*8, 16), 32)))
	data := []byte(text)
	padded := padding != "none"
	if padded && !decrypts {
		n := aes.BlockSize - len(data)%aes.BlockSize
		data = append(data, bytes.Repeat([]byte{byte(n)}, n)...)
	}
	if err != nil || len(data)%aes.BlockSize != 0 {
		return nil, sqlerr.New(externalRoutineFailed, "data is not a multiple of the block size")
	}
	if !decrypts {
		cipher.NewCBCEncrypter(block, filled(vector, aes.BlockSize)).CryptBlocks(data, data)
		return data, nil
	}
	cipher.NewCBCDecrypter(block, filled(vector, aes.BlockSize)).CryptBlocks(data, data)
	if !padded || len(data) == 0 {
		return data, nil
	}
	n := data[len(data)-1]
	if data, ok := bytes.CutSuffix(data, bytes.Repeat([]byte{n}, int(n))); ok && n >= 1 && n <= aes.BlockSize {
		return data, nil
	}
	return nil, sqlerr.New(externalRoutineFailed, "decrypt error: Decryption failed")
}
