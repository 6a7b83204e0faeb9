package config

import "time"

// An option is one flag, with its ETCD_* variable and its YAML key.
type option struct {
	name     string
	value    value
	fallback string // the default, as the manual shows it
	help     string
}

type section struct {
	title   string
	options []option
}

const noEffectTitle = "Accepted without effect"

// sections is the table of all options, bound to the fields of one Invocation.
func (v *Invocation) sections() []section {
	c, d := &v.Config, &v.Config.Discovery
	return []section{
		{"Member", []option{
			{"name", text("NAME", &c.Name), "default", "The member's name in the cluster."},
			{"data-dir", text("DIR", &c.DataDir), "NAME.etcd", "Where the data is kept."},
			{"wal-dir", text("DIR", &c.WALDir), "", "Where the Raft log is kept, if not in the data directory."},
			{"in-memory", boolean(&c.InMemory), "", "Keep everything in memory, and lose it on exit."},
			{"config-file", text("FILE", &v.configFile), "", "Take all settings from this YAML file, and none from flags or variables."},
			{"version", boolean(&v.PrintVersion), "", "Print the version and exit."},
		}},
		{"Ports", []option{
			{"listen-client-urls", list("URLS", &c.ListenClientURLs), defaultClientURL, "Where to serve etcd's API, or none to turn it off."},
			{"listen-client-http-urls", list("URLS", &c.ListenClientHTTPURLs), "", "Serve the HTTP routes here, and only gRPC on the client URLs."},
			{"listen-metrics-urls", list("URLS", &c.ListenMetricsURLs), "", "More ports, for metrics and health only."},
			{"listen-peer-urls", list("URLS", &c.ListenPeerURLs), defaultPeerURL, "Where to serve other members."},
			{"listen-sql-urls", list("URLS", &c.ListenSQLURLs), defaultSQLURL, "Where to serve SQL. There is no default when --listen-client-urls has a URL."},
			{"advertise-client-urls", list("URLS", &c.AdvertiseClientURLs), "the listen URLs", "Where clients are told to find etcd's API."},
			{"initial-advertise-peer-urls", list("URLS", &c.AdvertisePeerURLs), "the listen URLs", "Where other members are told to find this one."},
			{"advertise-sql-urls", list("URLS", &c.AdvertiseSQLURLs), "the listen URLs", "Where clients are told to find SQL."},
		}},
		{"Cluster", []option{
			{"initial-cluster", text("NAME=URL,...", &c.InitialCluster), "this member alone", "The members and their peer URLs. Ignored once the member has data."},
			{"initial-cluster-state", either(&c.JoinExisting, "new", "existing"), "new", "Found a cluster, or join one that this member was added to."},
			{"initial-cluster-token", text("TEXT", &c.InitialClusterToken), "etcd-cluster", "Tells apart clusters that have the same peer URLs."},
			{"force-new-cluster", boolean(&c.ForceNewCluster), "", "Keep the data and drop every other member."},
			{"strict-reconfig-check", inverted(&c.SkipReconfigCheck), "true", "Refuse membership changes that would lose the quorum."},
			{"max-learners", zeroIsOff(count, &c.MaxLearners), "1", "The most members without a vote."},
			{"heartbeat-interval", countOf(time.Millisecond, "MILLISECONDS", &c.HeartbeatInterval), "100", "The time between the leader's heartbeats."},
			{"election-timeout", countOf(time.Millisecond, "MILLISECONDS", &c.ElectionTimeout), "1000", "The silence after which a leader is replaced: at least five heartbeats, at most 50 s."},
			{"corrupt-check-time", duration(&c.CorruptCheckInterval), "5m", "The time between comparisons of the members' state."},
		}},
		{"Discovery", []option{
			{"discovery-srv", text("DOMAIN", &d.SRVDomain), "", "Find the founding members in this domain's SRV records."},
			{"discovery-srv-name", text("NAME", &d.SRVName), "", "A suffix to the SRV service name."},
			{"discovery-token", text("TEXT", &d.Token), "", "Meet the founding members under this token in another cluster."},
			{"discovery-endpoints", list("URLS", &d.Endpoints), "", "That cluster's client URLs."},
			{"discovery-user", text("NAME[:PASSWORD]", &d.User), "", "The user there."},
			{"discovery-password", text("TEXT", &d.Password), "", "The user's password."},
			{"discovery-cert", text("FILE", &d.CertFile), "", "The certificate to present there."},
			{"discovery-key", text("FILE", &d.KeyFile), "", "Its key."},
			{"discovery-cacert", text("FILE", &d.CAFile), "", "The authorities to trust there."},
			{"discovery-insecure-transport", inverted(&d.RequireTLS), "true", "Allow a connection without TLS."},
			{"discovery-insecure-skip-tls-verify", boolean(&d.SkipVerify), "", "Trust any certificate."},
			{"discovery-dial-timeout", duration(&d.DialTimeout), "2s", "The limit on connecting."},
			{"discovery-request-timeout", duration(&d.RequestTimeout), "5s", "The limit on one attempt to register."},
			{"discovery-keepalive-time", duration(&d.KeepAliveTime), "2s", "The time between pings."},
			{"discovery-keepalive-timeout", duration(&d.KeepAliveTimeout), "6s", "The limit on a ping."},
		}},
		{"Storage", []option{
			{"memory-budget", size(&c.MemoryBudget), "a quarter of the machine or its cgroup", "Bounds the caches, the buffers and clients' work. Resident memory stays within 1.25 times this."},
			{"quota-backend-bytes", size(&c.QuotaBytes), "none", "Raise the NOSPACE alarm at this size."},
			{"disk-reserve", zeroIsOff(size, &c.DiskReserve), "256MiB", "What is kept free of the disk. With less, a member steps aside, or raises the NOSPACE alarm."},
			{"auto-compaction-mode", either(&v.compactByRevision, "periodic", "revision"), "periodic", "How to read the retention."},
			{"auto-compaction-retention", text("AMOUNT", &v.compactionRetention), "0, which keeps all", "The key history to keep: a duration or a number of hours, or a number of revisions."},
			{"sql-history-retention", duration(&c.SQLHistoryRetention), "1h", "How far back tables can be read."},
			{"snapshot-count", count(&c.SnapshotCount), "10000", "The applied log entries that may gather before the log is cut."},
			{"snapshot-catchup-entries", count(&c.SnapshotCatchUpEntries), "0", "The entries kept after a cut, for slow followers; 0 keeps log in proportion to the store."},
			{"max-wals", zeroIsOff(count, &c.MaxWALs), "0", "The most log files kept that hold only applied entries; 0 is no bound."},
			{"max-snapshots", zeroIsOff(count, &c.MaxSnapshots), "5", "The most snapshots in transfer at once; 0 is no bound."},
		}},
		{"Requests", []option{
			{"max-request-bytes", count(&c.MaxRequestBytes), "1572864", "The largest etcd request, up to 256 MiB."},
			{"max-txn-ops", count(&c.MaxTxnOps), "128", "The most operations in one etcd transaction."},
			{"max-concurrent-streams", count(&c.MaxConcurrentStreams), "no bound", "The most calls at once on one connection."},
			{"sql-max-connections", count(&c.SQLMaxConnections), "5000", "The SQL sessions that the member serves at once."},
			{"watch-progress-notify-interval", duration(&c.WatchProgressInterval), "10m", "The time between progress notices to an idle watcher."},
			{"grpc-keepalive-min-time", duration(&c.KeepAliveMinTime), "5s", "The least time that a client must leave between pings."},
			{"grpc-keepalive-interval", zeroIsOff(duration, &c.KeepAliveInterval), "2h", "Ping a client after this much silence; 0 is never."},
			{"grpc-keepalive-timeout", zeroIsOff(duration, &c.KeepAliveTimeout), "20s", "Drop a client that leaves a ping unanswered this long; 0 is never."},
			{"enable-grpc-gateway", inverted(&c.DisableGateway), "true", "Serve the API as JSON under /v3/."},
		}},
		{"Client security", append(tlsOptions("", &c.ClientTLS), []option{
			{"client-crl-file", text("FILE", &c.ClientTLS.CRLFile), "", "Revoked client certificates."},
			{"client-cert-allowed-cn", list("NAMES", &c.ClientTLS.AllowedCNs), "", "Admit only certificates with one of these common names."},
			{"client-cert-allowed-hostname", list("NAMES", &c.ClientTLS.AllowedHostnames), "", "Admit only certificates for one of these hosts."},
			{"cors", list("ORIGINS", &c.CORS), "none", "The origins whose web pages may call the HTTP routes, or *."},
			{"host-whitelist", list("NAMES", &c.HostWhitelist), "its own names on loopback, else any", "The Host headers that a plain HTTP port takes, or *."},
			{"auth-token", text("SPEC", &c.AuthToken), "simple", "simple, or jwt,sign-method=RS256,priv-key=FILE,pub-key=FILE,ttl=5m."},
			{"auth-token-ttl", countOf(time.Second, "SECONDS", &c.AuthTokenTTL), "300", "The time after which an unused simple token expires."},
			{"bcrypt-cost", count(&c.BcryptCost), "10", "The work factor of password hashes."},
			{"sql-password-file", text("FILE", &c.SQLPasswordFile), "", "The password of the SQL user postgres. " + sqlPasswordVariable + " gives it directly."},
			{"sql-client-cert-auth", choice((*string)(&c.SQLClientCertAuth), "off", "optional", "required"), "as on etcd's port", "Whether SQL asks for a certificate. Its common name is then a user."},
			{"sql-trusted-ca-file", text("FILE", &c.SQLTrustedCAFile), "", "The authorities of SQL's clients, in place of --trusted-ca-file. A certificate is then required by default."},
		}...)},
		{"Peer security", append(tlsOptions("peer-", &c.PeerTLS), []option{
			{"peer-secret-file", text("FILE", &c.PeerSecretFile), "", "A random line of 16 characters or more, which all members must know. " + peerSecretVariable + " gives it directly."},
			{"peer-crl-file", text("FILE", &c.PeerTLS.CRLFile), "", "Revoked peer certificates."},
			{"peer-cert-allowed-cn", list("NAMES", &c.PeerTLS.AllowedCNs), "", "Admit only certificates with one of these common names."},
			{"peer-cert-allowed-hostname", list("NAMES", &c.PeerTLS.AllowedHostnames), "", "Admit only certificates for one of these hosts."},
			{"peer-skip-client-san-verification", boolean(&c.PeerTLS.SkipClientSANCheck), "", "Admit a peer whose certificate does not name its address."},
		}...)},
		{"TLS on all ports", []option{
			{"tls-min-version", text("VERSION", &c.TLSMinVersion), "TLS1.2", "TLS1.2 or TLS1.3."},
			{"tls-max-version", text("VERSION", &c.TLSMaxVersion), "the newest", "TLS1.2 or TLS1.3."},
			{"cipher-suites", list("NAMES", &c.CipherSuites), "Go's choice", "The TLS 1.2 suites to allow."},
			{"self-signed-cert-validity", count(&c.SelfSignedCertYears), "1", "The life of generated certificates, in years."},
		}},
		{"Logs and metrics", []option{
			{"log-level", choice(&v.LogLevel, "debug", "info", "warn", "error", "panic", "fatal"), "info", "The least severe level to log."},
			{"log-format", choice(&v.LogFormat, "json", "console"), "console on a terminal, else json", "The form of log lines."},
			{"log-outputs", list("TARGETS", &v.LogOutputs), "stderr", "stderr, stdout or files to append to."},
			{"enable-log-rotation", boolean(&v.RotateLogs), "", "Rotate the log files."},
			{"log-rotation-config-json", text("JSON", &v.LogRotation), `{"maxsize": 100}`, "maxsize (MB), maxage (days), maxbackups, localtime and compress."},
			{"warning-unary-request-duration", duration(&c.SlowRequestThreshold), "300ms", "Log requests that take longer."},
			{"sql-slow-query-duration", duration(&c.SQLSlowQuery), "5s", "Log SQL queries that take longer, without their values."},
			{"metrics", either(&c.ExtensiveMetrics, "basic", "extensive"), "basic", "extensive adds a latency histogram for each RPC."},
			{"enable-pprof", boolean(&c.EnablePprof), "", "Serve Go's profiles under /debug/pprof/ on the client ports."},
		}},
		{"Gone with etcd's v2 API", []option{
			{"enable-v2", boolean(&v.wantsV2), "", "Only warns: there is no v2 API."},
			{"discovery", refused("v2 discovery is gone: use --discovery-token and --discovery-endpoints"), "", "Refused. Use --discovery-token and --discovery-endpoints."},
			{"discovery-proxy", refused("v2 discovery is gone: use --discovery-endpoints, with HTTPS_PROXY for a proxy"), "", "Refused. Use --discovery-endpoints, with HTTPS_PROXY."},
			{"proxy", refused("the v2 proxy is gone: give clients the members' URLs, or run etcd's grpc-proxy", "off"), "off", "Refused unless off."},
		}},
		{noEffectTitle, withoutEffect()},
	}
}

func tlsOptions(prefix string, t *TLS) []option {
	return []option{
		{prefix + "cert-file", text("FILE", &t.CertFile), "", "The member's certificate."},
		{prefix + "key-file", text("FILE", &t.KeyFile), "", "Its key."},
		{prefix + "client-cert-file", text("FILE", &t.ClientCertFile), "", "Another certificate, for connections that the member opens."},
		{prefix + "client-key-file", text("FILE", &t.ClientKeyFile), "", "Its key."},
		{prefix + "trusted-ca-file", text("FILE", &t.TrustedCAFile), "", "The authorities to trust. Everyone who connects then needs a certificate."},
		{prefix + "client-cert-auth", boolean(&t.ClientCertAuth), "", "Require a certificate. A client's common name is its user."},
		{prefix + "auto-tls", boolean(&t.Auto), "", "Use a self-signed certificate, made at each start."},
	}
}

// withoutEffect lists etcd's options that tune machinery which we do not have.
func withoutEffect() []option {
	var options []option
	for _, group := range []struct {
		value value
		names []string
	}{
		{anySwitch(), []string{
			"compact-hash-check-enabled", "enable-distributed-tracing", "enable-lease-checkpoint",
			"enable-lease-checkpoint-persist", "initial-corrupt-check", "initial-election-tick-advance", "memory-mlock",
			"pre-vote", "socket-reuse-address", "socket-reuse-port", "stop-grpc-service-on-defrag",
			"txn-mode-write-with-shared-buffer", "unsafe-no-fsync",
		}},
		{anyCount(), []string{
			"backend-batch-limit", "bootstrap-defrag-threshold-megabytes", "compaction-batch-limit",
			"distributed-tracing-sampling-rate", "proxy-dial-timeout", "proxy-failure-wait", "proxy-read-timeout",
			"proxy-refresh-interval", "proxy-write-timeout",
		}},
		{anyDuration(), []string{
			"backend-batch-interval", "compact-hash-check-time", "compaction-sleep-interval", "downgrade-check-time",
			"raft-read-timeout", "raft-write-timeout", "warning-apply-duration",
		}},
		{anyText(), []string{
			"backend-bbolt-freelist-type", "discovery-fallback", "distributed-tracing-address",
			"distributed-tracing-instance-id", "distributed-tracing-service-name", "feature-gates", "logger", "v2-deprecation",
		}},
	} {
		for _, name := range group.names {
			options = append(options, option{name: name, value: group.value})
		}
	}
	return options
}

// oldSpellings are names that deployments still pass. Besides these, every
// option also answers to "experimental-" and its name.
var oldSpellings = map[string]string{
	"ca-file":      "trusted-ca-file",
	"peer-ca-file": "peer-trusted-ca-file",
	"log-output":   "log-outputs",
}

// nestedKeys maps the YAML keys that etcd nests to their options.
var nestedKeys = map[string]string{
	"client-transport-security.allowed-cn":       "client-cert-allowed-cn",
	"client-transport-security.allowed-hostname": "client-cert-allowed-hostname",
	"client-transport-security.crl-file":         "client-crl-file",
	"peer-transport-security.allowed-cn":         "peer-cert-allowed-cn",
	"peer-transport-security.allowed-hostname":   "peer-cert-allowed-hostname",
	"discovery-config.client.auth.username":      "discovery-user",
}

// nestedPrefixes gives the rule for all other nested keys: the innermost key
// follows this prefix in the option's name.
var nestedPrefixes = map[string]string{
	"client-transport-security": "",
	"peer-transport-security":   "peer-",
	"discovery-config":          "discovery-",
	"socket-options":            "socket-",
}
