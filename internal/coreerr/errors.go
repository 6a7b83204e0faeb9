package coreerr

// ErrNoRoomToDeleteRows refuses a large DELETE, which copies its rows into history before any space is freed.
var ErrNoRoomToDeleteRows = New(Exhausted, "the disk has no room for the history of so many rows; use TRUNCATE, or delete them in parts")

// The other errors have etcd's texts, by which etcd's clients recognize them.

// The member or the cluster could not serve the request. After ErrTimeout, ErrStopped or
// ErrCanceled, a command may still take effect.
var (
	ErrTimeout       = New(Unavailable, "etcdserver: request timed out")
	ErrStopped       = New(Unavailable, "etcdserver: server stopped")
	ErrCanceled      = New(Canceled, "etcdserver: request canceled")
	ErrNotLeader     = New(WrongState, "etcdserver: not leader")
	ErrLeaderChanged = New(Unavailable, "etcdserver: leader changed")
	ErrOverloaded    = New(Exhausted, "etcdserver: too many requests")
	ErrNoSpace       = New(Exhausted, "etcdserver: mvcc: database space exceeded")
	ErrCorrupt       = New(Corrupt, "etcdserver: corrupt cluster")
	ErrNotCapable    = New(WrongState, "etcdserver: not capable")
)

// Refusals of requests about keys and leases.
var (
	ErrKeyNotFound      = New(Invalid, "etcdserver: key not found")
	ErrCompacted        = New(OutOfRange, "etcdserver: mvcc: required revision has been compacted")
	ErrFutureRevision   = New(OutOfRange, "etcdserver: mvcc: required revision is a future revision")
	ErrLeaseNotFound    = New(NotFound, "etcdserver: requested lease not found")
	ErrLeaseExists      = New(WrongState, "etcdserver: lease already exists")
	ErrLeaseTTLTooLarge = New(OutOfRange, "etcdserver: too large lease TTL")
)

// Refusals of changes to the membership or the leadership.
var (
	ErrMemberExists     = New(WrongState, "etcdserver: member ID already exist")
	ErrMemberNotFound   = New(NotFound, "etcdserver: member not found")
	ErrMemberNotLearner = New(WrongState, "etcdserver: can only promote a learner member")
	ErrTooFewStarted    = New(WrongState, "etcdserver: re-configuration failed due to not enough started members")
	ErrPeerURLExists    = New(WrongState, "etcdserver: Peer URLs already exists")
	ErrTooManyLearners  = New(WrongState, "etcdserver: too many learner members in cluster")
	ErrLearnerNotReady  = New(WrongState, "etcdserver: can only promote a learner member which is in sync with leader")
	ErrUnhealthy        = New(Unavailable, "etcdserver: unhealthy cluster")
	ErrBadTransferee    = New(WrongState, "etcdserver: bad leader transferee")
)

// Refusals about users, roles and their permissions.
var (
	ErrAuthFailed           = New(Invalid, "etcdserver: authentication failed, invalid user ID or password")
	ErrAuthNotEnabled       = New(WrongState, "etcdserver: authentication is not enabled")
	ErrAuthOldRevision      = New(Invalid, "etcdserver: revision of auth store is old")
	ErrInvalidAuthChange    = New(Invalid, "etcdserver: invalid auth management")
	ErrInvalidAuthToken     = New(Unauthenticated, "etcdserver: invalid auth token")
	ErrPermissionDenied     = New(Denied, "etcdserver: permission denied")
	ErrPermissionNotGiven   = New(Invalid, "etcdserver: permission not given")
	ErrPermissionNotGranted = New(WrongState, "etcdserver: permission is not granted to the role")
	ErrRoleExists           = New(WrongState, "etcdserver: role name already exists")
	ErrRoleEmpty            = New(Invalid, "etcdserver: role name is empty")
	ErrRoleNotFound         = New(WrongState, "etcdserver: role name not found")
	ErrRoleNotGranted       = New(WrongState, "etcdserver: role is not granted to the user")
	ErrNoRootRole           = New(WrongState, "etcdserver: root user does not have root role")
	ErrNoRootUser           = New(WrongState, "etcdserver: root user does not exist")
	ErrUserExists           = New(WrongState, "etcdserver: user name already exists")
	ErrUserEmpty            = New(Invalid, "etcdserver: user name is empty")
	ErrUserNotFound         = New(WrongState, "etcdserver: user name not found")
)
