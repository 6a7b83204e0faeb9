package node

import "github.com/quoratedb/quorate/internal/peer"

// The calls that members make to one another. The numbers are part of the peer protocol.
const (
	// These go to the leader.
	MethodRenewLeases     peer.Method = 1
	MethodLeaseTimeToLive peer.Method = 2
	MethodCheckPromotable peer.Method = 3

	// These go to any member.
	MethodStateHash     peer.Method = 4
	MethodAppliedIndex  peer.Method = 5
	MethodDate          peer.Method = 6
	MethodOpenPeerURL   peer.Method = 7
	MethodDiskReport    peer.Method = 8  // since protocol version 2
	MethodSnapshotOffer peer.Method = 9  // since protocol version 2
	MethodProgress      peer.Method = 10 // since protocol version 2
	MethodSQLSessions   peer.Method = 38
	MethodCheckToken    peer.Method = 96

	// These go to the leader of one term, and their requests start with that term.
	MethodAcquireLocks    peer.Method = 32
	MethodReleaseLocks    peer.Method = 33
	MethodCommit          peer.Method = 34
	MethodFinishReacquire peer.Method = 35
	MethodSequence        peer.Method = 36
	MethodListLocks       peer.Method = 37
	MethodReacquireLocks  peer.Method = 39 // since protocol version 2
)
