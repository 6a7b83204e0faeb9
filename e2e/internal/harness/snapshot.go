package harness

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sort"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	clientv3 "go.etcd.io/etcd/client/v3"
)

// Run runs a program to its end. An error carries what it printed.
func Run(program string, args ...string) (string, error) {
	cmd := exec.Command(program, args...)
	output, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), err
}

// Backup saves a snapshot of a member of either kind with etcdctl, which gets
// the extra flags, and returns its path.
func (c *Cluster) Backup(m *Member, extra ...string) (string, error) {
	quorate, err := Quorate.Binary()
	if err != nil {
		return "", err
	}
	path := filepath.Join(c.Dir, m.Name+".snapshot")
	args := []string{"ctl", "snapshot", "save", path, "--endpoints=" + m.ClientURL, "--dial-timeout=" + Patience.String()}
	if c.PKI != nil {
		args = append(args, "--cacert="+c.PKI.CA.CertFile, "--cert="+c.PKI.Client.CertFile, "--key="+c.PKI.Client.KeyFile)
	}
	_, err = Run(quorate, append(args, extra...)...)
	return path, err
}

// Restore kills the members, replaces their data by a snapshot, and starts them
// again. It uses the given kind's tool, with the extra flags.
func (c *Cluster) Restore(snapshot string, by Kind, extra ...string) error {
	tool := Quorate.Binary
	command := []string{"restore", snapshot}
	if by == Etcd {
		tool = Etcdutl
		command = []string{"snapshot", "restore", snapshot}
	}
	program, err := tool()
	if err != nil {
		return err
	}
	for _, m := range c.Members {
		if m.Running() {
			m.Kill()
		}
		if err := os.RemoveAll(m.DataDir); err != nil {
			return err
		}
		identity := []string{"--name=" + m.Name, "--data-dir=" + m.DataDir, "--initial-advertise-peer-urls=" + m.PeerURL, "--initial-cluster=" + c.InitialCluster()}
		if _, err := Run(program, slices.Concat(command, identity, extra)...); err != nil {
			return err
		}
	}
	return c.StartAll()
}

// History describes a cluster's keys at every revision that it still has: those
// at the oldest, and each event since. The last revision must have changed a key.
func History(ctx context.Context, client *clientv3.Client) ([]string, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	latest, err := client.Get(ctx, "\x00", clientv3.WithCountOnly())
	if err != nil {
		return nil, err
	}
	revision := latest.Header.Revision
	oldest := 1 + int64(sort.Search(int(revision), func(i int) bool {
		_, err := client.Get(ctx, "\x00", clientv3.WithRev(int64(i+1)))
		return !errors.Is(err, rpctypes.ErrCompacted)
	}))
	base, err := client.Get(ctx, "\x00", clientv3.WithFromKey(), clientv3.WithRev(oldest))
	if err != nil {
		return nil, err
	}
	history := []string{fmt.Sprintf("revisions %d to %d", oldest, revision)}
	for _, kv := range base.Kvs {
		history = append(history, kv.String())
	}
	for resp := range client.Watch(ctx, "\x00", clientv3.WithFromKey(), clientv3.WithRev(oldest), clientv3.WithPrevKV()) {
		for _, event := range resp.Events {
			history = append(history, fmt.Sprint(event.Type, event.Kv, event.PrevKv))
		}
		if n := len(resp.Events); n == 0 || resp.Events[n-1].Kv.ModRevision == revision {
			return history, resp.Err()
		}
	}
	return nil, ctx.Err()
}
