package config

import (
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"
)

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFlagsVariablesAndFilesAgree(t *testing.T) {
	want := Config{
		Name:                  "007",
		ListenClientURLs:      []string{"https://127.0.0.1:1", "unix:///run/q"},
		ElectionTimeout:       5 * time.Second,
		WatchProgressInterval: 5 * time.Second,
		AutoCompactionPeriod:  2 * time.Hour,
		SkipReconfigCheck:     true,
		PeerTLS:               TLS{TrustedCAFile: "ca", AllowedCNs: []string{"a", "b"}},
	}
	flags := []string{
		"name=007", "listen-client-urls=https://127.0.0.1:1,unix:///run/q", "election-timeout=5000",
		"experimental-watch-progress-notify-interval=5s", "auto-compaction-retention=2",
		"strict-reconfig-check=false", "peer-ca-file=ca", "peer-cert-allowed-cn=a,b", "pre-vote=true", "wal-dir=",
	}
	var args, environ []string
	for _, f := range flags {
		name, value, _ := strings.Cut(f, "=")
		args = append(args, "-"+f)
		environ = append(environ, "ETCD_"+strings.ToUpper(strings.ReplaceAll(name, "-", "_"))+"="+value)
	}
	const file = `# A comment.
name: 007 # another
listen-client-urls: https://127.0.0.1:1, unix:///run/q
election-timeout: 5000

experimental-watch-progress-notify-interval: 5000000000
auto-compaction-retention: "2"
strict-reconfig-check: no
discovery:
proxy: 'off'
peer-transport-security:
  trusted-ca-file: ca
  allowed-cn: [a, b]
`
	fromFile := func(text string) *Invocation { return must(Parse([]string{"--config-file", writeFile(t, text)}, nil)) }
	for way, got := range map[string]*Invocation{
		"flags":           must(Parse(args, nil)),
		"variables":       must(Parse(nil, environ)),
		"file":            fromFile(file),
		"CRLF":            fromFile(strings.ReplaceAll(file, "\n", "\r\n")),
		"byte-order mark": fromFile("\uFEFF" + file),
	} {
		if !reflect.DeepEqual(got.Config, want) || len(got.Warnings) > 0 {
			t.Errorf("%s: got %+v with warnings %q", way, got.Config, got.Warnings)
		}
	}
}

func TestWarningsNameTheCause(t *testing.T) {
	file := writeFile(t, "name: a\npeer-transport-security:\n  cert-flie: x\n")
	for want, got := range map[string]*Invocation{
		`line 3: unknown key "peer-transport-security.cert-flie"`: must(Parse(nil, []string{"ETCD_CONFIG_FILE=" + file})),
		"flags are ignored: --name":                               must(Parse([]string{"--name=b", "--config-file", file}, nil)),
		"ETCD_VERSION":                                            must(Parse(nil, []string{"ETCD_VERSION=3.5.0"})),
		"no v2 API":                                               must(Parse([]string{"--enable-v2"}, nil)),
	} {
		if !strings.Contains(strings.Join(got.Warnings, "\n"), want) {
			t.Errorf("warnings %q lack %q", got.Warnings, want)
		}
	}
}

func TestErrorsNameTheCause(t *testing.T) {
	taken := must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	start := func(args []string) error {
		free := []string{"--listen-client-urls=http://127.0.0.1:0", "--listen-peer-urls=http://127.0.0.1:0"}
		v, err := Parse(append(free, args...), []string{"ETCD_MAX_TXN_OPS=5"})
		if err != nil {
			return err
		}
		cfg, err := v.Config.Resolve()
		if err != nil {
			return err
		}
		listeners, err := cfg.Listen()
		if err != nil {
			return err
		}
		defer listeners.Close()
		_, err = cfg.InitialMembers(t.Context())
		return err
	}
	for _, test := range []struct{ args, want string }{
		{"--naam=x", "not defined: -naam"},
		{"stray", `"stray" is neither`},
		{"--max-txn-ops=6", "both ETCD_MAX_TXN_OPS and --max-txn-ops"},
		{"--heartbeat-interval=300", "at least 5 times"},
		{"--election-timeout=50001", "at most 50s"},
		{"--discovery=https://example.com/x", "use --discovery-token"},
		{"--discovery-token=t", "must be given together"},
		{"--initial-cluster=a=http://127.0.0.1:1 --discovery-srv=example.com", "give only one"},
		{"--initial-cluster=a=http://127.0.0.1:1", `--name, "default"`},
		{"--initial-cluster=default=http://127.0.0.1:1", "but --initial-advertise-peer-urls is"},
		{"--listen-client-urls=127.0.0.1:2379", "SCHEME://HOST:PORT"},
		{"--listen-client-urls=https://127.0.0.1:0", "TLS needs --cert-file"},
		{"--listen-client-urls=https://127.0.0.1:0 --auto-tls --client-cert-auth", "needs --trusted-ca-file"},
		{"--listen-sql-urls=postgres://" + taken.Addr().String(), "address already in use"},
		{"--auth-token=jwt,sign-method=none", "needs a sign-method"},
		{"--auto-compaction-mode=revision --auto-compaction-retention=1h", "number of revisions"},
		{"--config-file=" + writeFile(t, "name: a\nname: b\n"), `"name" already defined`},
		{"--config-file=" + writeFile(t, "\nmax-wals: many\n"), "line 2: max-wals"},
	} {
		if err := start(strings.Fields(test.args)); err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%s: got %v, want %q", test.args, err, test.want)
		}
	}
}

func TestSQLListensOnlyWhenNotStandingInForEtcd(t *testing.T) {
	if got := must(Config{}.Resolve()).ListenSQLURLs; len(got) != 1 {
		t.Errorf("by default SQL listens on %q", got)
	}
	if got := must(Config{ListenClientURLs: []string{defaultClientURL}}.Resolve()).ListenSQLURLs; len(got) != 0 {
		t.Errorf("with client URLs given, SQL listens on %q", got)
	}
}

func TestPasswordFileAsUsersSaveIt(t *testing.T) {
	for _, text := range []string{"pass word", "pass word\n", "\uFEFFpass word\r\n\r\n", "\npass word\n  \n"} {
		if got := must(Config{SQLPasswordFile: writeFile(t, text)}.Resolve()).SQLPassword; got != "pass word" {
			t.Errorf("%q gives %q", text, got)
		}
	}
	var log strings.Builder
	spaced := must(Config{SQLPasswordFile: writeFile(t, "word \n"), Logger: slog.New(slog.NewTextHandler(&log, nil))}.Resolve())
	if spaced.SQLPassword != "word " || !strings.Contains(log.String(), "white space") {
		t.Errorf("a space at the end gives %q, and the log %q", spaced.SQLPassword, &log)
	}
}

func TestPasswordFileThatCannotBeReadNamesTheCause(t *testing.T) {
	for text, cause := range map[string]string{
		"\xff\xfep\x00w\x00\r\x00\n\x00": "is not UTF-8",
		"s\xe9same\n":                    "is not UTF-8",
		"p\x00w\x00":                     "NUL",
		"one\ntwo\n":                     "more than one line",
		"\r\n":                           "is empty",
	} {
		_, err := Config{SQLPasswordFile: writeFile(t, text)}.Resolve()
		if err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q gives %v, want %q", text, err, cause)
		}
	}
}

func TestNoneTurnsEtcdsAPIOff(t *testing.T) {
	c := must(Config{ListenClientURLs: []string{"none"}}.Resolve())
	if len(c.ListenSQLURLs) != 1 {
		t.Errorf("SQL listens on %q", c.ListenSQLURLs)
	}
	c.ListenSQLURLs, c.ListenPeerURLs = []string{"postgres://127.0.0.1:0"}, []string{"http://127.0.0.1:0"}
	listeners := must(c.Listen())
	defer listeners.Close()
	if again := must(c.Resolve()); len(listeners.Client)+len(again.clientURLs())+len(again.AdvertiseClientURLs) > 0 {
		t.Errorf("etcd's API is on at %q", again.ListenClientURLs)
	}
}

func TestRulesOfAccessThatCannotHoldAreRefused(t *testing.T) {
	for cause, c := range map[string]Config{
		"at least 16 characters":      {PeerSecret: "short"},
		"needs TLS":                   {SQLTrustedCAFile: "ca.crt"},
		"needs --sql-trusted-ca-file": {SQLClientCertAuth: CertificateRequired, ClientTLS: TLS{Auto: true}},
		"off contradicts":             {SQLClientCertAuth: CertificateOff, SQLTrustedCAFile: "ca.crt"},
		"want off, optional or":       {SQLClientCertAuth: "true"},
		"none contradicts":            {ListenClientURLs: []string{"none"}, ListenClientHTTPURLs: []string{defaultClientURL}},
		`"none" is not a URL`:         {ListenClientURLs: []string{"none", defaultClientURL}},
	} {
		if _, err := c.Resolve(); err == nil || !strings.Contains(err.Error(), cause) {
			t.Errorf("got %v, want %q", err, cause)
		}
	}
}
