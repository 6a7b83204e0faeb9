package config

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
)

const registryPollInterval = 250 * time.Millisecond

// discoverInCluster meets the other founders in another cluster, under etcd's
// keys. An operator puts the cluster's size in
//
//	/_etcd/registry/TOKEN/_config/size
//
// and each member puts its entry under .../TOKEN/members/. The first to
// register, as many as the size, are the cluster.
func (c *Config) discoverInCluster(ctx context.Context) (string, error) {
	client, err := c.Discovery.connect(ctx)
	if err != nil {
		return "", err
	}
	defer client.Close()
	lastReport := ""
	for {
		entries, size, err := c.register(ctx, client)
		report := fmt.Sprintf("%d of %d members have registered", len(entries), size)
		switch {
		case errors.Is(err, context.DeadlineExceeded) || status.Code(err) == codes.Unavailable:
			report = "the discovery cluster does not answer"
		case err != nil:
			return "", err
		case len(entries) == size && !slices.Contains(entries, c.ownEntry()):
			return "", fmt.Errorf("the cluster already has its %d members", size)
		case len(entries) == size:
			return strings.Join(entries, ","), nil
		}
		if report != lastReport {
			c.Logger.Info("waiting for discovery", "state", report)
			lastReport = report
		}
		select {
		case <-ctx.Done():
			return "", ctx.Err()
		case <-time.After(registryPollInterval):
		}
	}
}

// register enters this member, unless it is there, and returns the founders
// so far.
func (c *Config) register(ctx context.Context, client *clientv3.Client) (entries []string, size int, err error) {
	ctx, cancel := context.WithTimeout(ctx, c.Discovery.RequestTimeout)
	defer cancel()
	root := path.Join("/_etcd/registry", c.Discovery.Token)
	sizeKey, membersPrefix := root+"/_config/size", root+"/members/"

	resp, err := client.Get(ctx, sizeKey)
	if err != nil {
		return nil, 0, err
	}
	if len(resp.Kvs) == 0 {
		return nil, 0, fmt.Errorf("the discovery cluster has no key %s", sizeKey)
	}
	if size, err = strconv.Atoi(strings.TrimSpace(string(resp.Kvs[0].Value))); err != nil || size < 1 {
		return nil, 0, fmt.Errorf("%s is %q, which is not a number of members", sizeKey, resp.Kvs[0].Value)
	}

	ownKey := fmt.Sprintf("%s%.8x", membersPrefix, sha256.Sum256([]byte(c.ownEntry())))
	_, err = client.Txn(ctx).
		If(clientv3.Compare(clientv3.CreateRevision(ownKey), "=", 0)).
		Then(clientv3.OpPut(ownKey, c.ownEntry())).
		Commit()
	if err != nil {
		return nil, 0, err
	}
	resp, err = client.Get(ctx, membersPrefix, clientv3.WithPrefix(), clientv3.WithLimit(int64(size)),
		clientv3.WithSort(clientv3.SortByCreateRevision, clientv3.SortAscend))
	if err != nil {
		return nil, 0, err
	}
	for _, kv := range resp.Kvs {
		entries = append(entries, string(kv.Value))
	}
	return entries, size, nil
}

func (d Discovery) connect(ctx context.Context) (*clientv3.Client, error) {
	if d.Password == "" {
		d.User, d.Password, _ = strings.Cut(d.User, ":")
	}
	cfg, err := clientv3.NewClientConfig(&clientv3.ConfigSpec{
		Endpoints:        d.Endpoints,
		DialTimeout:      d.DialTimeout,
		KeepAliveTime:    d.KeepAliveTime,
		KeepAliveTimeout: d.KeepAliveTimeout,
		Auth:             &clientv3.AuthConfig{Username: d.User, Password: d.Password},
		Secure: &clientv3.SecureConfig{
			Cert: d.CertFile, Key: d.KeyFile, Cacert: d.CAFile,
			InsecureTransport: !d.RequireTLS, InsecureSkipVerify: d.SkipVerify,
		},
	}, zap.NewNop())
	if err != nil {
		return nil, err
	}
	cfg.Context = ctx
	cfg.Logger = zap.NewNop()
	return clientv3.New(*cfg)
}
