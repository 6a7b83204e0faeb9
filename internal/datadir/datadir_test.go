package datadir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

func TestRefusedDirectoriesAreLeftAlone(t *testing.T) {
	for _, test := range []struct{ file, content, want string }{
		{"member/snap/db", "", "belongs to etcd"},
		{"PG_VERSION", "18", `holds "PG_VERSION"`},
		{"store/data", "", `holds "store"`},
		{"log/0000000000000001.log", "", "is not empty"},
		{"member", "hello", "is not Quorate's, or is damaged"},
		{"member", `{"format": 2}`, "has format 2"},
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, test.file)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(test.content), 0o600)); err != nil {
			t.Fatal(err)
		}
		if _, err := Open(vfs.Default, dir, ""); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("with %s: got %v, want %q", test.file, err, test.want)
		}
		if entries, _ := os.ReadDir(dir); len(entries) != 1 {
			t.Errorf("with %s: the directory now holds %v", test.file, entries)
		}
	}
}

func TestDirectoryIsPrivateLockedAndMadeOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new", "data")
	open := func() *Dir {
		d, err := Open(vfs.Default, path, "")
		if err != nil {
			t.Fatal(err)
		}
		return d
	}
	d := open()
	if info, _ := os.Stat(path); info.Mode().Perm() != 0o700 {
		t.Errorf("its mode is %v", info.Mode())
	}
	if _, err := Open(vfs.Default, path, ""); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Errorf("a second open gave %v", err)
	}
	cutShort := errors.New("cut short")
	if err := errors.Join(d.Make(Identity{Member: 1}, func() error { return cutShort }), d.Close()); !errors.Is(err, cutShort) {
		t.Fatal(err)
	}
	if d = open(); d.Identity != nil {
		t.Fatal("an unfinished directory passed for whole")
	}
	if err := errors.Join(d.Make(Identity{Member: 2}, func() error { return nil }), d.Close()); err != nil {
		t.Fatal(err)
	}
	d = open()
	defer d.Close()
	if d.Identity.Member != 2 {
		t.Errorf("got %+v", d.Identity)
	}
}
