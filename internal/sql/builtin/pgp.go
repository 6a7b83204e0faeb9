package builtin

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/aes"
	"crypto/cipher"
	"crypto/des"
	"errors"
	"hash"
	"io"
	"strings"

	"github.com/ProtonMail/go-crypto/openpgp"
	"github.com/ProtonMail/go-crypto/openpgp/packet"
	"github.com/ProtonMail/go-crypto/openpgp/s2k"
	"golang.org/x/crypto/cast5" //nolint:staticcheck // only to read messages that pgcrypto has written with it

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

// pgcrypto's messages under a password are two packets of OpenPGP (RFC 4880). The first says how to
// derive a key from the password, and the second holds the encrypted data.

// pgpHashedBytes is how much is hashed to derive a key. It is the low end of pgcrypto's default.
// The library's own default is 256 times as slow, and a query pays it for every row.
const pgpHashedBytes = 65536

var pgpOptions = map[string]func(*packet.Config){
	"cipher-algo=aes128": func(c *packet.Config) { c.DefaultCipher = packet.CipherAES128 },
	"cipher-algo=aes192": func(c *packet.Config) { c.DefaultCipher = packet.CipherAES192 },
	"cipher-algo=aes256": func(c *packet.Config) { c.DefaultCipher = packet.CipherAES256 },
	"compress-algo=0":    func(c *packet.Config) { c.DefaultCompressionAlgo = packet.CompressionNone },
	"compress-algo=1":    func(c *packet.Config) { c.DefaultCompressionAlgo = packet.CompressionZIP },
	"compress-algo=2":    func(c *packet.Config) { c.DefaultCompressionAlgo = packet.CompressionZLIB },
}

func sealWithPassword(_ Env, c *Call, args []Value) (Value, error) {
	config := &packet.Config{S2KConfig: &s2k.Config{S2KMode: s2k.IteratedSaltedS2K, S2KCount: pgpHashedBytes}}
	for option := range strings.FieldsFuncSeq(strings.ReplaceAll(args[2].Text(), " ", ""), func(r rune) bool { return r == ',' }) {
		if pgpOptions[option] == nil {
			return types.Null, sqlerr.Unsupported("the PGP option %s", option)
		}
		pgpOptions[option](config)
	}
	var sealed bytes.Buffer
	w, err := openpgp.SymmetricallyEncrypt(&sealed, []byte(args[1].Text()), &openpgp.FileHints{IsBinary: c.Args[0].Is(types.Bytea)}, config)
	if err != nil {
		return types.Null, err
	}
	_, err = io.WriteString(w, args[0].Text())
	err = cmp.Or(err, w.Close())
	return types.NewBytes(sealed.Bytes()), err
}

func openWithPassword(_ Env, c *Call, args []Value) (Value, error) {
	plain, err := decryptPGP(strings.NewReader(args[0].Text()), []byte(args[1].Text()))
	if errors.Is(err, errBadS2KMode) {
		return types.Null, sqlerr.New(externalRoutineFailed, "Bad S2K mode")
	}
	if err != nil {
		return types.Null, sqlerr.New(externalRoutineFailed, "Wrong key or corrupt data")
	}
	err = types.CheckSize(int64(len(plain)))
	if err == nil && c.Result.Is(types.Text) {
		err = types.CheckText(string(plain))
	}
	return types.NewBytes(plain), err
}

// pgpFramingBytes is room for the packets' headers around the largest value.
const pgpFramingBytes = 1 << 20

var (
	errBadPGP     = errors.New("the key is wrong, or the message is none that pgcrypto writes")
	errBadS2KMode = errors.New("the message derives its key in a way that pgcrypto does not know")
)

// decryptPGP returns a message's data, or just so much of it as is too large for a value.
func decryptPGP(message io.Reader, password []byte) ([]byte, error) {
	key, err := readPGPKey(message, password)
	if err != nil {
		return nil, err
	}
	second, err := packet.Read(message)
	encrypted, isData := second.(*packet.SymmetricallyEncrypted)
	if err != nil || !isData || encrypted.Version > 1 {
		return nil, errBadPGP
	}
	contents := bufio.NewReader(encrypted.Contents)
	if !key.fits(contents) {
		return nil, errBadPGP
	}
	encrypted.Contents = contents
	decrypted, err := encrypted.Decrypt(key.cipher, key.secret)
	if err != nil {
		return nil, err
	}
	// The library holds some kinds of packet in memory, however far they expand.
	limits := &packet.Config{MaxDecompressedMessageSize: new(int64(types.MaxValueBytes + pgpFramingBytes))}
	inner, err := openpgp.ReadMessage(decrypted, openpgp.EntityList{}, nil, limits)
	if err != nil {
		return nil, err
	}
	plain, err := io.ReadAll(io.LimitReader(inner.UnverifiedBody, types.MaxValueBytes+1))
	if err != nil || len(plain) > types.MaxValueBytes {
		return plain, err
	}
	return plain, decrypted.Close() // which checks that nothing was changed
}

type pgpKey struct {
	cipher packet.CipherFunction
	secret []byte
}

var pgpHashes = map[byte]string{1: "md5", 2: "sha1", 8: "sha256", 9: "sha384", 10: "sha512", 11: "sha224"}

// readPGPKey reads the first packet of a message, and returns the key of the second.
//
//	version  cipher  mode  hash  [salt  [count]]  [encrypted cipher and key]
//
// The library has a reader for it, which does not suit us. It refuses MD5, which pgcrypto may have
// used. And it accepts Argon2, by which a message of a few bytes can ask for terabytes of memory.
func readPGPKey(message io.Reader, password []byte) (pgpKey, error) {
	const keyPacketTag, version, headerBytes = 3, 4, 4
	first, err := packet.NewOpaqueReader(message).Next()
	if err != nil || first.Tag != keyPacketTag || len(first.Contents) < headerBytes || first.Contents[0] != version {
		return pgpKey{}, errBadPGP
	}
	header := first.Contents[:headerBytes]
	key := pgpKey{cipher: packet.CipherFunction(header[1])}
	mode := s2k.Mode(header[2])
	newHash := hashes[pgpHashes[header[3]]]
	if mode != s2k.SimpleS2K && mode != s2k.SaltedS2K && mode != s2k.IteratedSaltedS2K {
		return pgpKey{}, errBadS2KMode
	}
	if newHash == nil {
		return pgpKey{}, errBadPGP
	}
	key.secret = make([]byte, key.cipher.KeySize())
	wrapped, err := key.derive(mode, newHash(), password, first.Contents[headerBytes:])
	if err != nil || len(wrapped) == 0 {
		return key, err
	}
	unwrapped, err := key.decrypt(wrapped)
	if err != nil {
		return pgpKey{}, err
	}
	return pgpKey{packet.CipherFunction(unwrapped[0]), unwrapped[1:]}, nil
}

// derive fills in the secret, and returns what follows the mode's parameters.
func (k pgpKey) derive(mode s2k.Mode, sum hash.Hash, password, parameters []byte) ([]byte, error) {
	const saltBytes = 8
	switch {
	case mode == s2k.SimpleS2K:
		s2k.Simple(k.secret, sum, password)
		return parameters, nil
	case mode == s2k.SaltedS2K && len(parameters) >= saltBytes:
		s2k.Salted(k.secret, sum, password, parameters[:saltBytes])
		return parameters[saltBytes:], nil
	case mode == s2k.IteratedSaltedS2K && len(parameters) > saltBytes:
		mantissa := int(parameters[saltBytes] & 15)
		exponent := parameters[saltBytes] >> 4
		s2k.Iterated(k.secret, sum, password, parameters[:saltBytes], (16+mantissa)<<(exponent+6))
		return parameters[saltBytes+1:], nil
	}
	return nil, errBadPGP
}

func (k pgpKey) block() (cipher.Block, error) {
	switch k.cipher {
	case packet.CipherAES128, packet.CipherAES192, packet.CipherAES256:
		return aes.NewCipher(k.secret)
	case packet.Cipher3DES:
		return des.NewTripleDESCipher(k.secret)
	case packet.CipherCAST5:
		return cast5.NewCipher(k.secret)
	}
	return nil, errBadPGP
}

func (k pgpKey) decrypt(data []byte) ([]byte, error) {
	block, err := k.block()
	if err != nil {
		return nil, err
	}
	plain := make([]byte, len(data))
	cipher.NewCFBDecrypter(block, make([]byte, block.BlockSize())).XORKeyStream(plain, data) //nolint:staticcheck // the format's mode
	return plain, nil
}

// fits reports whether data was encrypted with the key: it starts with a random block, and that
// block's last two bytes again. The library skips this check. But a message that was written with
// disable-mdc has no other, and a wrong key would now and then give garbage instead of an error.
func (k pgpKey) fits(data *bufio.Reader) bool {
	block, err := k.block()
	if err != nil {
		return false
	}
	size := block.BlockSize()
	start, err := data.Peek(size + 2)
	if err != nil {
		return false
	}
	plain, err := k.decrypt(start)
	return err == nil && bytes.Equal(plain[size-2:size], plain[size:])
}
