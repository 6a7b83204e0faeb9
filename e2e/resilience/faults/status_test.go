package faults

import (
	"strings"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

// A learner answers for itself, but etcd's API does not let it list the members.
func TestStatusThroughALearnerWithAuthenticationOn(t *testing.T) {
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	c := harness.New(t, harness.Options{PKI: pki, Args: quickElections})
	voter, learner := c.Members[0], c.NewMember()
	client := harness.Must(c.Client(voter))(t)
	harness.Must(client.MemberAddAsLearner(t.Context(), []string{learner.PeerURL}))(t)
	harness.Check(t, learner.Start("--initial-cluster="+c.InitialCluster(), "--initial-cluster-state=existing"))
	harness.Must(client.UserAdd(t.Context(), "root", "secret"))(t)
	harness.Must(client.UserGrantRole(t.Context(), "root", "root"))(t)
	harness.Must(client.AuthEnable(t.Context()))(t)
	asRoot := []string{"status", "--cacert=" + pki.CA.CertFile, "--cert=" + pki.Client.CertFile, "--key=" + pki.Client.KeyFile}

	for _, asked := range [][]*harness.Member{{learner, voter}, {learner}} {
		output, status := runTool(t, asked, asRoot...)
		if status != 0 || !strings.Contains(output, "leader") || !strings.Contains(output, "learner") {
			t.Errorf("through %d members, exit status %d:\n%s", len(asked), status, output)
		}
	}
}

// With no TLS flag, Go's client would choose HTTP/2, which a member holds back until it is ready.
func TestStatusOfAMemberThatIsNotReadyUnderTheSystemsAuthorities(t *testing.T) {
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	c := harness.Must(harness.Prepare(harness.Options{Size: 3, Args: quickElections}))(t)
	c.CloseAfter(t)
	alone := c.Members[0]
	alone.ClientURL = "https://" + harness.FreeAddress()
	harness.Check(t, alone.Launch("--initial-cluster="+c.InitialCluster(),
		"--listen-client-urls="+alone.ClientURL, "--advertise-client-urls="+alone.ClientURL,
		"--cert-file="+pki.Server.CertFile, "--key-file="+pki.Server.KeyFile))
	harness.Check(t, alone.WaitFor("remote peer"))

	t.Setenv("SSL_CERT_FILE", pki.CA.CertFile)
	output, status := runTool(t, c.Members[:1], "status")
	if status != 1 || !strings.Contains(output, "cut off") {
		t.Errorf("exit status %d:\n%s", status, output)
	}
}
