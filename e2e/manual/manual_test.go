package manual

import (
	"flag"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

var release = flag.Bool("release", false, "also build an archive, install from a clone and embed, which takes minutes")

var checkout = filepath.Dir(harness.Root())

func run(t *testing.T, dir, script string, env ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "bash", "-ec", script)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

// devPorts returns a port from which the next thirty are free.
func devPorts() int {
search:
	for first := 21000 + os.Getpid()%100*30; ; first += 30 {
		for port := first; port < first+30; port++ {
			l, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
			if err != nil {
				continue search
			}
			l.Close()
		}
		return first
	}
}

var (
	consoleBlock     = regexp.MustCompile("(?s)```console\n(.*?)```")
	commandAndOutput = regexp.MustCompile(`(?m)^\$ (.*)\n((?:[^$].*\n)*)`)
)

// follow runs a page's commands against three members of a program, outside the checkout.
func follow(t *testing.T, program, page string) {
	dir, port := t.TempDir(), devPorts()
	dev := exec.Command(program, "dev", fmt.Sprint("--client-port=", port), fmt.Sprint("--peer-port=", port+1), fmt.Sprint("--sql-port=", port+2))
	dev.Dir = dir
	cluster := harness.Must(harness.Spawn(dev))(t)
	defer cluster.Kill()
	env := []string{
		"PATH=" + filepath.Dir(program) + ":" + os.Getenv("PATH"),
		fmt.Sprint("ETCDCTL_ENDPOINTS=localhost:", port), fmt.Sprint("PGPORT=", port+2),
	}
	run(t, dir, "timeout 30 bash -c 'until quorate sql -c SELECT; do sleep 0.1; done'", env...)

	commands := 0
	for _, block := range consoleBlock.FindAllStringSubmatch(string(harness.Must(os.ReadFile(filepath.Join(checkout, page)))(t)), -1) {
		for _, example := range commandAndOutput.FindAllStringSubmatch(block[1], -1) {
			if got := run(t, dir, example[1], env...); got != example[2] {
				t.Errorf("%s: %s\nprints:\n%sand the page has:\n%s", page, example[1], got, example[2])
			}
			commands++
		}
	}
	if commands == 0 {
		t.Errorf("%s has no examples", page)
	}
}

const gettingStarted = "docs/getting-started.md"

func TestExamplesPrintWhatThePagesSay(t *testing.T) {
	for _, page := range []string{"README.md", gettingStarted} {
		follow(t, harness.Must(harness.Quorate.Binary())(t), page)
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	pages := append(harness.Must(filepath.Glob(checkout+"/docs/*.md"))(t), checkout+"/README.md", checkout+"/CONTRIBUTING.md")
	for _, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]+)[)#]`).FindAllSubmatch(harness.Must(os.ReadFile(page))(t), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), string(link[1]))); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestEachWayToGetIt(t *testing.T) {
	if !*release {
		t.Skip("it runs with -release")
	}
	dir := t.TempDir()
	run(t, dir, `git clone -q "file://$FROM" clone`, "FROM="+checkout)
	t.Run("archive", func(t *testing.T) {
		name := "quorate-1.2.3-linux-" + runtime.GOARCH
		run(t, dir, "VERSION=1.2.3 clone/deploy/release linux/"+runtime.GOARCH+"; tar -xf clone/dist/"+name+".tar.gz")
		if version := run(t, dir, name+"/quorate --version"); !strings.Contains(version, "1.2.3") {
			t.Errorf("the version is %s", version)
		}
		follow(t, filepath.Join(dir, name, "quorate"), gettingStarted)
	})
	t.Run("install", func(t *testing.T) {
		run(t, dir, "go -C clone install ./cmd/quorate", "GOBIN="+filepath.Join(dir, "bin"))
		follow(t, filepath.Join(dir, "bin", "quorate"), gettingStarted)
	})
	t.Run("embed", func(t *testing.T) {
		output := run(t, dir, `mkdir app; cd app; cp ../clone/example_test.go ../clone/go.sum .
			go mod init app; go mod edit -replace github.com/quoratedb/quorate=../clone
			go mod tidy; go test -v .`)
		if strings.Count(output, "--- PASS: Example") < 3 {
			t.Error(output)
		}
	})
}
