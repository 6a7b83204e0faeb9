// Package config says how a member is set up, and turns that into the things
// that it starts from: bound listeners, TLS settings and the initial cluster.
//
// Each setting is declared once, in the table in options.go, and reaches a
// Config from a flag, an ETCD_* variable or a YAML key alike. A member starts
// in three steps, of which only the later two touch the network:
//
//	cfg, err := cfg.Resolve()           // defaults and validation
//	listeners, err := cfg.Listen()      // binds, and fills in ports that were 0
//	members, err := cfg.InitialMembers(ctx) // only with an empty data directory
package config

import (
	"log/slog"
	"net"
	"time"
)

// Config describes one member. The zero value is a durable one-member cluster
// on the default loopback ports, and a zero field means its default. Most
// fields are the etcd flag of the same name.
type Config struct {
	// Name identifies the member in InitialCluster. Default "default".
	Name string
	// DataDir holds the member's data. Default Name + ".etcd".
	DataDir string
	// WALDir holds the Raft log, if it is not to be in DataDir.
	WALDir string
	// InMemory keeps everything in memory, and loses it on Close.
	InMemory bool
	// Logger receives the member's log. By default it is discarded.
	Logger *slog.Logger
	// SpareProcessors, if set, lets heavy SQL use all of GOMAXPROCS, and is called again and again while it
	// does. It should raise GOMAXPROCS meanwhile. By default one processor is left to other work.
	SpareProcessors func()
	// HeapOverBudget, if set, is asked every few milliseconds of a heavy SQL statement, which fails if it
	// reports true. That is a last resort against memory that MemoryBudget's accounts have missed.
	HeapOverBudget func() bool

	// NoListeners opens no port at all, for a one-member cluster that is
	// used only from its own process.
	NoListeners bool
	// ListenClientURLs serve etcd's API. Default http://localhost:2379.
	// The single entry "none" opens no port for it.
	// In all listen URLs, port 0 picks a free port.
	ListenClientURLs []string
	// ListenClientHTTPURLs take the HTTP routes away from ListenClientURLs.
	ListenClientHTTPURLs []string
	// ListenMetricsURLs serve only metrics and health.
	ListenMetricsURLs []string
	// ListenPeerURLs serve other members. Default http://localhost:2380.
	ListenPeerURLs []string
	// ListenSQLURLs serve SQL, as postgres://HOST:PORT. The default is
	// postgres://localhost:5479, or none if ListenClientURLs has a URL.
	ListenSQLURLs []string
	// The advertised URLs default to the ones listened on.
	AdvertiseClientURLs, AdvertisePeerURLs, AdvertiseSQLURLs []string

	// InitialCluster lists the founding members as "name=peerURL,...". By
	// default it is this member alone. Like JoinExisting and Discovery, it is
	// ignored once the member has data.
	InitialCluster string
	// InitialClusterToken tells clusters apart. Default "etcd-cluster".
	InitialClusterToken string
	// JoinExisting joins a running cluster to which this member was added.
	JoinExisting bool
	// ForceNewCluster keeps the data and drops every other member.
	ForceNewCluster bool
	// Discovery finds the founding members, in place of InitialCluster.
	Discovery Discovery
	// SkipReconfigCheck allows membership changes that would lose the quorum.
	SkipReconfigCheck bool
	// MaxLearners bounds the members without a vote. Default 1; negative is none.
	MaxLearners int

	// HeartbeatInterval defaults to 100 ms and ElectionTimeout to 1 s.
	HeartbeatInterval, ElectionTimeout time.Duration
	// SnapshotCount is how many applied log entries may gather before the log
	// is cut, and SnapshotCatchUpEntries how many are then kept for slow
	// followers. The defaults are 10,000, and log in proportion to the store.
	SnapshotCount, SnapshotCatchUpEntries int
	// MaxWALs, if positive, bounds the log files kept that hold only applied entries.
	// MaxSnapshots bounds the snapshots in transfer. Default 5; negative is no bound.
	MaxWALs, MaxSnapshots int

	// MemoryBudget bounds the caches, the buffers and clients' work, in bytes. Default 256 MiB.
	MemoryBudget int64
	// QuotaBytes raises the NOSPACE alarm at this size. Default none.
	QuotaBytes int64
	// DiskReserve raises the NOSPACE alarm when fewer bytes of the disk are
	// free. Default 256 MiB; negative is none.
	DiskReserve int64
	// AutoCompactionPeriod keeps this much key history, or else
	// AutoCompactionRevisions this many revisions. By default all is kept.
	AutoCompactionPeriod    time.Duration
	AutoCompactionRevisions int64
	// SQLHistoryRetention is how far back tables can be read. Default 1 h.
	SQLHistoryRetention time.Duration
	// CorruptCheckInterval is the time between comparisons of the members'
	// state. Default 5 min.
	CorruptCheckInterval time.Duration

	// MaxRequestBytes bounds one etcd request. Default 1.5 MiB.
	MaxRequestBytes int
	// MaxTxnOps bounds the operations in one etcd transaction. Default 128.
	MaxTxnOps int
	// MaxConcurrentStreams bounds the calls on one connection. Default none.
	MaxConcurrentStreams int
	// WatchProgressInterval is the time between the progress notices that a
	// watcher may ask for. Default 10 min, and at least 100 ms.
	WatchProgressInterval time.Duration
	// KeepAliveMinTime is the least time that a client must leave between
	// pings. Default 5 s.
	KeepAliveMinTime time.Duration
	// An idle client is pinged after KeepAliveInterval and dropped after
	// KeepAliveTimeout more. Defaults 2 h and 20 s; negative means never.
	KeepAliveInterval, KeepAliveTimeout time.Duration
	// SlowRequestThreshold logs requests that take longer. Default 300 ms.
	SlowRequestThreshold time.Duration
	// SQLSlowQuery logs SQL queries that take longer, without their values. Default 5 s.
	SQLSlowQuery time.Duration
	// SQLMaxConnections is how many SQL sessions the member serves at once. Default 5,000.
	SQLMaxConnections int
	// DisableGateway turns the JSON form of etcd's API off.
	DisableGateway bool
	// ExtensiveMetrics adds a latency histogram for each RPC.
	ExtensiveMetrics bool
	// EnablePprof serves Go's profiles under /debug/pprof/.
	EnablePprof bool

	// ClientTLS secures the etcd and SQL ports, and PeerTLS the peer ports.
	ClientTLS, PeerTLS TLS
	// CipherSuites are Go's names of the TLS 1.2 suites to allow.
	CipherSuites []string
	// TLSMinVersion and TLSMaxVersion are "TLS1.2" or "TLS1.3".
	TLSMinVersion, TLSMaxVersion string
	// SelfSignedCertYears is the life of generated certificates. Default 1.
	SelfSignedCertYears int
	// CORS lists the origins whose pages may call the HTTP routes, or "*".
	CORS []string
	// HostWhitelist lists the Host headers that plain HTTP listeners take, or
	// "*". By default a loopback listener takes only its own names.
	HostWhitelist []string
	// AuthToken is "simple", the default, or "jwt" with its options.
	AuthToken string
	// AuthTokenTTL expires an unused simple token. Default 5 min.
	AuthTokenTTL time.Duration
	// BcryptCost is the work factor of password hashes. Default 10.
	BcryptCost int
	// SQLPassword is the password of the SQL user postgres.
	// Resolve reads it from SQLPasswordFile, if that is given.
	SQLPassword, SQLPasswordFile string
	// SQLClientCertAuth is "off", "optional" or "required", if the SQL port is
	// not to treat clients' certificates as ClientTLS says.
	SQLClientCertAuth CertificateRule
	// SQLTrustedCAFile holds the authorities of SQL's clients, if they are not
	// those of ClientTLS. By default it requires a certificate.
	SQLTrustedCAFile string
	// PeerSecret is what members prove to each other that they know.
	// Resolve reads it from PeerSecretFile, if that is given.
	PeerSecret, PeerSecretFile string
}

// TLS holds the certificates and rules of one kind of port. The files are read
// again when they change.
type TLS struct {
	// CertFile and KeyFile are the member's own certificate.
	CertFile, KeyFile string
	// ClientCertFile and ClientKeyFile replace them when the member dials.
	ClientCertFile, ClientKeyFile string
	// TrustedCAFile holds the authorities of the other side. As in etcd,
	// setting it requires a certificate from everyone who connects.
	TrustedCAFile string
	// ClientCertAuth also takes a certificate's common name as the user.
	ClientCertAuth bool
	// CRLFile lists revoked certificates.
	CRLFile string
	// AllowedCNs, or else AllowedHostnames, admit only certificates that
	// bear one of these names.
	AllowedCNs, AllowedHostnames []string
	// SkipClientSANCheck admits a peer whose certificate does not name the
	// address that it connects from.
	SkipClientSANCheck bool
	// Auto makes a self-signed certificate, which encrypts but proves nothing.
	Auto bool
}

// Discovery finds the founding members in DNS or through another cluster.
type Discovery struct {
	// SRVDomain has _etcd-server[-ssl][-SRVName]._tcp records for the members.
	SRVDomain, SRVName string
	// Resolver looks them up. Default net.DefaultResolver.
	Resolver *net.Resolver

	// Endpoints are client URLs of a cluster where members register under Token.
	Endpoints []string
	Token     string
	// User and Password sign in to that cluster.
	User, Password string
	// CertFile, KeyFile and CAFile secure the connection to it. RequireTLS
	// uses TLS even without them, and SkipVerify trusts any server.
	CertFile, KeyFile, CAFile string
	RequireTLS, SkipVerify    bool
	// Defaults 2 s, 5 s, 2 s and 6 s.
	DialTimeout, RequestTimeout, KeepAliveTime, KeepAliveTimeout time.Duration
}
