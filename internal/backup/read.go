package backup

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"runtime/debug"
	"time"

	"github.com/coreos/go-semver/semver"
	"go.etcd.io/bbolt"
	bolterrors "go.etcd.io/bbolt/errors"
	"go.etcd.io/etcd/api/v3/authpb"
	"go.etcd.io/etcd/api/v3/mvccpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/mvcc"
	"github.com/quoratedb/quorate/internal/replica"
	"github.com/quoratedb/quorate/internal/state"
)

// ErrNoChecksum is for a file that does not end in one.
var ErrNoChecksum = errors.New("it does not end in a checksum: it is cut short, was copied from a data directory, or is no snapshot")

// Verify checks a file against the checksum at its end.
func Verify(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	const sectorBytes = 512 // divides any size of page
	if info.Size()%sectorBytes != sha256.Size {
		return fmt.Errorf("%s: %w", path, ErrNoChecksum)
	}
	sum := sha256.New()
	if _, err := io.CopyN(sum, file, info.Size()-sha256.Size); err != nil {
		return err
	}
	stored, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(stored, sum.Sum(nil)) {
		err = fmt.Errorf("%s: its checksum is wrong: it has been altered or cut short", path)
	}
	return err
}

// A File is an open snapshot.
type File struct {
	state.Outline
	// Progress, if set, is told the share of the file that has been loaded.
	Progress func(done float64)

	path      string
	db        *bbolt.DB
	tx        *bbolt.Tx
	readBytes int64
}

// Open reads a file's outline. It does not verify the checksum.
func Open(path string) (*File, error) {
	f := &File{path: path}
	err := f.guard(func() (err error) {
		const lockTimeout = 100 * time.Millisecond
		if f.db, err = bbolt.Open(path, 0, &bbolt.Options{ReadOnly: true, Timeout: lockTimeout}); errors.Is(err, bolterrors.ErrTimeout) {
			return errors.New("etcd is using it")
		} else if err != nil {
			return err
		}
		if f.tx, err = f.db.Begin(false); err != nil {
			return err
		}
		if err := f.checkVersions(); err != nil {
			return err
		}
		return f.readOutline()
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

// guard names the file in errors. bbolt trusts its pages, and answers damage
// with a panic or a read outside its mapping.
func (f *File) guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("it is damaged: %v", cause)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", f.path, err)
		}
	}()
	return read()
}

// Close releases the file, which was only read.
func (f *File) Close() {
	if f.tx != nil {
		_ = f.tx.Rollback()
	}
	if f.db != nil {
		_ = f.db.Close()
	}
}

// HasTables reports whether the file holds any SQL data.
func (f *File) HasTables() bool { return f.get(rowsBucket, string(number(1))) != nil }

func (f *File) get(bucket, key string) []byte {
	if b := f.tx.Bucket([]byte(bucket)); b != nil {
		return b.Get([]byte(key))
	}
	return nil
}

// records walks a bucket, which need not exist.
func (f *File) records(bucket string) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		if b := f.tx.Bucket([]byte(bucket)); b != nil {
			c := b.Cursor()
			for key, value := c.First(); key != nil && yield(key, value); key, value = c.Next() {
				f.readBytes += int64(len(key) + len(value))
			}
		}
	}
}

func (f *File) checkVersions() error {
	if f.tx.Bucket([]byte(keyBucket)) == nil {
		return errors.New("it is a bbolt database, but no snapshot")
	}
	if found := leadingNumber(f.get(ownBucket, formatKey)); found > format {
		return fmt.Errorf("it has format %d, and this version of Quorate reads up to %d", found, format)
	}
	if text := f.get(metaBucket, storageVersionKey); text != nil { // etcd before 3.6 wrote none
		if found, err := semver.NewVersion(string(text)); err != nil || semver.New(storageVersion).LessThan(*found) {
			return fmt.Errorf("it has etcd's storage version %q, and this version of Quorate reads up to %s", text, storageVersion)
		}
	}
	return nil
}

func (f *File) readOutline() error {
	f.Horizon = mvcc.NeverCompacted
	for _, key := range []string{scheduledCompactionKey, finishedCompactionKey} {
		if stored := f.get(metaBucket, key); stored != nil {
			f.Horizon = max(f.Horizon, mvcc.Revision(leadingNumber(stored)))
		}
	}
	lastRow, _ := f.tx.Bucket([]byte(keyBucket)).Cursor().Last()
	f.Revision = max(mvcc.FirstRevision, f.Horizon, mvcc.Revision(leadingNumber(lastRow)))

	f.Leases = map[int64]state.Lease{}
	f.Counters = map[string][]byte{}
	for _, record := range f.records(leaseBucket) {
		fields, err := decodeFields(record)
		if err != nil {
			return err
		}
		f.Leases[int64(fields[leaseIDField].number)] = state.Lease{
			TTL: int64(fields[leaseTTLField].number), Remaining: int64(fields[leaseRemainingField].number),
		}
	}
	for name, value := range f.records(ownBucket) {
		if key, ok := bytes.CutPrefix(name, []byte(counterPrefix)); ok {
			f.Counters[string(key)] = bytes.Clone(value)
		}
	}
	return f.readAuth()
}

func (f *File) readAuth() (err error) {
	f.Auth.Enabled = bytes.Equal(f.get(authBucket, authEnabledKey), []byte{1})
	f.Auth.Revision = leadingNumber(f.get(authBucket, authRevisionKey))
	for _, record := range f.records(usersBucket) {
		user := &authpb.User{}
		f.Auth.Users = append(f.Auth.Users, user)
		err = cmp.Or(err, proto.Unmarshal(record, user))
	}
	for _, record := range f.records(rolesBucket) {
		role := &authpb.Role{}
		f.Auth.Roles = append(f.Auth.Roles, role)
		err = cmp.Or(err, proto.Unmarshal(record, role))
	}
	if users := f.get(ownBucket, usersKey); users != nil {
		err = cmp.Or(err, json.Unmarshal(users, &f.Auth.SQL))
	}
	return err
}

// Restore makes a member's data directory from the file.
func (f *File) Restore(ctx context.Context, member replica.Options) error {
	// report returns what must end the loading.
	report := func() error {
		if f.Progress != nil {
			f.Progress(float64(f.readBytes) / float64(f.tx.Size()))
		}
		return ctx.Err()
	}
	keys := func(yield func(mvcc.Event, error) bool) {
		for row, value := range f.records(keyBucket) {
			// An empty row only holds a revision's place.
			if e, err := decodeKey(row, value); len(value) > 0 && !yield(e, cmp.Or(err, report())) {
				return
			}
		}
	}
	rows := func(yield func(mvcc.Writes, error) bool) {
		for _, piece := range f.records(rowsBucket) {
			if !yield(piece, report()) {
				return
			}
		}
	}
	return replica.Restore(ctx, member, func(machine *state.Machine) error {
		return f.guard(func() error { return machine.Restore(f.Outline, keys, rows, time.Now().UnixMicro()) })
	})
}

func decodeKey(row, value []byte) (mvcc.Event, error) {
	var kv mvccpb.KeyValue
	revision := mvcc.Revision(leadingNumber(row))
	if proto.Unmarshal(value, &kv) != nil || len(row) < revisionKeyBytes || len(kv.Key) == 0 || revision <= mvcc.FirstRevision {
		return mvcc.Event{}, errMalformed
	}
	return mvcc.Event{
		Key: kv.Key, Deleted: len(row) > revisionKeyBytes,
		Record: mvcc.Record{Create: mvcc.Revision(kv.CreateRevision), Mod: revision, Version: kv.Version, Lease: kv.Lease, Value: kv.Value},
	}, nil
}
