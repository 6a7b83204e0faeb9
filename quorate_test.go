package quorate_test

import (
	"errors"
	"net"
	"path/filepath"
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate"
)

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

func onAnyPorts(dir string) quorate.Config {
	return quorate.Config{
		DataDir:          dir,
		ListenClientURLs: []string{"http://127.0.0.1:0"},
		ListenPeerURLs:   []string{"http://127.0.0.1:0"},
		ListenSQLURLs:    []string{"postgres://127.0.0.1:0"},
	}
}

func TestMemberReopensItsDataInTheSameProcess(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "data")
	for starts := int64(1); starts <= 3; starts++ {
		member, err := quorate.Start(onAnyPorts(dir))
		check(t, err)
		<-member.Ready()
		_, putErr := member.Client().Put(t.Context(), "key", "")
		_, execErr := member.DB().Exec("CREATE TABLE IF NOT EXISTS starts (); INSERT INTO starts DEFAULT VALUES")
		got, getErr := member.Client().Get(t.Context(), "key")
		var rows int64
		check(t, putErr, execErr, getErr, member.DB().QueryRow("SELECT count(*) FROM starts").Scan(&rows))
		if version := got.Kvs[0].Version; version != starts || rows != starts {
			t.Errorf("after %d starts the key has version %d, and the table %d rows", starts, version, rows)
		}

		// A transaction that is left open neither holds up Close, nor commits.
		open, err := member.DB().Begin()
		check(t, err)
		_, err = open.Exec("INSERT INTO starts DEFAULT VALUES")
		check(t, err, member.Close(), <-member.Err())
	}
}

func TestFailedStartReleasesWhatItTook(t *testing.T) {
	dir := t.TempDir()
	first, err := quorate.Start(quorate.Config{DataDir: dir, NoListeners: true})
	check(t, err)
	defer first.Close()

	probe, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err, probe.Close())
	cfg := onAnyPorts(dir)
	cfg.ListenClientURLs = []string{"http://" + probe.Addr().String()}
	if _, err := quorate.Start(cfg); err == nil || !strings.Contains(err.Error(), "locked") {
		t.Fatalf("a second member in one directory got %v", err)
	}
	probe, err = net.Listen("tcp", probe.Addr().String())
	check(t, err)
	check(t, probe.Close())
}

func TestRulesAreKeptOrRefused(t *testing.T) {
	refuses := func(err error, want string) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	plain := onAnyPorts(t.TempDir())
	plain.PeerTLS.AllowedCNs = []string{"member"}
	_, err := quorate.Start(plain)
	refuses(err, "--listen-peer-urls")

	member, err := quorate.Start(quorate.Config{InMemory: true, NoListeners: true, MaxLearners: -1, BcryptCost: 4})
	check(t, err)
	defer member.Close()
	ctx, client := t.Context(), member.Client()
	_, err = client.MemberAddAsLearner(ctx, []string{"http://127.0.0.1:1"})
	refuses(err, "too many learner")
	_, err = pb.NewMaintenanceClient(client.ActiveConnection()).Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: 9})
	refuses(err, "no alarm action")

	// An account whose password was changed to nothing is locked, not open.
	_, addErr := client.UserAdd(ctx, "root", "secret")
	_, grantErr := client.UserGrantRole(ctx, "root", "root")
	_, changeErr := client.UserChangePassword(ctx, "root", "")
	_, enableErr := client.AuthEnable(ctx)
	check(t, addErr, grantErr, changeErr, enableErr)
	_, err = client.Authenticate(ctx, "root", "")
	refuses(err, "authentication failed")
}
