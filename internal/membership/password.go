package membership

import (
	"context"
	"fmt"
	"slices"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/node"
	"github.com/quoratedb/quorate/internal/peer"
	"github.com/quoratedb/quorate/internal/setting"
	"github.com/quoratedb/quorate/internal/state"
)

// PasswordGuard keeps any member from running with an open peer port while the SQL user postgres has
// a password. A port is open if it is beyond loopback and asks for no certificate and no secret.
// Whoever connects to one can read and change everything. So:
//
//   - A member that knows of the password does not start with an open port.
//   - SQL does not set the first password while a member that it can ask has one (OpenPeerPorts).
//   - A member that could not be asked stops once it learns of the password.
type PasswordGuard struct {
	node  *node.Node
	group *group.Group
	// openURL is this member's open peer port, if it has one.
	openURL string
	// configured is set if this member's configuration has a password for postgres.
	configured bool
}

// NewPasswordGuard attaches a guard to a group that has not started yet, or refuses to let it start.
func NewPasswordGuard(n *node.Node, g *group.Group, openPeerURL string, hasSQLPassword bool) (*PasswordGuard, error) {
	p := &PasswordGuard{node: n, group: g, openURL: openPeerURL, configured: hasSQLPassword}
	n.Handle(node.MethodOpenPeerURL, p.serveOpenPeerURL)
	return p, p.checkOwnPort()
}

// Start begins the guard's background work.
func (p *PasswordGuard) Start() {
	p.node.Go(p.declarePassword)
	if p.openURL != "" {
		p.node.Go(p.watchOwnPort)
	}
}

// PostgresHasPassword reports whether the SQL user postgres has a password: a stored one, or one in
// the configuration of any member. The others' count too, since all members hold the same tables.
func (p *PasswordGuard) PostgresHasPassword() bool {
	applied := p.group.State().Summary()
	return p.configured || applied.Auth.ByID(auth.PostgresID).HasPassword() ||
		slices.ContainsFunc(applied.Cluster.Members, func(m state.Member) bool { return m.HasSQLPassword && m.ID != p.node.ID() })
}

// OpenPeerPorts describes the open peer ports of the members that answer.
func (p *PasswordGuard) OpenPeerPorts(ctx context.Context) (ports []string) {
	for member, reply := range p.node.AskAll(ctx, p.group.State().Cluster().IDs(), node.MethodOpenPeerURL, nil) {
		if len(reply.Body) > 0 {
			ports = append(ports, fmt.Sprintf("%s of member %x", reply.Body, member))
		}
	}
	slices.Sort(ports)
	return ports
}

func (p *PasswordGuard) serveOpenPeerURL(context.Context, peer.Caller, []byte) ([]byte, error) {
	return []byte(p.openURL), nil
}

// declarePassword records in the cluster whether this member is configured with a password.
func (p *PasswordGuard) declarePassword() {
	ctx := p.node.Context()
	select {
	case <-p.node.Ready():
	case <-ctx.Done():
		return
	}
	for {
		self, _ := p.group.State().Cluster().Member(p.node.ID())
		if self.HasSQLPassword == p.configured {
			return
		}
		// This is refused until all members know the command.
		_, err := p.group.Propose(ctx, command.Command{Op: &command.DeclareSQLPassword{Configured: p.configured}})
		if err == nil || !node.Sleep(ctx, p.node.Heartbeat()) {
			return
		}
	}
}

func (p *PasswordGuard) checkOwnPort() error {
	if p.openURL != "" && p.PostgresHasPassword() {
		return setting.Wrong(peer.OpenPortError{URL: p.openURL})
	}
	return nil
}

func (p *PasswordGuard) watchOwnPort() {
	for node.Sleep(p.node.Context(), p.node.Heartbeat()) {
		if err := p.checkOwnPort(); err != nil {
			p.node.Fail(err)
		}
	}
}
