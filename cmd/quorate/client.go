package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// A connection says how to reach a cluster, with etcdctl's flags and variables.
type connection struct {
	endpoints, caFile, certFile, keyFile, user, password string
	timeout                                              time.Duration
}

func (t tool) connectionFlags() *connection {
	c := &connection{}
	for _, f := range []struct {
		value                *string
		name, fallback, help string
	}{
		{&c.endpoints, "endpoints", "http://localhost:2379", "the members' client `URLs`"},
		{&c.caFile, "cacert", "", "the `file` of authorities to trust"},
		{&c.certFile, "cert", "", "the certificate `file` to present"},
		{&c.keyFile, "key", "", "the `file` of its key"},
		{&c.user, "user", "", "sign in as `name[:password]`"},
		{&c.password, "password", "", "the user's `password`"},
	} {
		variable := "ETCDCTL_" + strings.ToUpper(f.name)
		t.StringVar(f.value, f.name, f.fallback, f.help+", or "+variable)
		*f.value = cmp.Or(os.Getenv(variable), f.fallback) // set apart, so that --help shows no secret
	}
	t.DurationVar(&c.timeout, "timeout", 5*time.Second, "how long to wait for a member")
	return c
}

func (c *connection) urls() []string { return strings.Split(c.endpoints, ",") }

func (c *connection) clientConfig(endpoints ...string) (*clientv3.Config, error) {
	user, password := c.user, c.password
	if password == "" {
		user, password, _ = strings.Cut(user, ":")
	}
	return clientv3.NewClientConfig(&clientv3.ConfigSpec{
		Endpoints: endpoints, DialTimeout: c.timeout,
		Auth:   &clientv3.AuthConfig{Username: user, Password: password},
		Secure: &clientv3.SecureConfig{Cacert: c.caFile, Cert: c.certFile, Key: c.keyFile, InsecureTransport: true},
	}, zap.NewNop())
}

// connect returns a client of the given members, once one of them has answered.
func (c *connection) connect(ctx context.Context, endpoints ...string) (*clientv3.Client, error) {
	cfg, err := c.clientConfig(endpoints...)
	if err != nil {
		return nil, err
	}
	cfg.Context = ctx
	cfg.Logger = zap.NewNop()
	client, err := clientv3.New(*cfg)
	if err == nil {
		ctx, cancel := context.WithTimeout(ctx, c.timeout)
		defer cancel()
		// Through the bare stub, which fails at once and with the reason.
		if _, err = pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{}); err != nil {
			client.Close()
		}
	}
	if err != nil {
		return nil, fmt.Errorf("cannot reach %s: %w", strings.Join(endpoints, ","), err)
	}
	return client, nil
}
