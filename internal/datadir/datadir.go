// Package datadir owns a member's data directory:
//
//	member   who the directory belongs to, and its format, as JSON
//	lock     held while a process uses it
//	ages     how old recent revisions are, as JSON. Without it, history is only kept longer.
//	log/     the Raft log, unless it was placed elsewhere
//	store/   the state
//	scratch/ temporary files, which the next start removes
//
// etcd keeps a directory called "member". Ours is a file, so that etcd, started here by mistake,
// fails instead of coming up empty.
//
// Invariant: a directory that is refused is left exactly as it was.
package datadir

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/quoratedb/quorate/internal/disk"
	"github.com/quoratedb/quorate/internal/setting"
)

// Format is the version of everything in the directory.
const Format = 1

const (
	identityFile = "member"
	lockFile     = "lock"
	agesFile     = "ages"
	logDir       = "log"
	storeDir     = "store"
	scratchDir   = "scratch"
)

// companions are what file systems, generated certificates and the usual launchers of etcd put in
// a data directory before its first start.
var companions = []string{"lost+found", "fixtures", "member_id", "config", "name", lockFile, identityFile + ".tmp"}

// Identity says whose data a directory holds.
type Identity struct {
	Format  int    `json:"format"`
	Cluster uint64 `json:"cluster,string"`
	Member  uint64 `json:"member,string"`
	// Peers are where a member that joined can reach the others, until it has their state.
	Peers map[uint64][]string `json:"peers,omitempty"`
	// Unfinished is set while the directory is being made. Nothing in it has been relied on yet.
	Unfinished bool `json:"unfinished,omitempty"`
	// Restoring is set as well if it is being made from a backup, and so must not count as new.
	Restoring bool `json:"restoring,omitempty"`
}

// Dir is a locked data directory.
type Dir struct {
	// Identity is nil until the directory has been made.
	Identity                     *Identity
	LogDir, StoreDir, ScratchDir string
	// HalfRestored is set if a restore was cut short.
	HalfRestored bool

	fs   vfs.FS
	path string
	lock io.Closer
}

// Open creates or checks a directory, and locks it. The log goes in walDir if that is given.
func Open(files vfs.FS, path, walDir string) (*Dir, error) {
	d := &Dir{fs: files, path: path, LogDir: walDir, StoreDir: files.PathJoin(path, storeDir), ScratchDir: files.PathJoin(path, scratchDir)}
	if walDir == "" {
		d.LogDir = files.PathJoin(path, logDir)
	}
	if err := d.open(); err != nil {
		return nil, fmt.Errorf("data directory %s: %w", path, err)
	}
	return d, nil
}

func (d *Dir) open() (err error) {
	if err := disk.MakeDir(d.fs, d.path); err != nil {
		return err
	}
	// Look before locking, which leaves a file, and again after, when nobody can change it.
	if err := d.inspect(); err != nil {
		return err
	}
	if d.lock, err = d.fs.Lock(d.fs.PathJoin(d.path, lockFile)); errors.Is(err, fs.ErrPermission) {
		return err
	} else if err != nil {
		return fmt.Errorf("it is locked: another member is using it (%w)", err)
	}
	if err = d.inspect(); err == nil && d.fs == vfs.Default {
		// A volume may belong to another user and be shared by group. What is in it is private anyway.
		if err = os.Chmod(d.path, 0o700); errors.Is(err, fs.ErrPermission) {
			err = nil
		}
	}
	if err != nil {
		return errors.Join(err, d.Close())
	}
	return nil
}

func (d *Dir) inspect() error {
	path := d.fs.PathJoin(d.path, identityFile)
	info, err := d.fs.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return d.checkEmpty()
	case err != nil:
		return err
	case info.IsDir():
		return setting.Wrong(errors.New("it belongs to etcd, and Quorate cannot open etcd's files; nothing was changed"))
	}
	content, err := disk.ReadFile(d.fs, path)
	if err != nil {
		return err
	}
	var identity Identity
	if err := json.Unmarshal(content, &identity); err != nil || identity.Format == 0 {
		return setting.Wrong(fmt.Errorf("its file %q is not Quorate's, or is damaged", identityFile))
	}
	if identity.Format > Format {
		return setting.Wrong(fmt.Errorf("it has format %d, and this version of Quorate reads up to %d", identity.Format, Format))
	}
	d.HalfRestored = identity.Restoring
	if !identity.Unfinished {
		d.Identity = &identity
	}
	return nil
}

func (d *Dir) checkEmpty() error {
	names, err := d.fs.List(d.path)
	if err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		path := d.fs.PathJoin(d.path, name)
		if !strings.HasPrefix(name, ".") && !slices.Contains(companions, name) && path != d.fs.PathJoin(d.LogDir) {
			return setting.Wrong(fmt.Errorf("it is not Quorate's and is not empty: it holds %q", name))
		}
	}
	names, _ = d.fs.List(d.LogDir) // It need not exist.
	if slices.ContainsFunc(names, func(name string) bool { return name != "lost+found" }) {
		return setting.Wrong(fmt.Errorf("it has no data, but the log directory %s is not empty", d.LogDir))
	}
	return nil
}

// Make gives a new directory its identity, and has fill write its first log and store. If that is
// cut short, the directory counts as new the next time.
func (d *Dir) Make(identity Identity, fill func() error) error {
	return d.make(identity, func() (Identity, error) { return identity, fill() })
}

// Restore is Make for a directory whose identity depends on what is put in it.
func (d *Dir) Restore(fill func() (Identity, error)) error {
	return d.make(Identity{Restoring: true}, fill)
}

func (d *Dir) make(meanwhile Identity, fill func() (Identity, error)) error {
	meanwhile.Format = Format
	meanwhile.Unfinished = true
	if err := d.write(meanwhile); err != nil {
		return err
	}
	if err := d.fs.RemoveAll(d.StoreDir); err != nil {
		return err
	}
	if err := disk.MakeDir(d.fs, d.StoreDir); err != nil {
		return err
	}
	identity, err := fill()
	if err != nil {
		return err
	}
	identity.Format = Format
	d.Identity = &identity
	return d.write(identity)
}

func (d *Dir) write(identity Identity) error { return d.writeJSON(identityFile, identity) }

// WriteHistoryAges replaces the file of ages.
func (d *Dir) WriteHistoryAges(ages json.Marshaler) error { return d.writeJSON(agesFile, ages) }

// ReadHistoryAges reads the file of ages.
func (d *Dir) ReadHistoryAges(ages json.Unmarshaler) error {
	content, err := disk.ReadFile(d.fs, d.fs.PathJoin(d.path, agesFile))
	if err != nil {
		return err
	}
	return json.Unmarshal(content, ages)
}

func (d *Dir) writeJSON(name string, value any) error {
	content, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	return disk.ReplaceFile(d.fs, d.fs.PathJoin(d.path, name), bytes.NewReader(append(content, '\n')))
}

// Close unlocks the directory.
func (d *Dir) Close() error { return d.lock.Close() }
