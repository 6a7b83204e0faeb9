package quorate_test

import (
	"go/build"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// layers lists the packages from top to bottom. A package may import only from the layers below
// its own, so those that share a layer do not know each other.
var layers = []string{
	"cmd/quorate featuretest",
	".",
	"consistency shell sql/dbcheck simulation sql/sqltest workload",
	"testcluster",
	"etcdapi pgwire",
	"admin",
	"config grpcerr",
	"sql",
	"sql/routine sql/native sql/pgcatalog sql/copyformat",
	"sql/ddl",
	"sql/exec",
	"sql/plan",
	"sql/bind",
	"sql/table",
	"sql/indexam",
	"sql/catalog",
	"sql/definition",
	"sql/builtin",
	"sql/types sql/syntax",
	"sql/types/jsonpath",
	"sql/types/jsonb sql/types/datetime sql/types/fulltext sql/types/regex",
	"sql/types/numeric",
	"sql/cpu",
	"sql/sqlerr sql/memo",
	"backup",
	"replica",
	"txn bootstrap",
	"lockmgr sequence lessor membership maintenance clusterclock",
	"group",
	"node",
	"watch state consensus peer datadir",
	"consensus/raftlog command",
	"mvcc auth spill",
	"wire disk disk/disktest setting socket audit",
	"memory",
	"assert coreerr wakeup",
}

const module = "github.com/quoratedb/quorate"

func layerOf(path string) int {
	name := strings.TrimPrefix(strings.TrimPrefix(path, module+"/"), "internal/")
	if path == module {
		name = "."
	}
	return slices.IndexFunc(layers, func(layer string) bool { return slices.Contains(strings.Fields(layer), name) })
}

func TestImportsPointDown(t *testing.T) {
	err := filepath.WalkDir(".", func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir == "e2e" || dir == ".git" || entry.Name() == "testdata" {
			return fs.SkipDir
		}
		pkg, _ := build.ImportDir(dir, 0) // A directory without Go files has no imports.
		if len(pkg.GoFiles) > 0 && layerOf(dir) < 0 {
			t.Errorf("%s is in no layer", dir)
		}
		for _, path := range pkg.Imports {
			if strings.HasPrefix(path, module) && layerOf(path) <= layerOf(dir) {
				t.Errorf("%s imports %s, which is not below it", dir, path)
			}
			// The core has errors of its own, which each API maps.
			speaksGRPC := strings.HasPrefix(path, "google.golang.org/grpc") || strings.HasSuffix(path, "/rpctypes")
			if speaksGRPC && layerOf(dir) > layerOf("grpcerr") {
				t.Errorf("%s imports %s, and is below the APIs", dir, path)
			}
			// We implement etcd, we do not wrap it. Two protocols exist only in its server module.
			if strings.HasPrefix(path, "go.etcd.io/etcd/server/") && !strings.Contains(path, "/v3lockpb") && !strings.Contains(path, "/v3electionpb") {
				t.Errorf("%s imports %s", dir, path)
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}

// walkers have a method for each rule of a grammar or each node of a tree.
var walkers = []string{"syntax.parser", "syntax.formatter", "routine.parser", "bind.binder", "plan.planner", "exec.compiler"}

func TestNoTypeCollectsDuties(t *testing.T) {
	const maxMethods = 60
	receiver := regexp.MustCompile(`(?m)^func \((?:\w+ )?\*?(\w+)`)
	methods := map[string]int{}
	err := filepath.WalkDir("internal", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return err
		}
		source, err := os.ReadFile(path)
		for _, match := range receiver.FindAllSubmatch(source, -1) {
			methods[filepath.Base(filepath.Dir(path))+"."+string(match[1])]++
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	for name, count := range methods {
		if count > maxMethods && !slices.Contains(walkers, name) {
			t.Errorf("%s has %d methods", name, count)
		}
	}
}
