package types

import (
	"net/netip"
	"strconv"
	"strings"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The address families of the binary form.
const (
	wireIPv4 = 2
	wireIPv6 = 3
)

var inetCodec codec

func init() { inetCodec = codec{parseInet, appendInet, parseInetBinary, appendInetBinary} }

// NewInet returns an inet or a cidr. It is held as the size of the address, the
// network, the length of the mask and the address, which is how they sort.
func NewInet(p netip.Prefix) Value {
	out := append([]byte{byte(p.Addr().BitLen() / 8)}, p.Masked().Addr().AsSlice()...)
	return NewBytes(append(append(out, byte(p.Bits())), p.Addr().AsSlice()...))
}

// Inet returns an inet or a cidr.
func (v Value) Inet() netip.Prefix {
	s := v.Text()
	s = s[1+s[0]:]
	addr, _ := netip.AddrFromSlice([]byte(s[1:]))
	return netip.PrefixFrom(addr, int(s[0]))
}

func parseInet(t *Type, _ Env, s string) (Value, error) {
	host, mask, hasMask := strings.Cut(s, "/")
	if dots := strings.Count(host, "."); hasMask && dots < 3 && !strings.Contains(host, ":") {
		host += strings.Repeat(".0", 3-dots) // 10.1/16
	}
	addr, err := netip.ParseAddr(host)
	length := addr.BitLen()
	if err == nil && hasMask {
		length, err = strconv.Atoi(mask)
	}
	if err != nil || addr.Zone() != "" || length < 0 || length > addr.BitLen() {
		return Null, t.invalidText(s)
	}
	p := netip.PrefixFrom(addr, length)
	if t.Is(Cidr) && p != p.Masked() {
		return Null, sqlerr.New(sqlerr.InvalidTextRepresentation, `invalid cidr value: "%s"`, s).
			WithDetail("Value has bits set to right of mask.")
	}
	return NewInet(p), nil
}

func appendInet(t *Type, _ Env, dst []byte, v Value) []byte {
	p := v.Inet()
	if p.IsSingleIP() && !t.Is(Cidr) {
		return p.Addr().AppendTo(dst)
	}
	return p.AppendTo(dst)
}

func parseInetBinary(t *Type, env Env, src []byte) (Value, error) {
	if len(src) > 4 && int(src[3]) == len(src)-4 {
		if addr, ok := netip.AddrFromSlice(src[4:]); ok && int(src[1]) <= addr.BitLen() {
			return parseInet(t, env, netip.PrefixFrom(addr, int(src[1])).String())
		}
	}
	return Null, t.invalidBinary()
}

func appendInetBinary(t *Type, _ Env, dst []byte, v Value) []byte {
	p := v.Inet()
	family := byte(wireIPv6)
	if p.Addr().Is4() {
		family = wireIPv4
	}
	dst = append(dst, family, byte(p.Bits()), byte(NewBool(t.Is(Cidr)).bits), byte(p.Addr().BitLen()/8))
	return append(dst, p.Addr().AsSlice()...)
}
