// Package backup writes and reads snapshot files, which are etcd's: its tools
// take ours, and we take those of etcd 3.4 to 3.7.
//
// A file is a bbolt database followed by its SHA-256. Integers are big-endian.
//
//	key           revision "_" position ["t"]  a KeyValue; "t" marks a deletion
//	meta          the compacted revision, and the storage version
//	lease         id                           its TTL and what is left of it
//	auth          whether it is on, and its revision
//	authUsers     name                         a User
//	authRoles     name                         a Role
//	members       id in hex                    JSON
//	quorate       format, sequences and what SQL knows of users
//	quorate_rows  a serial number              a run of rows of the tables
//
// etcd carries the last two buckets along without reading them.
//
// Invariant: a file holds the state at one revision, with the history of the
// keys back to their horizon, and no history of the tables.
package backup

import (
	"encoding/binary"
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	keyBucket     = "key"
	metaBucket    = "meta"
	leaseBucket   = "lease"
	authBucket    = "auth"
	usersBucket   = "authUsers"
	rolesBucket   = "authRoles"
	membersBucket = "members"
	clusterBucket = "cluster"
	ownBucket     = "quorate"
	rowsBucket    = "quorate_rows"

	scheduledCompactionKey = "scheduledCompactRev"
	finishedCompactionKey  = "finishedCompactRev"
	storageVersionKey      = "storageVersion"
	authEnabledKey         = "authEnabled"
	authRevisionKey        = "authRevision"
	formatKey              = "format"
	usersKey               = "users"
	counterPrefix          = "counter/"

	// format is the version of our own two buckets, rows and sequences included.
	format = 2
	// storageVersion is the newest of etcd's that we read, and the one we write.
	storageVersion = "3.7.0"
)

var allBuckets = []string{
	keyBucket, metaBucket, leaseBucket, authBucket, usersBucket, rolesBucket, membersBucket, "members_removed",
	clusterBucket, "alarm", ownBucket, rowsBucket,
}

var errMalformed = errors.New("a record is malformed")

const (
	revisionKeyBytes = 8 + 1 + 8
	deletionMark     = 't'
)

func number(n uint64) []byte { return binary.BigEndian.AppendUint64(nil, n) }

func revisionKey(revision mvcc.Revision, position uint64) []byte {
	key := binary.BigEndian.AppendUint64(make([]byte, 0, revisionKeyBytes+1), uint64(revision))
	return binary.BigEndian.AppendUint64(append(key, '_'), position)
}

// leadingNumber reads the start of a revision key, or a plain number. What is
// too short, as an absent record is, reads as 0.
func leadingNumber(data []byte) uint64 {
	if len(data) < 8 {
		return 0
	}
	return binary.BigEndian.Uint64(data)
}

// The fields of etcd's lease record.
const (
	leaseIDField = iota + 1
	leaseTTLField
	leaseRemainingField
)

func encodeLease(id int64, lease state.Lease) (record []byte) {
	for i, value := range []int64{id, lease.TTL, lease.Remaining} {
		record = protowire.AppendTag(record, protowire.Number(leaseIDField+i), protowire.VarintType)
		record = protowire.AppendVarint(record, uint64(value))
	}
	return record
}

// A field of a protobuf message whose definition lives in etcd's server.
type field struct {
	number uint64
	bytes  []byte
}

func decodeFields(record []byte) (map[protowire.Number]field, error) {
	fields := map[protowire.Number]field{}
	for len(record) > 0 {
		tag, kind, size := protowire.ConsumeField(record)
		if size < 0 {
			return nil, errMalformed
		}
		var f field
		value := record[protowire.SizeTag(tag):]
		if kind == protowire.BytesType {
			f.bytes, _ = protowire.ConsumeBytes(value)
		} else {
			f.number, _ = protowire.ConsumeVarint(value)
		}
		fields[tag] = f
		record = record[size:]
	}
	return fields, nil
}
