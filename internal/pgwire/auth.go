package pgwire

import (
	"context"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
)

// The kinds of Authentication message.
const (
	authOK           = 0
	authCleartext    = 3
	authSASL         = 10
	authSASLContinue = 11
	authSASLFinal    = 12
)

// authenticate checks who a client is, by a certificate or else by the user's password. Over loopback, a
// user who has no password is admitted without one while postgres itself has none. Asking would protect
// nothing, since the client could connect as postgres instead.
func (c *conn) authenticate(name string) (*auth.User, error) {
	users := c.server.engine.Users()
	user := users.SQLUser(name)
	switch {
	case c.origin == fromProcess || c.certifiedAs(users, name):
	case c.origin == fromLoopback && c.server.isOpen(users) && (user == nil || !user.HasPassword()):
		c.anonymous = true
	default:
		return user, c.checkPassword(name, user)
	}
	if user == nil {
		return nil, notAdmitted(`role "%s" does not exist`, name)
	}
	return user, nil
}

func notAdmitted(format string, args ...any) *sqlerr.Error {
	return sqlerr.New(sqlerr.InvalidAuthorizationSpecification, format, args...).WithSeverity(sqlerr.SeverityFatal)
}

// isOpen reports whether nothing has been done to keep local clients out.
func (s *Server) isOpen(users *auth.State) bool {
	return !users.Enabled() && s.options.Password == "" && !s.engine.PostgresHasPassword()
}

// checkStillAdmitted ends the session of a deleted user, and one that showed no credential once
// etcd authentication is on.
func (c *conn) checkStillAdmitted() error {
	switch users := c.server.engine.Users(); {
	case c.anonymous && users.Enabled():
		return notAdmitted("authentication has been turned on, and this session has not signed in")
	case users.ByID(c.session.Login()) == nil:
		return notAdmitted("the role of this session has been dropped")
	}
	return nil
}

func (c *conn) certifiedAs(users *auth.State, name string) bool {
	if c.tls() == nil || !c.server.options.CertificateAuth {
		return false
	}
	// In etcd's API, a certificate for the name postgres has only the rights of the etcd user of that name.
	// Unless that user is a superuser, the same certificate must not become one by connecting to SQL.
	if namesake := users.EtcdUser(name); name == auth.Postgres && users.Enabled() && (namesake == nil || !namesake.Superuser()) {
		return false
	}
	chain := c.tls().ConnectionState().PeerCertificates
	return len(chain) > 0 && chain[0].Subject.CommonName == name
}

// checkPassword treats a user who is nil like one whose password the client does not know.
func (c *conn) checkPassword(name string, user *auth.User) (err error) {
	var known bool
	switch {
	case user != nil && user.SCRAM != "":
		verifier, _ := auth.ParseVerifier(user.SCRAM)
		known, err = c.runSCRAM(verifier)
	case user != nil && user.HasPassword():
		known, err = c.askPassword(user)
	case name != auth.Postgres:
		_, err = c.runSCRAM(auth.Decoy(c.server.decoySecret, name))
	case c.server.options.Password == "":
		err = notAdmitted(`user "%s" must be authenticated, and has no password on this member`, name).
			WithHint("Give every member the same --sql-password-file, or sign in as another user, such as etcd's root.")
	default:
		var verifier auth.Verifier
		verifier, err = c.server.verifier()
		if err == nil {
			known, err = c.runSCRAM(verifier)
		}
	}
	if err == nil && (!known || user.Expired()) {
		return sqlerr.New(sqlerr.InvalidPassword, `password authentication failed for user "%s"`, name)
	}
	return err
}

// askPassword is for a user who came from etcd, with only a bcrypt hash.
func (c *conn) askPassword(user *auth.User) (known bool, _ error) {
	if c.tls() == nil {
		return false, notAdmitted(`user "%s" can send a password only over TLS`, user.Name).
			WithHint("Set the password again, by etcdctl user passwd or ALTER ROLE, to sign in without.")
	}
	answer, err := c.challenge(authCleartext, "")
	if err != nil {
		return false, err
	}
	ctx, cancel := context.WithTimeout(c.server.life, startupTimeout)
	defer cancel()
	return user.Knows(ctx, answer.text())
}

func (c *conn) sendAuthentication(kind int, data string) {
	c.finish(append(appendInt32(c.begin(msgAuthentication), kind), data...))
}

// challenge sends an Authentication message, and returns the client's answer.
func (c *conn) challenge(kind int, data string) (message, error) {
	c.sendAuthentication(kind, data)
	if err := c.flush(); err != nil {
		return message{}, err
	}
	answer, body, err := c.in.readMessage(maxStartupBytes)
	if err == nil && answer != msgPassword {
		err = violation("expected SASL response, got message type %d", answer)
	}
	return body, err
}
