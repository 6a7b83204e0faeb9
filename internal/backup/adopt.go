package backup

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/bootstrap"
	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

const (
	etcdDir = "member"
	// adoptingDir is etcdDir while it is being converted, out of the way of our own "member".
	adoptingDir = ".adopting"
	selfFile    = "self"
	firstWAL    = "0000000000000000-0000000000000000.wal"
	// maxFreshWALBytes is far more than the list of members that a fresh log holds.
	maxFreshWALBytes = 1 << 20
)

var errEtcdData = setting.Wrong(errors.New(`it belongs to etcd, whose files Quorate cannot open; nothing was changed. To migrate, ` +
	`run "etcdctl snapshot save FILE" while etcd is up, stop all of its members, and on each run ` +
	`"quorate restore FILE --data-dir NEW_DIR" with its --name, --initial-cluster and --initial-advertise-peer-urls`))

// Adopt converts a data directory that "etcdutl snapshot restore" has just
// made, so that existing restore procedures keep working. It refuses any other
// of etcd's, whose database may lag its log, and leaves ours alone.
func Adopt(ctx context.Context, member replica.Options) error {
	if member.FS != vfs.Default {
		return nil
	}
	original := filepath.Join(member.DataDir, etcdDir)
	adopting := filepath.Join(member.DataDir, adoptingDir)
	if info, err := os.Stat(original); err == nil && info.IsDir() {
		if err := setAside(original, adopting, member.WALDir); err != nil {
			return fmt.Errorf("data directory %s: %w", member.DataDir, err)
		}
	}
	// From here on, the next start finishes what a crash leaves undone.
	if _, err := os.Stat(databaseIn(adopting)); err == nil {
		if err := convert(ctx, adopting, member); err != nil && !errors.Is(err, bootstrap.ErrHasData) {
			return err
		}
		return cmp.Or(os.Remove(databaseIn(adopting)), os.RemoveAll(adopting))
	}
	return nil
}

func databaseIn(dir string) string { return filepath.Join(dir, "snap", "db") }

// setAside takes the directory from etcd, if it is fresh. The id of its
// member is noted beside the database, since the log is not kept.
func setAside(original, adopting, walDir string) error {
	log := filepath.Join(cmp.Or(walDir, filepath.Join(original, "wal")), firstWAL)
	self, fresh := readFreshWAL(log)
	if !fresh {
		return errEtcdData
	}
	file, err := Open(databaseIn(original))
	if err != nil {
		return errors.Join(errEtcdData, err)
	}
	defer file.Close()
	if _, _, err := file.members(self); err != nil {
		return errors.Join(errEtcdData, err)
	}
	if err := disk.ReplaceFile(vfs.Default, filepath.Join(original, selfFile), bytes.NewReader(number(self))); err != nil {
		return err
	}
	return os.Rename(original, adopting)
}

func convert(ctx context.Context, adopting string, member replica.Options) error {
	self, err := os.ReadFile(filepath.Join(adopting, selfFile))
	if err != nil {
		return err
	}
	if member.WALDir != "" {
		if err := os.RemoveAll(filepath.Join(member.WALDir, firstWAL)); err != nil {
			return err
		}
	}
	file, err := Open(databaseIn(adopting))
	if err != nil {
		return err
	}
	defer file.Close()
	var founders []state.Member
	if founders, member.Name, err = file.members(leadingNumber(self)); err != nil {
		return err
	}
	member.Founding.Members = func(context.Context) ([]state.Member, error) { return founders, nil }
	member.Logger.Info("converting a data directory that etcdutl restored", "revision", file.Revision)
	return file.Restore(ctx, member)
}

// members lists the file's members, and finds the name of one.
func (f *File) members(self uint64) (members []state.Member, name string, err error) {
	err = f.guard(func() error {
		for _, record := range f.records(membersBucket) {
			var m state.Member
			if err := json.Unmarshal(record, &m); err != nil {
				return err
			}
			members = append(members, state.Member{ID: m.ID, Name: m.Name, PeerURLs: m.PeerURLs})
		}
		i := slices.IndexFunc(members, func(m state.Member) bool { return m.ID == self })
		if i < 0 {
			return fmt.Errorf("it does not list member %x", self)
		}
		name = members[i].Name
		return nil
	})
	return members, name, err
}

// The parts of etcd's log that we read. Each frame is its length, in eight
// little-endian bytes whose top one counts the padding, and then a record.
const (
	recordTypeField = 1
	recordDataField = 3
	memberIDField   = 1

	metadataRecord = 1
	entryRecord    = 2
	stateRecord    = 3
)

// readFreshWAL returns whose log this is, and whether it has seen no election.
// Then etcd has acknowledged nothing that the database lacks.
func readFreshWAL(path string) (member uint64, fresh bool) {
	file, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer file.Close()
	// A later term would show within the first few records, so a log with none
	// there has none at all.
	data, err := io.ReadAll(io.LimitReader(file, maxFreshWALBytes))
	member, fresh = decodeFreshWAL(data)
	return member, fresh && err == nil
}

func decodeFreshWAL(data []byte) (member uint64, fresh bool) {
	for len(data) >= 8 && binary.LittleEndian.Uint64(data) != 0 { // zeros are space not yet used
		frame := binary.LittleEndian.Uint64(data)
		size, padding := frame&(1<<56-1), frame>>56&7
		if 8+size+padding > uint64(len(data)) {
			return 0, false
		}
		record, err := decodeFields(data[8 : 8+size])
		data = data[8+size+padding:]
		var entry raftpb.Entry
		var hard raftpb.HardState
		switch payload := record[recordDataField].bytes; record[recordTypeField].number {
		case metadataRecord:
			metadata, _ := decodeFields(payload) // without it the member stays 0
			member = metadata[memberIDField].number
		case entryRecord:
			err = proto.Unmarshal(payload, &entry)
		case stateRecord:
			err = proto.Unmarshal(payload, &hard)
		}
		if err != nil || max(entry.GetTerm(), hard.GetTerm()) > 1 {
			return 0, false
		}
	}
	return member, member != 0
}
