package kubernetes

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

// A controlPlane is what kubeadm would set up, on loopback.
type controlPlane struct {
	*testing.T
	*harness.Cluster
	bin, pki, apiAddress string
}

// nodeAddress is one that kubeadm accepts, which loopback is not. It is
// reserved for documentation, and replaced before anything starts.
const nodeAddress = "192.0.2.1"

const widgetDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func TestAPIServerThroughALeaderKill(t *testing.T) {
	p := newControlPlane(t)
	for range 3 {
		p.addMember()
	}
	p.startAPIServer()
	p.kubectl(widgetDefinition, "apply", "-f", "-")
	p.kubectl("", "wait", "--for=condition=Established", "crd/widgets.example.com")
	watcher := p.spawn(p.kubectlCommand("get", "widgets", "--watch", "--output-watch-events"))
	create := func(name string) {
		p.kubectl("{apiVersion: example.com/v1, kind: Widget, metadata: {name: "+name+"}}", "apply", "-f", "-")
		p.kubectl("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}", "apply", "-f", "-")
		harness.Check(t, watcher.WaitFor(name))
	}

	create("before")
	leader := harness.Must(p.Leader())(t)
	leader.Kill()
	create("during")
	harness.Check(t, leader.Start())
	create("after")
	p.kubectl("", "delete", "widget/before", "configmap/before", "--ignore-not-found")
	harness.Check(t, watcher.WaitFor("DELETED"))

	want := []string{"widget.example.com/after", "widget.example.com/during", "configmap/after", "configmap/during"}
	if got := strings.Fields(p.kubectl("", "get", "widgets,configmaps", "-o", "name", "--chunk-size=1")); !slices.Equal(got, want) {
		t.Errorf("listed %q, want %q", got, want)
	}
	if p.Kind == harness.Quorate {
		p.expectRecipe("What takes the space", `(?m)^widgets\|default\|2\|\d+$`, `(?m)^clusterroles\|\|\d\d\|\d+$`)
		p.expectRecipe("Which keys change", `(?m)^/registry/example.com/widgets/default/before\|2$`)
	}
	p.kubectl("", "apply", "--validate=strict", "--warnings-as-errors", "-f", filepath.Join(harness.Root(), "../deploy/kubernetes.yaml"))
	p.kubectl("", "delete", "crd/widgets.example.com")
	if left := p.kubectl("", "get", "crds", "-o", "name"); left != "" {
		t.Errorf("after deleting the definition: %s", left)
	}
}

func TestDataMovesFromEtcdAndBack(t *testing.T) {
	p := newControlPlane(t)
	p.Kind = harness.Etcd
	p.addMember()
	m := p.Members[0]
	var created []string
	for _, next := range []harness.Kind{harness.Quorate, harness.Etcd, ""} {
		server := p.startAPIServer()
		name := fmt.Sprintf("step%d-on-%s", len(created), p.Kind)
		p.kubectl("{apiVersion: v1, kind: ConfigMap, metadata: {name: "+name+"}}", "apply", "-f", "-")
		created = append(created, "configmap/"+name)
		if got := strings.Fields(p.kubectl("", "get", "configmaps", "-o", "name")); !slices.Equal(got, created) {
			t.Errorf("on %s: listed %q, want %q", p.Kind, got, created)
		}
		server.Kill()
		if next == "" {
			break
		}

		before := harness.Must(harness.History(t.Context(), harness.Must(p.Client())(t)))(t)
		snapshot := harness.Must(p.Backup(m))(t)
		p.Kind = next
		harness.Check(t, p.Restore(snapshot, next))
		if after := harness.Must(harness.History(t.Context(), harness.Must(p.Client())(t)))(t); !slices.Equal(before, after) {
			t.Fatalf("moved to %s, %d records of %s became %d of %s", next, len(before), before[0], len(after), after[0])
		}
		t.Logf("moved %d records of %s to %s", len(before), before[0], next)
	}
}

func newControlPlane(t *testing.T) *controlPlane {
	p := &controlPlane{
		T: t, pki: t.TempDir(), apiAddress: harness.FreeAddress(),
		bin:     harness.Must(harness.Conda("kubernetes", "kubernetes-server", "kubernetes-client"))(t),
		Cluster: harness.Must(harness.Prepare(harness.Options{Kind: harness.Kind(*subject)}))(t),
	}
	p.CloseAfter(t)
	p.Members = nil
	p.kubeadm("node", "certs", "all")
	load := func(name string) harness.Cert {
		cert, key := p.cert(name+".crt"), p.cert(name+".key")
		return harness.Cert{Certificate: harness.Must(tls.LoadX509KeyPair(cert, key))(t), CertFile: cert, KeyFile: key}
	}
	p.PKI = &harness.PKI{CA: load("etcd/ca"), Client: load("apiserver-etcd-client")}
	return p
}

func (p *controlPlane) cert(name string) string { return filepath.Join(p.pki, name) }

func (p *controlPlane) write(name, text string) string {
	path := filepath.Join(p.Dir, name)
	harness.Check(p, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func (p *controlPlane) run(cmd *exec.Cmd) string {
	output, err := cmd.CombinedOutput()
	if err != nil {
		p.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return string(output)
}

func (p *controlPlane) spawn(cmd *exec.Cmd) *harness.Process {
	process := harness.Must(harness.Spawn(cmd))(p)
	p.Cleanup(func() {
		process.Kill()
		if p.Failed() {
			p.Logf("%s:\n%s", cmd.Path, process.Tail())
		}
	})
	return process
}

func (p *controlPlane) kubeadm(node string, phase ...string) string {
	kubeadm := filepath.Join(p.bin, "kubeadm")
	config := p.write("kubeadm.yaml", fmt.Sprintf(`
apiVersion: kubeadm.k8s.io/v1beta4
kind: InitConfiguration
localAPIEndpoint: {advertiseAddress: %s}
nodeRegistration: {name: %s, criSocket: "unix://%s/none"}
---
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
kubernetesVersion: %s
certificatesDir: %s
etcd: {local: {dataDir: %[3]s/%[2]s}}
`, nodeAddress, node, p.Dir, strings.TrimSpace(p.run(exec.Command(kubeadm, "version", "-o", "short"))), p.pki))
	cmd := exec.Command(kubeadm, slices.Concat([]string{"init", "phase"}, phase, []string{"--config", config})...)
	cmd.Env = append(os.Environ(), "KUBEADM_INIT_DRYRUN_DIR="+p.TempDir())
	return p.run(cmd)
}

// addMember starts a member with the command line from kubeadm's manifest. As
// in kubeadm join, all but the first enter as learners and are then promoted.
func (p *controlPlane) addMember() {
	m, probes := p.NewMember(), "http://"+harness.FreeAddress()
	toLoopback := strings.NewReplacer(
		"https://127.0.0.1:2379", "https://"+harness.FreeAddress(), "http://127.0.0.1:2381", probes,
		"https://"+nodeAddress+":2379", m.ClientURL, "https://"+nodeAddress+":2380", m.PeerURL)
	manifest := toLoopback.Replace(p.kubeadm(m.Name, "etcd", "local", "--dry-run"))
	m.Args = regexp.MustCompile(`--[a-z-]+=\S+`).FindAllString(manifest, -1)
	m.Args = append(m.Args, p.Args...)
	if p.Kind == harness.Quorate {
		m.Args = append(m.Args, "--listen-sql-urls=postgres://"+harness.Must(url.Parse(m.SQLURL))(p).Host)
	}

	if first := p.Members[0]; m == first {
		harness.Check(p, m.Start())
	} else {
		client := harness.Must(p.Client(first))(p)
		var id uint64
		harness.Eventually(p, func() error {
			added, err := client.MemberAddAsLearner(p.Context(), []string{m.PeerURL})
			if err == nil {
				id = added.Member.ID
			}
			return err
		})
		m.Args = append(m.Args, "--initial-cluster="+p.InitialCluster(), "--initial-cluster-state=existing")
		harness.Check(p, m.Start())
		harness.Check(p, probe(probes+"/livez"))
		if probe(probes+"/readyz") == nil {
			p.Error("a learner says that it is ready")
		}
		harness.Eventually(p, func() error {
			_, err := client.MemberPromote(p.Context(), id)
			return err
		})
	}
	harness.Eventually(p, func() error { return cmp.Or(probe(probes+"/livez"), probe(probes+"/readyz")) })
}

func probe(url string) error {
	req, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	return expectOK(http.DefaultClient, req)
}

func expectOK(client *http.Client, req *http.Request) error {
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	body, _ := io.ReadAll(resp.Body)
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s: %s", req.URL, resp.Status, body)
	}
	return nil
}

func (p *controlPlane) startAPIServer() *harness.Process {
	host, port, _ := strings.Cut(p.apiAddress, ":")
	server := p.spawn(exec.Command(filepath.Join(p.bin, "kube-apiserver"),
		"--etcd-servers="+strings.Join(p.ClientConfig().Endpoints, ","), "--etcd-cafile="+p.cert("etcd/ca.crt"),
		"--etcd-certfile="+p.cert("apiserver-etcd-client.crt"), "--etcd-keyfile="+p.cert("apiserver-etcd-client.key"),
		"--etcd-compaction-interval=5s",
		"--bind-address="+host, "--advertise-address="+host, "--secure-port="+port, "--endpoint-reconciler-type=none",
		"--tls-cert-file="+p.cert("apiserver.crt"), "--tls-private-key-file="+p.cert("apiserver.key"),
		"--token-auth-file="+p.write("tokens.csv", "secret,admin,1,system:masters\n"), "--authorization-mode=RBAC",
		"--service-account-key-file="+p.cert("sa.pub"), "--service-account-signing-key-file="+p.cert("sa.key"),
		"--service-account-issuer=https://kubernetes.default.svc", "--service-cluster-ip-range=10.96.0.0/16"))
	p.kubectl("", "get", "--raw=/readyz")
	return server
}

func (p *controlPlane) kubectlCommand(args ...string) *exec.Cmd {
	return exec.Command(filepath.Join(p.bin, "kubectl"), append(args,
		"--kubeconfig="+os.DevNull, "--cache-dir="+filepath.Join(p.Dir, "cache"), "--server=https://"+p.apiAddress,
		"--token=secret", "--certificate-authority="+p.cert("ca.crt"), "--tls-server-name=kubernetes")...)
}

// kubectl tries again until it succeeds, as Kubernetes' own clients do.
func (p *controlPlane) kubectl(input string, args ...string) (output string) {
	p.Helper()
	harness.Eventually(p, func() error {
		cmd := p.kubectlCommand(args...)
		cmd.Stdin = strings.NewReader(input)
		printed, err := cmd.CombinedOutput()
		output = string(printed)
		if err != nil {
			return fmt.Errorf("kubectl %s: %w\n%s", args, err, output)
		}
		return nil
	})
	return output
}

// expectRecipe runs the query under a heading of the manual, whose answer must match some patterns.
func (p *controlPlane) expectRecipe(heading string, patterns ...string) {
	page := harness.Must(os.ReadFile(filepath.Join(harness.Root(), "../docs/keys-and-tables.md")))(p)
	query := regexp.MustCompile("(?s)## " + heading + ".*?```sql(.*?)LIMIT").FindSubmatch(page)[1]
	answer := p.run(p.postgresTool("psql", "-Atc", string(query), p.sqlURL(p.Members[0])))
	p.Logf("%s:\n%.600s", heading, answer)
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(answer) {
			p.Errorf("nothing matches %s", pattern)
		}
	}
}

// sqlURL signs in to a member as postgres, with a certificate.
func (p *controlPlane) sqlURL(m *harness.Member) string {
	dir := p.TempDir()
	p.Chdir(dir) // which is where the certificate goes
	cert := harness.Must(p.PKI.Issue("postgres"))(p)
	return m.SQLURL + "?sslmode=require&sslcert=" + filepath.Join(dir, cert.CertFile) + "&sslkey=" + filepath.Join(dir, cert.KeyFile)
}

func (p *controlPlane) postgresTool(name string, args ...string) *exec.Cmd {
	return exec.Command(harness.Must(postgres.Tool(name))(p), args...)
}
