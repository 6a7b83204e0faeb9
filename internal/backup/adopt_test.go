package backup

import (
	"encoding/binary"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"
)

// frame wraps a message of one number, in the given field, as a record of etcd's log.
func frame(recordType uint64, field protowire.Number, value uint64) []byte {
	record := protowire.AppendVarint(protowire.AppendTag(nil, recordTypeField, protowire.VarintType), recordType)
	record = protowire.AppendTag(record, recordDataField, protowire.BytesType)
	record = protowire.AppendBytes(record, protowire.AppendVarint(protowire.AppendTag(nil, field, protowire.VarintType), value))
	return append(binary.LittleEndian.AppendUint64(nil, uint64(len(record))), record...)
}

// Whatever else a log holds, a second term in it means that etcd has run.
func FuzzFreshWAL(f *testing.F) {
	const hardStateTermField = 1
	metadata := frame(metadataRecord, memberIDField, 7)
	firstTerm := append(metadata, frame(stateRecord, hardStateTermField, 1)...)
	if member, fresh := decodeFreshWAL(firstTerm); member != 7 || !fresh {
		f.Fatalf("a fresh log gives %d, %v", member, fresh)
	}
	f.Add(firstTerm)
	f.Fuzz(func(t *testing.T, data []byte) {
		decodeFreshWAL(data)
		if _, fresh := decodeFreshWAL(append(frame(stateRecord, hardStateTermField, 2), data...)); fresh {
			t.Error("a log of term 2 passes for fresh")
		}
	})
}
