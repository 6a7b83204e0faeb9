// Package harness runs Quorate and real etcd as processes on loopback, for
// tests and benchmarks. It needs Linux.
//
// Both are built from source on first use: Quorate from the enclosing module,
// and etcd from the version that this module's go.mod names. Every process
// dies with the program that started it.
package harness

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"

	"golang.org/x/sys/unix"
)

// Kind is a server that the harness can run.
type Kind string

// The two servers.
const (
	Quorate Kind = "quorate"
	Etcd    Kind = "etcd"
)

// Root returns the directory of the e2e module. Tests and benchmarks run in it or below it.
func Root() string { return root() }

// root is found once, since a test may change its directory later.
var root = sync.OnceValue(findRoot)

func findRoot() string {
	dir, err := os.Getwd()
	for err == nil && dir != filepath.Dir(dir) {
		if filepath.Base(dir) == "e2e" {
			return dir
		}
		dir = filepath.Dir(dir)
	}
	panic("run this inside the directory e2e")
}

var binaries = map[Kind]func() (string, error){
	Quorate: sync.OnceValues(buildQuorate),
	Etcd:    sync.OnceValues(func() (string, error) { return build("etcd", Root(), "go.etcd.io/etcd/server/v3") }),
}

// AsReleased has Quorate built with the compiler's profile, as a release is. That takes a minute or
// two longer, so only benchmarks set it, before they first need the program.
var AsReleased bool

func buildQuorate() (string, error) {
	if AsReleased {
		return build("quorate-release", filepath.Dir(Root()), "-pgo=deploy/release.pgo", "./cmd/quorate")
	}
	return build("quorate", filepath.Dir(Root()), "./cmd/quorate")
}

// ReleasedQuorate builds an earlier release from its commit in the repository's history.
func ReleasedQuorate(commit string) (string, error) {
	return install("quorate-"+commit, func(path string) *exec.Cmd {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		const script = `source=$(mktemp -d) && trap 'rm -r "$source"' EXIT && git -C "$1" archive "$2" | tar -x -C "$source" &&
			CGO_ENABLED=0 go -C "$source" build -buildvcs=false -pgo=off -o "$0" ./cmd/quorate`
		return exec.Command("sh", "-c", script, path, filepath.Dir(Root()), commit)
	})
}

// Etcdutl returns the path of etcd's tool for files.
var Etcdutl = sync.OnceValues(func() (string, error) { return build("etcdutl", Root(), "go.etcd.io/etcd/etcdutl/v3") })

// Binary returns the path of the server's program, which is up to date.
func (k Kind) Binary() (string, error) { return binaries[k]() }

func build(name, dir string, args ...string) (string, error) {
	return install(name, func(path string) *exec.Cmd {
		cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-o", path}, args...)...)
		cmd.Dir = dir
		cmd.Env = append(os.Environ(), "CGO_ENABLED=0")
		return cmd
	})
}

// Conda returns the bin directory of some conda-forge packages, and installs
// them under name with micromamba if they are not there yet.
func Conda(name string, packages ...string) (string, error) {
	prefix, err := install(name, func(path string) *exec.Cmd {
		if _, err := os.Stat(filepath.Join(path, "bin")); err == nil {
			return nil
		}
		return exec.Command("micromamba", append([]string{"create", "-q", "-y", "-p", path, "-c", "conda-forge"}, packages...)...)
	})
	return filepath.Join(prefix, "bin"), err
}

// install runs the command, if any, that makes .bin/name. Test packages run
// side by side, so it holds a lock meanwhile.
func install(name string, command func(path string) *exec.Cmd) (string, error) {
	path := filepath.Join(Root(), ".bin", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock, err := os.Create(path + ".lock")
	if err != nil {
		return "", err
	}
	defer lock.Close()
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX); err != nil {
		return "", err
	}
	if cmd := command(path); cmd != nil {
		if output, err := cmd.CombinedOutput(); err != nil {
			return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
		}
	}
	return path, nil
}

// OldEtcd builds an earlier release of etcd, such as "v3.5.37", from its Go module.
func OldEtcd(version string) (string, error) {
	const server = "go.etcd.io/etcd/server/v3"
	return OutsideProgram("etcd", server, version, server)
}

// OutsideProgram builds a package of a Go module that this one does not require, unless it has
// done so before. It returns the program's path.
func OutsideProgram(name, module, version, pkg string) (string, error) {
	return install(name+"-"+version, func(path string) *exec.Cmd {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		const script = `source=$(mktemp -d) && trap 'rm -r "$source"' EXIT && cd "$source" && go mod init outside &&
			go mod edit -require "$1" && CGO_ENABLED=0 go build -mod=mod -buildvcs=false -o "$0" "$2"`
		return exec.Command("sh", "-c", script, path, module+"@"+version, pkg)
	})
}

// Debian returns a directory with the files of some Debian packages, and unpacks
// them under name if they are not there yet. It installs nothing on the system.
func Debian(name string, packages ...string) (string, error) {
	return install(name, func(path string) *exec.Cmd {
		if _, err := os.Stat(path); err == nil {
			return nil
		}
		const script = `mkdir -p "$0.part" && cd "$0.part" && apt-get -q download "$@" &&
			for deb in *.deb; do dpkg-deb -x "$deb" . && rm "$deb" || exit; done && mv "$0.part" "$0"`
		return exec.Command("sh", append([]string{"-c", script, path}, packages...)...)
	})
}

// GoProgram builds a package of the module in dir, and returns the program's path.
func GoProgram(name, dir, pkg string) (string, error) { return build(name, dir, pkg) }
