package replica

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// Whoever is let in at a peer port can read and change everything. So no member runs with an open
// one while postgres has a password:
//
//   - A member that knows of the password does not start with an open port.
//   - SQL does not set the first password while a member that it can ask has one (OpenPeerPorts).
//   - A member that could not be asked stops once it learns of the password.

// PostgresHasPassword reports whether the SQL user postgres has a password: a stored one, or one in
// the configuration of any member. The others' count too, since all members hold the same tables.
func (r *Replica) PostgresHasPassword() bool {
	applied := r.machine.Summary()
	return r.options.HasSQLPassword || applied.Auth.ByID(auth.PostgresID).HasPassword() ||
		slices.ContainsFunc(applied.Cluster.Members, func(m state.Member) bool { return m.HasSQLPassword && m.ID != r.ID() })
}

// declareSQLPassword records in the cluster whether this member is configured with a password.
func (r *Replica) declareSQLPassword() {
	select {
	case <-r.ready:
	case <-r.ctx.Done():
		return
	}
	declaration := &command.DeclareSQLPassword{Configured: r.options.HasSQLPassword}
	for {
		self, _ := r.machine.Cluster().Member(r.ID())
		if self.HasSQLPassword == declaration.Configured {
			return
		}
		// This is refused until all members know the command.
		_, err := r.Propose(r.ctx, command.Command{Op: declaration})
		if err == nil || !sleep(r.ctx, r.options.Heartbeat) {
			return
		}
	}
}

func (r *Replica) checkPeerPort() error {
	if r.options.OpenPeerURL != "" && r.PostgresHasPassword() {
		return setting.Wrong(peer.OpenPortError{URL: r.options.OpenPeerURL})
	}
	return nil
}

func (r *Replica) watchOpenPeerPort() {
	for r.options.OpenPeerURL != "" && sleep(r.ctx, r.options.Heartbeat) {
		if err := r.checkPeerPort(); err != nil {
			r.fail(err)
		}
	}
}

// OpenPeerPorts describes the open peer ports of the members that answer.
func (r *Replica) OpenPeerPorts(ctx context.Context) (ports []string) {
	for member, url := range r.AskAll(ctx, methodOpenPeerURL, nil) {
		if len(url) > 0 {
			ports = append(ports, fmt.Sprintf("%s of member %x", url, member))
		}
	}
	slices.Sort(ports)
	return ports
}

func (r *Replica) answerOpenPeerURL(context.Context, peer.Caller, []byte) ([]byte, error) {
	return []byte(r.options.OpenPeerURL), nil
}

// peerSecretVersion is the first protocol version whose members can prove that they know a secret.
const peerSecretVersion = 2

// HasMembersBeforeSecrets goes by the members' own versions. The cluster's is also low in a new
// cluster, until all of its founders have started.
func (h host) HasMembersBeforeSecrets() bool {
	return slices.ContainsFunc(h.machine.Cluster().Members, func(m state.Member) bool {
		return m.ID != h.ID() && m.Started() && m.Version < peerSecretVersion
	})
}
