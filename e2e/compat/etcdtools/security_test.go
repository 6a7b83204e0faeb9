package etcdtools

import (
	"crypto"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"math/big"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/rpc"
)

func TestWebPagesCannotReachALocalMember(t *testing.T) {
	url := start(t, 1).Members[0].ClientURL
	const put = `{"key": "aw=="}`
	wantText(t, post(t, url+"/v3/kv/put", put, "Origin", "https://example.com"), "403", "--cors")
	wantText(t, post(t, url+"/v3/kv/put", put, "Origin", "null"), "403")
	wantText(t, post(t, url+"/v3/kv/put", put, "Host", "example.com:2379", "Origin", "http://example.com:2379"), "421", "--host-whitelist")
	wantText(t, get(t, url+"/metrics", "Host", "example.com"), "421")
	wantText(t, get(t, url+"/v3/watch", "Origin", "https://example.com", "Connection", "upgrade", "Upgrade", "websocket"), "403")
	wantText(t, post(t, url+"/v3/kv/range", put, "Host", "localhost:2379"), "200 OK", `"revision":"1"`)

	url = start(t, 1, "--cors=https://example.com", "--host-whitelist=db.example.com,127.0.0.1").Members[0].ClientURL
	wantText(t, post(t, url+"/v3/kv/put", put, "Origin", "https://example.com", "Host", "db.example.com"), "200 OK", "Access-Control-Allow-Origin:[https://example.com]")
	wantText(t, fetch(t, http.DefaultClient, http.MethodOptions, url+"/v3/kv/put", "", "Origin", "https://example.com"), "200 OK")
	wantText(t, post(t, url+"/v3/kv/put", put, "Origin", "https://example.org"), "403")
}

func handshake(url string, cfg *tls.Config) (*x509.Certificate, error) {
	client := http.Client{Transport: &http.Transport{TLSClientConfig: cfg, DisableKeepAlives: true}}
	resp, err := client.Get(url + "/version")
	if err != nil {
		return nil, err
	}
	resp.Body.Close()
	return resp.TLS.PeerCertificates[0], nil
}

func TestMutualTLS(t *testing.T) {
	pki, strangers := harness.Must(harness.NewPKI(t.TempDir()))(t), harness.Must(harness.NewPKI(t.TempDir()))(t)
	crlFile := filepath.Join(t.TempDir(), "crl")
	revoke := func(serial *big.Int) {
		list := &x509.RevocationList{Number: big.NewInt(1), RevokedCertificateEntries: []x509.RevocationListEntry{{SerialNumber: serial, RevocationTime: time.Now()}}}
		harness.Check(t, os.WriteFile(crlFile, harness.Must(x509.CreateRevocationList(rand.Reader, list, pki.CA.Leaf, pki.CA.PrivateKey.(crypto.Signer)))(t), 0o600))
	}
	revoke(big.NewInt(1))
	c := harness.New(t, harness.Options{Size: 3, PKI: pki, Args: append([]string{"--client-crl-file=" + crlFile, "--peer-cert-allowed-cn=server"}, quick...)})
	url := c.Members[0].ClientURL

	t.Run("HTTP shares the port, in both versions", func(t *testing.T) {
		for version, protocols := range map[string]func(*http.Protocols, bool){"HTTP/1.1": (*http.Protocols).SetHTTP1, "HTTP/2.0": (*http.Protocols).SetHTTP2} {
			transport := &http.Transport{TLSClientConfig: pki.ClientTLS(pki.Client), Protocols: new(http.Protocols)}
			protocols(transport.Protocols, true)
			for range 2 {
				wantText(t, fetch(t, &http.Client{Transport: transport}, http.MethodPost, url+"/v3/kv/put", `{"key": "aw=="}`), version+" 200 OK")
			}
		}
	})

	t.Run("only certificates that are trusted get in", func(t *testing.T) {
		anonymous := pki.ClientTLS(pki.Client)
		anonymous.Certificates = nil
		doomed := harness.Must(pki.Issue("doomed"))(t)
		harness.Must(handshake(url, pki.ClientTLS(doomed)))(t)
		revoke(doomed.Leaf.SerialNumber)
		for _, cfg := range []*tls.Config{anonymous, pki.ClientTLS(strangers.Client), pki.ClientTLS(doomed)} {
			wantError(t, failure(handshake(url, cfg)), "certificate")
		}
		// A client's certificate comes from the peers' authority, but has the wrong name.
		wantError(t, failure(handshake(c.Members[0].PeerURL, pki.ClientTLS(pki.Client))), "bad certificate")
	})

	t.Run("certificates are replaced without a restart", func(t *testing.T) {
		renewed := harness.Must(pki.Issue("server"))(t)
		check := func() {
			if served := harness.Must(handshake(url, pki.ClientTLS(pki.Client)))(t); !served.Equal(renewed.Leaf) {
				t.Error("the member does not serve the last good certificate")
			}
		}
		check()
		key := harness.Must(os.ReadFile(renewed.KeyFile))(t)
		harness.Check(t, os.WriteFile(renewed.KeyFile, key[:20], 0o600))
		check()
		harness.Check(t, os.WriteFile(renewed.KeyFile, key, 0o600))
	})

	t.Run("the common name is the user, over gRPC only", func(t *testing.T) {
		enableAuth(t, harness.Must(c.Client(c.Members[0]))(t))
		reading := pki.ClientTLS(harness.Must(pki.Issue("reader"))(t))
		caller := rpc.Transports[0].Dial(t, url, reading)
		wantText(t, call(t.Context(), t, caller, "Range", "", `{"key": $a}`), "revision")
		wantText(t, call(t.Context(), t, caller, "Put", "", `{"key": $a}`), "permission denied")
		web := &http.Client{Transport: &http.Transport{TLSClientConfig: reading}}
		wantText(t, fetch(t, web, http.MethodPost, url+"/v3/kv/range", `{"key": "YQ=="}`), "400", "CommonName")
	})
}

func TestSQLIsNotTheWeakerAPI(t *testing.T) {
	connect := func(url string) error {
		conn, err := pgx.Connect(t.Context(), url)
		if err == nil {
			err = conn.Close(t.Context())
		}
		return err
	}
	plain := start(t, 1)
	early := harness.Must(pgx.Connect(t.Context(), plain.Members[0].SQLURL))(t)
	defer early.Close(t.Context())
	enableAuth(t, harness.Must(plain.Client())(t))
	wantError(t, early.Ping(t.Context()), "SQLSTATE 28")
	wantError(t, connect(plain.Members[0].SQLURL), "SQLSTATE 28")

	password := filepath.Join(t.TempDir(), "password")
	harness.Check(t, os.WriteFile(password, []byte("secret\r\n"), 0o600))
	pki := harness.Must(harness.NewPKI(t.TempDir()))(t)
	url := harness.New(t, harness.Options{PKI: pki, Args: []string{"--sql-password-file=" + password}}).Members[0].SQLURL
	secure := url + "?sslmode=verify-full&sslrootcert=" + pki.CA.CertFile
	certified := secure + "&sslcert=" + pki.Client.CertFile + "&sslkey=" + pki.Client.KeyFile
	harness.Check(t, connect(certified+"&password=secret"))
	wantError(t, connect(certified+"&password=wrong"), "SQLSTATE 28P01")
	for _, weaker := range []string{secure, url + "?sslmode=disable"} {
		if connect(weaker+"&password=secret") == nil {
			t.Errorf("%s gets in", weaker)
		}
	}
}

func TestAutoTLS(t *testing.T) {
	c := harness.Must(harness.Prepare(harness.Options{Size: 2, Args: append([]string{"--auto-tls", "--peer-auto-tls"}, quick...)}))(t)
	c.CloseAfter(t)
	for _, m := range c.Members {
		m.Args = strings.Fields(strings.ReplaceAll(strings.Join(m.Args, " ")+" --initial-cluster="+c.InitialCluster(), "http://", "https://"))
	}
	harness.Check(t, c.StartAll())
	secure := &harness.Member{ClientURL: strings.Replace(c.Members[0].ClientURL, "http", "https", 1)}
	wantText(t, ctl(t, secure, "--insecure-skip-tls-verify", "put", "k", "v"), "OK")
}

func TestEachPortServesOnlyItsPart(t *testing.T) {
	web, metrics := "http://"+harness.FreeAddress(), "http://"+harness.FreeAddress()
	m := start(t, 1, "--listen-client-http-urls="+web, "--listen-metrics-urls="+metrics).Members[0]
	ctl(t, m, "put", "k", "v")
	const read = `{"key": "aw=="}`
	wantText(t, post(t, web+"/v3/kv/range", read), `"value":"dg=="`)
	wantText(t, post(t, m.ClientURL+"/v3/kv/range", read), "404", "--listen-client-http-urls")
	wantText(t, post(t, metrics+"/v3/kv/range", read), "404")
	wantText(t, get(t, web+"/debug/pprof/heap"), "404")
	wantText(t, get(t, metrics+"/health"), `"health":"true"`)
	wantError(t, failure(run(ctlCommand(t, &harness.Member{ClientURL: metrics}, "get", "k", "--command-timeout=2s"), "")), "404")
}
