package etcdtools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/rpc"
)

const howToSignIn = "--user postgres:PASSWORD"

// execSQL runs a script as postgres, whose password is "secret" if it has one.
func execSQL(t *testing.T, m *harness.Member, script string) error {
	t.Helper()
	conn := harness.Must(pgx.Connect(t.Context(), m.SQLURL+"?password=secret"))(t)
	defer conn.Close(t.Context())
	return failure(conn.Exec(t.Context(), script))
}

func tokenFor(t *testing.T, caller rpc.Caller, user, password string) string {
	t.Helper()
	var answer struct{ Token string }
	body := harness.Must(caller.Call(t.Context(), "Authenticate", "", &pb.AuthenticateRequest{Name: user, Password: password}))(t)
	harness.Check(t, json.Unmarshal(body, &answer))
	return answer.Token
}

// openMethods are all that a client may call without a credential. A new method must be added here
// or be refused.
var openMethods = strings.Fields(`Range RangeStream Put DeleteRange Txn Compact Watch
	LeaseGrant LeaseRevoke LeaseKeepAlive LeaseTimeToLive LeaseLeases Lock Unlock Campaign Proclaim Leader Observe Resign
	MemberList Status HashKV Alarm AuthStatus Authenticate`)

func TestSQLPasswordGuardsEveryMethodBeyondKeys(t *testing.T) {
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	url := start(t, 1, "--enable-pprof").Members[0].ClientURL
	for _, transport := range rpc.Transports {
		caller := transport.Dial(t, url, nil)
		token := tokenFor(t, caller, "postgres", "secret")
		refused := func(method, token, request string) bool {
			patience := harness.Patience
			if slices.Contains(openMethods, method) && request == "{}" {
				patience = time.Second // some of these wait for ever, once they are let in
			}
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			answer := call(ctx, t, caller, method, token, request)
			return strings.Contains(answer, howToSignIn) || strings.Contains(answer, "invalid auth token")
		}
		for method := range rpc.Methods {
			if want := !slices.Contains(openMethods, method); refused(method, "", "{}") != want {
				t.Errorf("%s over %s without a credential: want refused to be %t", method, transport.Name, want)
			} else if want && (refused(method, token, "{}") || !refused(method, token+"x", "{}")) {
				t.Errorf("%s over %s must take the superuser's token, and no other", method, transport.Name)
			}
		}
		const disarm = `{"action": "DEACTIVATE", "alarm": "NOSPACE"}`
		if !refused("Alarm", "", disarm) || refused("Alarm", token, disarm) {
			t.Errorf("a change of alarms over %s must need a credential", transport.Name)
		}

		// A stream that is left open travels as a WebSocket, if it is JSON.
		for token, want := range map[string]string{"": howToSignIn, token: "<nil>"} {
			stream := caller.Open(t.Context(), "Snapshot", token)
			_ = stream.Send(&pb.SnapshotRequest{}) // Receive reports why a call failed
			if transport.Name == "gRPC" {
				stream.CloseSend()
			}
			wantError(t, failure(stream.Receive()), want)
			stream.Close()
		}
		wantText(t, get(t, url+"/debug/pprof/goroutine?debug=2"), "403", howToSignIn)
		wantText(t, get(t, url+"/debug/pprof/goroutine?debug=2", "Authorization", token), "200 OK")
	}
	for _, path := range []string{"/health", "/readyz", "/metrics", "/version"} {
		wantText(t, get(t, url+path), "200 OK")
	}
}

func TestSuperusersSignInWhileAuthIsOff(t *testing.T) {
	c := start(t, 3)
	m, file := c.Members[0], filepath.Join(t.TempDir(), "backup")
	signIn := func(user, password string) *clientv3.Client {
		cfg := c.ClientConfig()
		cfg.Username, cfg.Password = user, password
		client := harness.Must(clientv3.New(cfg))(t)
		t.Cleanup(func() { client.Close() })
		return client
	}
	// listUsers goes to each member in turn.
	listUsers := func(client *clientv3.Client) (err error) {
		for range 2 * len(c.Members) {
			err = errors.Join(err, failure(client.UserList(t.Context())))
		}
		return err
	}
	harness.Check(t, execSQL(t, m, "CREATE USER app PASSWORD 'app'; CREATE USER boss SUPERUSER PASSWORD 'boss'"))
	anonymous := harness.Must(c.Client())(t)
	wantError(t, failure(anonymous.Authenticate(t.Context(), "boss", "boss")), rpctypes.ErrAuthNotEnabled.Error())
	early := rpc.Transports[0].Dial(t, m.ClientURL, nil).Open(t.Context(), "Snapshot", "")
	defer early.Close()
	harness.Check(t, listUsers(anonymous))

	harness.Check(t, execSQL(t, m, "ALTER ROLE postgres PASSWORD 'secret'"))
	for _, other := range c.Members {
		wantError(t, failure(harness.Must(c.Client(other))(t).UserAdd(t.Context(), "intruder", "word")), howToSignIn)
	}
	_ = early.Send(&pb.SnapshotRequest{}) // Receive reports why a call failed
	early.CloseSend()
	wantError(t, failure(early.Receive()), howToSignIn)

	t.Run("other users are ignored, as etcd ignores them", func(t *testing.T) {
		for user, password := range map[string]string{"app": "app", "nobody": "word", "postgres": "guess"} {
			wantError(t, failure(anonymous.Authenticate(t.Context(), user, password)), rpctypes.ErrAuthNotEnabled.Error())
			client := signIn(user, password)
			harness.Must(client.Put(t.Context(), "key", "value"))(t)
			wantError(t, listUsers(client), howToSignIn)
		}
	})

	t.Run("a token is good on every member, until its user changes", func(t *testing.T) {
		for change, undo := range map[string]string{
			"PASSWORD 'other'": "PASSWORD 'boss'", "NOSUPERUSER": "SUPERUSER", "NOLOGIN": "LOGIN", "VALID UNTIL '2001-01-01'": "VALID UNTIL 'infinity'",
		} {
			boss := signIn("boss", "boss")
			harness.Check(t, listUsers(boss))
			harness.Check(t, execSQL(t, m, "ALTER ROLE boss "+change))
			wantError(t, failure(boss.UserList(t.Context())), howToSignIn)
			harness.Check(t, execSQL(t, m, "ALTER ROLE boss "+undo))
		}
	})

	t.Run("the tools", func(t *testing.T) {
		const user = "--user=postgres:secret"
		wantError(t, failure(run(ctlCommand(t, m, "snapshot", "save", file), "")), howToSignIn)
		wantError(t, failure(run(quorate(t, "backup", file, "--endpoints", m.ClientURL), "")), howToSignIn)
		if left := harness.Must(filepath.Glob(file + "*"))(t); len(left) > 0 {
			t.Errorf("a refused snapshot has left %q", left)
		}
		ctl(t, m, user, "snapshot", "save", file)
		wantText(t, harness.Must(run(quorate(t, "backup", file, "--endpoints", m.ClientURL, user), ""))(t), "its tables")
		for _, args := range [][]string{{"status"}, {"status", user}} {
			wantText(t, harness.Must(run(quorate(t, append(args, "--endpoints", m.ClientURL)...), ""))(t), "healthy")
		}

		ctl(t, m, user, "user", "add", "root:word")
		ctl(t, m, user, "user", "grant-role", "root", "root")
		ctl(t, m, "--user=root:word", "auth", "enable")
		root := signIn("root", "word")
		harness.Must(root.AuthDisable(t.Context()))(t)
		harness.Check(t, listUsers(root)) // its token from before is replaced
	})

	t.Run("without a quorum", func(t *testing.T) {
		c.Members[1].Kill()
		c.Members[2].Kill()
		wantError(t, failure(run(ctlCommand(t, m, "snapshot", "save", file), "")), howToSignIn)
		ctl(t, m, "--user=postgres:secret", "snapshot", "save", file)
	})
}

func TestCertificateIsACredential(t *testing.T) {
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	url := harness.New(t, harness.Options{PKI: pki, Args: []string{"--cors=*"}}).Members[0].ClientURL
	unverified := harness.New(t, harness.Options{PKI: pki, Args: []string{"--client-cert-auth=false"}}).Members[0].ClientURL
	for _, name := range []string{"kube-apiserver-etcd-client", ""} {
		certificate := harness.Must(pki.Issue(name))(t)
		for _, transport := range rpc.Transports {
			wantText(t, call(t.Context(), t, transport.Dial(t, url, pki.ClientTLS(certificate)), "Snapshot", "", "{}"), `"blob"`)
			wantText(t, call(t.Context(), t, transport.Dial(t, unverified, pki.ClientTLS(certificate)), "Snapshot", "", "{}"), howToSignIn)
		}
	}
	browser := &http.Client{Transport: &http.Transport{TLSClientConfig: pki.ClientTLS(pki.Client)}}
	wantText(t, fetch(t, browser, http.MethodPost, url+"/v3/auth/user/list", "{}", "Origin", "https://example.com"), "403", howToSignIn)
}

// logged returns the given fields of each line of a member's log that has the message.
func logged(t *testing.T, m *harness.Member, message string, fields ...string) (lines []string) {
	t.Helper()
	for line := range strings.Lines(m.Output()) {
		var entry map[string]any
		harness.Check(t, json.Unmarshal([]byte(line), &entry))
		if entry["msg"] != message {
			continue
		}
		var values []string
		for _, field := range fields {
			values = append(values, fmt.Sprint(entry[field]))
		}
		lines = append(lines, strings.Join(values, " | "))
	}
	return lines
}

func TestTheLogSaysWhoChangedAccess(t *testing.T) {
	t.Setenv("QUORATE_SQL_PASSWORD", "secret")
	c := start(t, 1)
	m := c.Members[0]
	status := harness.Must(harness.Must(c.Client())(t).Status(t.Context(), m.ClientURL))(t)
	for _, script := range []string{
		`CREATE USER "ann` + "\n" + `" PASSWORD 'hidden' /* hidden */; CREATE ROLE staff; CREATE TABLE t (n int); ALTER ROLE staff SET app.key = 'hidden'`,
		"ALTER ROLE staff RESET work_mem; ALTER ROLE staff IN DATABASE postgres RESET ALL",
		"BEGIN; CREATE ROLE undone; ROLLBACK",
		"BEGIN; GRANT SELECT (n), INSERT ON t TO staff; SAVEPOINT s; GRANT ALL ON t TO PUBLIC; ROLLBACK TO s; COMMIT",
		"DO $$BEGIN ALTER TABLE t OWNER TO staff; BEGIN CREATE ROLE undone; RAISE 'no'; EXCEPTION WHEN others THEN END; END$$",
		"GRANT pg_monitor TO staff WITH ADMIN OPTION; SET ROLE staff; REVOKE ALL ON t FROM PUBLIC",
		"REASSIGN OWNED BY staff TO postgres; ALTER ROLE staff RENAME TO crew; DROP OWNED BY crew; DROP ROLE crew",
	} {
		harness.Check(t, execSQL(t, m, script))
	}
	for _, command := range []string{
		"--user=postgres:secret user add root:hidden",
		"--user=postgres:secret user grant-role root root",
		"--user=root:hidden role add root",
		"--user=root:hidden auth enable",
		"--user=root:hidden role grant-permission root read a b",
		fmt.Sprintf("--user=root:hidden member update %x --peer-urls=%s", status.Header.MemberId, m.PeerURL),
	} {
		ctl(t, m, strings.Fields(command)...)
	}
	wantError(t, failure(pgx.Connect(t.Context(), m.SQLURL+"?sslmode=disable&password=hidden")), "28P01")
	wantError(t, failure(run(ctlCommand(t, m, "--user=root:hidden2", "get", "a"), "")), "authentication failed")
	wantError(t, failure(run(ctlCommand(t, m, "user", "delete", "root"), "")), "user name is empty")
	harness.Must(m.Stop())(t)

	want := func(got []string, lines ...string) {
		t.Helper()
		if !slices.Equal(got, lines) {
			t.Errorf("the log has:\n%s\nwant:\n%s", strings.Join(got, "\n"), strings.Join(lines, "\n"))
		}
	}
	want(logged(t, m, "access changed", "api", "user", "role", "change"),
		"sql | postgres | postgres | CREATE ROLE \"ann\n\" LOGIN PASSWORD",
		"sql | postgres | postgres | CREATE ROLE staff",
		`sql | postgres | postgres | ALTER ROLE staff SET "app.key"`,
		"sql | postgres | postgres | ALTER ROLE staff RESET work_mem",
		"sql | postgres | postgres | ALTER ROLE staff IN DATABASE postgres RESET ALL",
		"sql | postgres | postgres | GRANT SELECT (n), INSERT ON TABLE t TO staff",
		"sql | postgres | postgres | ALTER TABLE t OWNER TO staff",
		"sql | postgres | postgres | GRANT ROLE pg_monitor TO staff (ADMIN true)",
		"sql | postgres | staff | REVOKE ALL ON TABLE t FROM PUBLIC",
		"sql | postgres | postgres | REASSIGN OWNED BY staff TO postgres",
		"sql | postgres | postgres | ALTER ROLE staff RENAME TO crew",
		"sql | postgres | postgres | DROP OWNED BY crew",
		"sql | postgres | postgres | DROP ROLE crew",
		`etcd | postgres | <nil> | user add "root"`,
		`etcd | postgres | <nil> | user grant-role "root" "root"`,
		`etcd | root | <nil> | role add "root"`,
		"etcd | root | <nil> | auth enable",
		`etcd | root | <nil> | role grant-permission "root" READ "a" "b"`,
		fmt.Sprintf("etcd | root | <nil> | member update %x --peer-urls=[%q]", status.Header.MemberId, m.PeerURL),
	)
	want(logged(t, m, "sign-in failed", "api", "user"), "sql | postgres", "etcd | root")
	want(logged(t, m, "access denied", "api", "detail"), "etcd | UserDelete")
	want(logged(t, m, "starting the member", "data-dir", "member-id", "cluster-id"),
		fmt.Sprintf("%s | %x | %x", m.DataDir, status.Header.MemberId, status.Header.ClusterId))
	if version := logged(t, m, "starting Quorate", "version"); len(version) != 1 || version[0] == "" {
		t.Errorf("the log gives the version as %q", version)
	}
	for _, secret := range []string{"hidden", "secret", "SCRAM", "$2a$"} {
		if strings.Contains(m.Output(), secret) {
			t.Errorf("the log holds %q", secret)
		}
	}
}

func TestTheLogTellsOfASQLClientWithoutTLS(t *testing.T) {
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	m := harness.New(t, harness.Options{PKI: pki}).Members[0]
	const reason = "this server accepts only connections with TLS"
	wantError(t, failure(pgx.Connect(t.Context(), m.SQLURL+"?sslmode=disable")), reason)
	harness.Must(m.Stop())(t)
	if got := logged(t, m, "sign-in failed", "detail"); !slices.Equal(got, []string{reason}) {
		t.Errorf("the log has %q", got)
	}
}
