package builtin

import (
	"math/big"
	"net/netip"

	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/types"
)

type network = netip.Prefix

func init() {
	defineCast("cidr", "inet", Implicit, nil)
	defineCast("inet", "cidr", Assignment, unary(network.Masked))
	defineCast("inet cidr", "text varchar", Assignment, unary(network.String))

	contains := binary(func(a, b network) bool { return a.Bits() < b.Bits() && a.Overlaps(b) })
	containsOrEquals := binary(func(a, b network) bool { return a.Bits() <= b.Bits() && a.Overlaps(b) })
	Define(">>(inet, inet) bool", contains)
	Define(">>=(inet, inet) bool", containsOrEquals)
	Define("<<(inet, inet) bool", swapped(contains), commutator(">>"))
	Define("<<=(inet, inet) bool", swapped(containsOrEquals), commutator(">>="))
	Define("&&(inet, inet) bool", binary(network.Overlaps), overlapping)
	Define("+(inet, int8) inet", binaryErr(moveAddress))
	Define("+(int8, inet) inet", swapped(binaryErr(moveAddress)))
	Define("-(inet, int8) inet", binaryErr(func(p network, n int64) (network, error) { return moveAddress(p, -n) }))
	Define("-(inet, inet) int8", binaryErr(func(a, b network) (Value, error) {
		if a.Addr().Is4() != b.Addr().Is4() {
			return types.Null, invalidParameter("cannot subtract inet values of different sizes")
		}
		difference := new(big.Int).Sub(addressNumber(a), addressNumber(b))
		return int8.result(difference.Int64(), difference.IsInt64())
	}))

	for operator, combine := range map[string]func(z, x, y *big.Int) *big.Int{"&": (*big.Int).And, "|": (*big.Int).Or} {
		Define(operator+"(inet, inet) inet", binaryErr(func(a, b network) (network, error) {
			if a.Addr().Is4() != b.Addr().Is4() {
				return a, invalidParameter("cannot combine inet values of different sizes")
			}
			addr, _ := netip.AddrFromSlice(combine(new(big.Int), addressNumber(a), addressNumber(b)).FillBytes(a.Addr().AsSlice()))
			return netip.PrefixFrom(addr, max(a.Bits(), b.Bits())), nil
		}))
	}
	Define("~(inet) inet", unary(func(p network) network {
		return netip.PrefixFrom(withMask(p, func(address, _ byte) byte { return ^address }), p.Bits())
	}))
	Define("inet_merge(inet, inet) cidr", binaryErr(func(a, b network) (network, error) {
		if a.Addr().Is4() != b.Addr().Is4() {
			return a, invalidParameter("cannot merge addresses from different families")
		}
		shared := a.Addr().BitLen() - new(big.Int).Xor(addressNumber(a), addressNumber(b)).BitLen()
		return a.Addr().Prefix(min(a.Bits(), b.Bits(), shared))
	}))
	Define("host(inet) text", unary(func(p network) string { return p.Addr().String() }))
	Define("abbrev(inet) text", unary(func(v Value) string { return types.Inet.Text(types.DefaultEnv, v) }))
	Define("masklen(inet) int4", unary(network.Bits))
	Define("network(inet) cidr", unary(network.Masked))
	Define("family(inet) int4", unary(func(p network) int {
		if p.Addr().Is4() {
			return 4
		}
		return 6
	}))
	Define("inet_same_family(inet, inet) bool", binary(func(a, b network) bool { return a.Addr().Is4() == b.Addr().Is4() }))
	Define("broadcast(inet) inet", unary(func(p network) network {
		return netip.PrefixFrom(withMask(p, func(address, mask byte) byte { return address | ^mask }), p.Bits())
	}))
	Define("netmask(inet) inet", unary(func(p network) network {
		return netip.PrefixFrom(withMask(p, func(_, mask byte) byte { return mask }), p.Addr().BitLen())
	}))
	Define("hostmask(inet) inet", unary(func(p network) network {
		return netip.PrefixFrom(withMask(p, func(_, mask byte) byte { return ^mask }), p.Addr().BitLen())
	}))
	Define("set_masklen(inet, int4) inet", binaryErr(setMaskLength))
	Define("set_masklen(cidr, int4) cidr", binaryErr(func(p network, length int) (network, error) {
		p, err := setMaskLength(p, length)
		return p.Masked(), err
	}))
}

func addressNumber(p network) *big.Int { return new(big.Int).SetBytes(p.Addr().AsSlice()) }

func moveAddress(p network, by int64) (network, error) {
	n := new(big.Int).Add(addressNumber(p), big.NewInt(by))
	if n.Sign() < 0 || n.BitLen() > p.Addr().BitLen() {
		return p, sqlerr.New(sqlerr.NumericValueOutOfRange, "result is out of range")
	}
	addr, _ := netip.AddrFromSlice(n.FillBytes(p.Addr().AsSlice()))
	return netip.PrefixFrom(addr, p.Bits()), nil
}

// withMask combines each byte of an address with the same byte of its netmask.
func withMask(p network, combine func(address, mask byte) byte) netip.Addr {
	out := p.Addr().AsSlice()
	for i := range out {
		out[i] = combine(out[i], ^byte(0xFF>>max(p.Bits()-8*i, 0)))
	}
	addr, _ := netip.AddrFromSlice(out)
	return addr
}

func setMaskLength(p network, length int) (network, error) {
	if length == -1 {
		length = p.Addr().BitLen()
	}
	if length < 0 || length > p.Addr().BitLen() {
		return p, invalidParameter("invalid mask length: %d", length)
	}
	return netip.PrefixFrom(p.Addr(), length), nil
}
