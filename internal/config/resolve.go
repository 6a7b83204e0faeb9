package config

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/bcrypt"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/setting"
)

const (
	defaultClientURL = "http://localhost:2379"
	defaultPeerURL   = "http://localhost:2380"
	defaultSQLURL    = "postgres://localhost:5479"

	minHeartbeatsPerElection = 5
	maxElectionTimeout       = 50 * time.Second
	minProgressInterval      = 100 * time.Millisecond
	minMemoryBudget          = 16 << 20
	// One request becomes one log entry and one batch, which must stay bounded.
	maxMaxRequestBytes = 256 << 20
)

// Resolve returns c with every default filled in, or the first thing that is
// wrong with it. Errors name settings by their flags.
func (c Config) Resolve() (Config, error) {
	c.fillDefaults()
	for _, check := range []func() error{c.checkURLs, c.checkBootstrap, c.checkLimits, c.checkSecurity, c.checkSQLCertificates, c.readSecrets} {
		if err := check(); err != nil {
			return Config{}, setting.Wrong(err)
		}
	}
	return c, nil
}

func setDefault[T comparable](field *T, value T) { *field = cmp.Or(*field, value) }

func (c *Config) fillDefaults() {
	setDefault(&c.Name, "default")
	if !c.InMemory {
		setDefault(&c.DataDir, c.Name+".etcd")
	}
	setDefault(&c.Logger, slog.New(slog.DiscardHandler))
	if !c.NoListeners {
		if len(c.ListenSQLURLs) == 0 && len(c.clientURLs()) == 0 {
			c.ListenSQLURLs = []string{defaultSQLURL}
		}
		if len(c.ListenClientURLs) == 0 {
			c.ListenClientURLs = []string{defaultClientURL}
		}
		if len(c.ListenPeerURLs) == 0 {
			c.ListenPeerURLs = []string{defaultPeerURL}
		}
	}
	c.InitialClusterToken = cmp.Or(c.Discovery.Token, c.InitialClusterToken, "etcd-cluster")
	setDefault(&c.MaxLearners, 1)
	setDefault(&c.HeartbeatInterval, 100*time.Millisecond)
	setDefault(&c.ElectionTimeout, time.Second)
	setDefault(&c.SnapshotCount, 10_000)
	setDefault(&c.MaxSnapshots, 5)
	setDefault(&c.MemoryBudget, 256<<20)
	c.QuotaBytes = max(c.QuotaBytes, 0)
	setDefault(&c.DiskReserve, 256<<20)
	setDefault(&c.SQLHistoryRetention, time.Hour)
	setDefault(&c.CorruptCheckInterval, 5*time.Minute)
	setDefault(&c.MaxRequestBytes, 1536<<10)
	setDefault(&c.MaxTxnOps, 128)
	c.WatchProgressInterval = max(cmp.Or(c.WatchProgressInterval, 10*time.Minute), minProgressInterval)
	setDefault(&c.KeepAliveMinTime, 5*time.Second)
	setDefault(&c.KeepAliveInterval, 2*time.Hour)
	setDefault(&c.KeepAliveTimeout, 20*time.Second)
	setDefault(&c.SlowRequestThreshold, 300*time.Millisecond)
	setDefault(&c.SQLSlowQuery, 5*time.Second)
	setDefault(&c.TLSMinVersion, "TLS1.2")
	setDefault(&c.SelfSignedCertYears, 1)
	setDefault(&c.AuthToken, "simple")
	setDefault(&c.AuthTokenTTL, 5*time.Minute)
	setDefault(&c.BcryptCost, bcrypt.DefaultCost)
	setDefault(&c.Discovery.Resolver, net.DefaultResolver)
	setDefault(&c.Discovery.DialTimeout, 2*time.Second)
	setDefault(&c.Discovery.RequestTimeout, 5*time.Second)
	setDefault(&c.Discovery.KeepAliveTime, 2*time.Second)
	setDefault(&c.Discovery.KeepAliveTimeout, 6*time.Second)
}

// etcdAPIOff reports whether ListenClientURLs is "none". That stays in a resolved Config, since an
// empty list would turn into the default port if it were resolved again.
func (c *Config) etcdAPIOff() bool { return slices.Equal(c.ListenClientURLs, []string{"none"}) }

func (c *Config) clientURLs() []string {
	if c.etcdAPIOff() {
		return nil
	}
	return c.ListenClientURLs
}

func (c *Config) checkURLs() error {
	if c.etcdAPIOff() && len(c.ListenClientHTTPURLs)+len(c.AdvertiseClientURLs) > 0 {
		return errors.New("--listen-client-urls none contradicts --listen-client-http-urls and --advertise-client-urls")
	}
	for _, list := range []struct {
		flag    string
		urls    []string
		schemes []string
	}{
		{"listen-client-urls", c.clientURLs(), httpSchemes},
		{"listen-client-http-urls", c.ListenClientHTTPURLs, httpSchemes},
		{"listen-metrics-urls", c.ListenMetricsURLs, httpSchemes},
		{"listen-peer-urls", c.ListenPeerURLs, httpSchemes},
		{"listen-sql-urls", c.ListenSQLURLs, sqlSchemes},
		{"advertise-client-urls", c.AdvertiseClientURLs, httpSchemes},
		{"initial-advertise-peer-urls", c.AdvertisePeerURLs, httpSchemes},
		{"advertise-sql-urls", c.AdvertiseSQLURLs, sqlSchemes},
	} {
		for _, raw := range list.urls {
			if c.NoListeners && strings.HasPrefix(list.flag, "listen") {
				return fmt.Errorf("NoListeners contradicts --%s", list.flag)
			}
			if _, err := parseEndpoint(raw, list.schemes); err != nil {
				return fmt.Errorf("--%s: %w", list.flag, err)
			}
		}
	}
	return nil
}

func (c *Config) checkBootstrap() error {
	var sources []string
	for _, source := range []struct{ flag, value string }{
		{"--initial-cluster", c.InitialCluster},
		{"--discovery-srv", c.Discovery.SRVDomain},
		{"--discovery-token", c.Discovery.Token},
	} {
		if source.value != "" {
			sources = append(sources, source.flag)
		}
	}
	switch {
	case len(sources) > 1:
		return fmt.Errorf("%s each pick the cluster: give only one", strings.Join(sources, " and "))
	case (c.Discovery.Token == "") != (len(c.Discovery.Endpoints) == 0):
		return errors.New("--discovery-token and --discovery-endpoints must be given together")
	case c.InMemory && (c.DataDir != "" || c.WALDir != ""):
		return errors.New("--in-memory contradicts --data-dir and --wal-dir")
	}
	if _, err := parseMembers(c.InitialCluster); err != nil {
		return fmt.Errorf("--initial-cluster: %w", err)
	}
	return nil
}

func (c *Config) checkLimits() error {
	for _, setting := range []struct {
		flag  string
		value int64
	}{
		{"heartbeat-interval", int64(c.HeartbeatInterval)},
		{"snapshot-count", int64(c.SnapshotCount)},
		{"snapshot-catchup-entries", int64(c.SnapshotCatchUpEntries)},
		{"auto-compaction-retention", min(int64(c.AutoCompactionPeriod), c.AutoCompactionRevisions)},
		{"sql-history-retention", int64(c.SQLHistoryRetention)},
		{"corrupt-check-time", int64(c.CorruptCheckInterval)},
		{"max-request-bytes", int64(c.MaxRequestBytes)},
		{"max-txn-ops", int64(c.MaxTxnOps)},
		{"max-concurrent-streams", int64(c.MaxConcurrentStreams)},
		{"auth-token-ttl", int64(c.AuthTokenTTL)},
		{"self-signed-cert-validity", int64(c.SelfSignedCertYears)},
	} {
		if setting.value < 0 {
			return fmt.Errorf("--%s must not be negative", setting.flag)
		}
	}
	switch {
	case c.ElectionTimeout < minHeartbeatsPerElection*c.HeartbeatInterval:
		return fmt.Errorf("--election-timeout (%v) must be at least %d times --heartbeat-interval (%v)",
			c.ElectionTimeout, minHeartbeatsPerElection, c.HeartbeatInterval)
	case c.ElectionTimeout > maxElectionTimeout:
		return fmt.Errorf("--election-timeout (%v) must be at most %v", c.ElectionTimeout, maxElectionTimeout)
	case c.MemoryBudget < minMemoryBudget:
		return fmt.Errorf("--memory-budget must be at least %d MiB", minMemoryBudget>>20)
	case c.MaxRequestBytes > maxMaxRequestBytes:
		return fmt.Errorf("--max-request-bytes must be at most %d", maxMaxRequestBytes)
	case c.AutoCompactionPeriod != 0 && c.AutoCompactionRevisions != 0:
		return errors.New("auto-compaction goes by a period or by revisions, not by both")
	}
	return nil
}

func (c *Config) checkSecurity() error {
	if c.BcryptCost < bcrypt.MinCost || c.BcryptCost > bcrypt.MaxCost {
		return fmt.Errorf("--bcrypt-cost must be from %d to %d", bcrypt.MinCost, bcrypt.MaxCost)
	}
	if _, err := auth.NewTokens(c.AuthToken, c.AuthTokenTTL); err != nil {
		return fmt.Errorf("--auth-token: %w", err)
	}
	_, err := c.baseTLS()
	return err
}
