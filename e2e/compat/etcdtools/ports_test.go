package etcdtools

import (
	"bufio"
	"bytes"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"
	"golang.org/x/sys/unix"

	"github.com/quoratedb/quorate/e2e/internal/harness"
)

const peerSecret = "correct horse battery staple"

// inOwnNetwork runs the test again in a network namespace that has only loopback, where a member can
// listen on all interfaces without being exposed. It reports whether the caller is that run.
func inOwnNetwork(t *testing.T) bool {
	const marker = "QUORATE_TEST_OWN_NETWORK"
	if os.Getenv(marker) != "" {
		socket := harness.Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0))(t)
		defer unix.Close(socket)
		loopback := harness.Must(unix.NewIfreq("lo"))(t)
		loopback.SetUint16(unix.IFF_UP)
		harness.Check(t, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
		return true
	}
	harness.Must(harness.Quorate.Binary())(t) // building may need the network
	cmd := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	cmd.Env = append(os.Environ(), marker+"=1")
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	output, err := cmd.CombinedOutput()
	if _, ran := errors.AsType[*exec.ExitError](err); ran {
		t.Errorf("%s", output)
	} else if err != nil {
		t.Skipf("there are no network namespaces here: %v", err)
	}
	return false
}

// layOut prepares a cluster whose members know of each other, and does not start it.
func layOut(t *testing.T, options harness.Options) *harness.Cluster {
	options.Args = append(options.Args, quick...)
	c := harness.Must(harness.Prepare(options))(t)
	c.CloseAfter(t)
	for _, m := range c.Members {
		m.Args = append(m.Args, "--initial-cluster="+c.InitialCluster())
	}
	return c
}

func exposePeerPort(m *harness.Member) {
	m.Args = append(m.Args, "--listen-peer-urls="+strings.Replace(m.PeerURL, "127.0.0.1", "0.0.0.0", 1))
}

// describe asks at a peer port what a joining member would, with no secret.
func describe(t *testing.T, m *harness.Member) string {
	return get(t, m.PeerURL+"/describe", "Connection", "Upgrade", "Upgrade", "quorate-peer/1")
}

func TestNoOpenPeerPortOncePostgresHasAPassword(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	wantRefusal := func(m *harness.Member) {
		t.Helper()
		if status := harness.Must(m.Wait())(t); status != 2 {
			t.Errorf("the member exits with %d", status)
		}
		wantText(t, m.Output(), "postgres has a password", "--peer-secret-file")
	}
	c := layOut(t, harness.Options{Size: 3})
	first, exposed := c.Members[0], c.Members[2]
	exposePeerPort(exposed)
	harness.Check(t, c.StartAll())
	const setPassword = "ALTER ROLE postgres PASSWORD 'secret'"
	harness.Eventually(t, func() error { // once the two are connected
		err := execSQL(t, first, "BEGIN; "+setPassword)
		if !strings.Contains(fmt.Sprint(err), "55000") {
			return fmt.Errorf("got %w, want a refusal", err)
		}
		return nil
	})

	harness.Must(exposed.Stop())(t)
	harness.Check(t, execSQL(t, first, setPassword))
	for range 2 { // It learns of the password from the others, and then has it stored.
		harness.Check(t, exposed.Launch())
		wantRefusal(exposed)
	}

	t.Setenv("QUORATE_PEER_SECRET", peerSecret)
	for _, m := range c.Members[:2] {
		harness.Must(m.Stop())(t)
	}
	harness.Check(t, c.StartAll())
	wantText(t, describe(t, exposed), "403", "--peer-secret-file")

	t.Setenv("QUORATE_PEER_SECRET", "")
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	plain, certified := layOut(t, harness.Options{}).Members[0], layOut(t, harness.Options{PKI: pki}).Members[0]
	exposePeerPort(plain)
	exposePeerPort(certified)
	harness.Check(t, plain.Launch())
	wantRefusal(plain)
	harness.Check(t, certified.Start())
	harness.Must(certified.Stop())(t)

	// TLS that asks for no certificate is open too.
	certified.Args = slices.DeleteFunc(certified.Args, func(arg string) bool {
		return strings.HasPrefix(arg, "--peer-trusted-ca-file") || strings.HasPrefix(arg, "--peer-client-cert-auth")
	})
	harness.Check(t, certified.Launch())
	wantRefusal(certified)
}

// relay passes the connections of a listener on to an address, and returns all that they have carried.
func relay(t *testing.T, front net.Listener, dial func() (net.Conn, error)) (carried func() []byte) {
	t.Cleanup(func() { front.Close() })
	var mu sync.Mutex
	var seen bytes.Buffer
	pass := func(to, from net.Conn) {
		defer to.Close()
		for reader := bufio.NewReader(from); ; {
			if _, err := reader.Peek(1); err != nil {
				return
			}
			mu.Lock()
			_, _ = io.CopyN(io.MultiWriter(&seen, to), reader, int64(reader.Buffered())) // the other direction sees a failure too
			mu.Unlock()
		}
	}
	go func() {
		for {
			near, err := front.Accept()
			if err != nil {
				return
			}
			far, err := dial()
			if err != nil {
				near.Close()
				continue
			}
			go pass(far, near)
			go pass(near, far)
		}
	}()
	return func() []byte {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(seen.Bytes())
	}
}

func TestPeerSecret(t *testing.T) {
	t.Setenv("QUORATE_PEER_SECRET", peerSecret)

	t.Run("is never sent, and what is sent works only once", func(t *testing.T) {
		c := layOut(t, harness.Options{Size: 2})
		front, behind, err := c.Members[0].ListenInFront()
		harness.Check(t, err)
		carried := relay(t, front, func() (net.Conn, error) { return net.Dial("tcp", behind) })
		harness.Check(t, c.StartAll())
		traffic := carried()
		if bytes.Contains(traffic, []byte(peerSecret)) {
			t.Error("the secret has crossed the network")
		}
		before, _, _ := bytes.Cut(traffic[bytes.Index(traffic, []byte("GET /stream")):], []byte("HTTP/1.1 101"))
		proved := before[bytes.LastIndex(before, []byte("GET /")):]
		wantText(t, string(proved), "Quorate-Proof")
		conn := harness.Must(net.Dial("tcp", behind))(t)
		defer conn.Close()
		harness.Must(conn.Write(proved))(t)
		wantText(t, harness.Must(bufio.NewReader(conn).ReadString('\n'))(t), "403")
	})

	t.Run("is asked for before all founders have started", func(t *testing.T) {
		c := layOut(t, harness.Options{Size: 3})
		first, second, third := c.Members[0], c.Members[1], c.Members[2]
		harness.Check(t, first.Launch())
		harness.Check(t, second.Start())
		wantText(t, describe(t, second), "403")

		// What has the third member's address cannot tell the others that they were removed.
		impostor := &httptest.Server{
			Listener: harness.Must(net.Listen("tcp", strings.TrimPrefix(third.PeerURL, "http://")))(t),
			Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Upgrade", "quorate-peer/1")
				http.Error(w, "the member has been permanently removed from the cluster", http.StatusPreconditionFailed)
			})},
		}
		impostor.Start()
		harness.Check(t, first.WaitFor("has not proved that it knows the secret"))
		impostor.Close()

		t.Setenv("QUORATE_PEER_SECRET", peerSecret+"!")
		harness.Check(t, third.Launch())
		harness.Check(t, third.WaitFor("the peer secret is not this member's"))
		harness.Check(t, third.WaitFor("sign-in failed"))
		ctl(t, first, "put", "key", "value")
		third.Kill()
		t.Setenv("QUORATE_PEER_SECRET", peerSecret)
		harness.Check(t, third.Start())
	})

	t.Run("is bound to the TLS session", func(t *testing.T) {
		c := layOut(t, harness.Options{Size: 3, Args: []string{"--peer-auto-tls"}})
		front, behind, err := c.Members[2].ListenInFront()
		harness.Check(t, err)
		for _, m := range c.Members {
			for i, arg := range m.Args {
				if strings.Contains(arg, "peer-urls") || strings.Contains(arg, "initial-cluster") {
					m.Args[i] = strings.ReplaceAll(arg, "http://", "https://")
				}
			}
		}
		pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
		inBetween := tls.NewListener(front, &tls.Config{Certificates: []tls.Certificate{pki.Server.Certificate}})
		relay(t, inBetween, func() (net.Conn, error) { return tls.Dial("tcp", behind, &tls.Config{InsecureSkipVerify: true}) })
		harness.Check(t, errors.Join(c.Members[2].Launch(), c.Members[1].Launch(), c.Members[0].Start()))
		harness.Check(t, c.Members[0].WaitFor("something in between has ended TLS"))
	})
}

func TestOneMembersPasswordFileGuardsTheOthers(t *testing.T) {
	c := layOut(t, harness.Options{Size: 2})
	with, without := c.Members[0], c.Members[1]
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	harness.Check(t, with.Launch())
	t.Setenv("QUORATE_SQL_PASSWORD", "")
	harness.Check(t, c.StartAll())
	client := harness.Must(c.Client(without))(t)
	wantGuarded := func(want bool) {
		t.Helper()
		harness.Eventually(t, func() error {
			if _, err := client.UserList(t.Context()); strings.Contains(fmt.Sprint(err), howToSignIn) != want || !want && err != nil {
				return fmt.Errorf("got %w, want guarded to be %t", err, want)
			}
			return nil
		})
	}
	wantGuarded(true)
	wantError(t, failure(pgx.Connect(t.Context(), without.SQLURL)), "must be authenticated")
	harness.Must(with.Stop())(t)
	harness.Check(t, with.Start())
	wantGuarded(false)
	harness.Check(t, execSQL(t, without, "SELECT 1"))
}

func TestSQLWithoutEtcdsAPI(t *testing.T) {
	m := start(t, 1).Members[0]
	harness.Must(m.Stop())(t)
	m.Args = slices.DeleteFunc(m.Args, func(arg string) bool { return strings.Contains(arg, "-client-urls") })
	metrics := "http://" + harness.FreeAddress()
	harness.Check(t, m.Start("--listen-client-urls=none", "--listen-metrics-urls="+metrics))
	wantText(t, harness.Must(run(quorate(t, "status", "--endpoints", metrics), ""))(t), "healthy")
	harness.Check(t, execSQL(t, m, "INSERT INTO etcd.kv (key, value) VALUES ('a', 'b')"))
	wantText(t, m.Output(), `"etcd":["none"]`)
}

func TestSQLHasItsOwnRuleOnCertificates(t *testing.T) {
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	etcds, own := harness.Must(harness.NewPKI(t.TempDir()))(t), harness.Must(harness.NewPKI(t.TempDir()))(t)
	showing := func(pki *harness.PKI) string {
		certificate := harness.Must(pki.Issue("postgres"))(t)
		return "sslcert=" + certificate.CertFile + "&sslkey=" + certificate.KeyFile
	}
	ways := map[string]string{"password": "password=secret", "etcd's": showing(etcds), "own": showing(own)}
	ownCA := "--sql-trusted-ca-file=" + own.CA.CertFile
	for args, admitted := range map[string][]string{
		"":                                {"etcd's"},
		"--sql-client-cert-auth=off":      {"password"},
		"--sql-client-cert-auth=optional": {"password", "etcd's"},
		ownCA:                             {"own"},
		ownCA + " --sql-client-cert-auth=optional": {"password", "own"},
	} {
		m := harness.New(t, harness.Options{PKI: etcds, Args: strings.Fields(args)}).Members[0]
		for way, options := range ways {
			conn, err := pgx.Connect(t.Context(), m.SQLURL+"?sslmode=require&"+options)
			if (err == nil) != slices.Contains(admitted, way) {
				t.Errorf("with %q, %s: got %v", args, way, err)
			}
			if err == nil {
				harness.Check(t, conn.Close(t.Context()))
			}
		}
		wantError(t, failure(handshake(m.ClientURL, etcds.ClientTLS(own.Client))), "certificate")
		harness.Check(t, m.WaitFor("sign-in failed"))
	}
}
