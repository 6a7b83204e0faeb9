package wire

import "strconv"

// HexID writes the id of a member or a cluster as etcd does.
func HexID(id uint64) string { return strconv.FormatUint(id, 16) }
