package grpcerr

import (
	"context"
	"errors"
	"testing"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/coreerr"
)

// etcd's clients recognize an error by its code and its text.
func TestCoreErrorsBecomeEtcds(t *testing.T) {
	for ours, theirs := range map[error]error{
		coreerr.ErrTimeout:              rpctypes.ErrGRPCTimeout,
		coreerr.ErrStopped:              rpctypes.ErrGRPCStopped,
		coreerr.ErrCanceled:             rpctypes.ErrGRPCCanceled,
		coreerr.ErrNotLeader:            rpctypes.ErrGRPCNotLeader,
		coreerr.ErrLeaderChanged:        rpctypes.ErrGRPCLeaderChanged,
		coreerr.ErrOverloaded:           rpctypes.ErrGRPCRequestTooManyRequests,
		coreerr.ErrNoSpace:              rpctypes.ErrGRPCNoSpace,
		coreerr.ErrCorrupt:              rpctypes.ErrGRPCCorrupt,
		coreerr.ErrNotCapable:           rpctypes.ErrGRPCNotCapable,
		coreerr.ErrKeyNotFound:          rpctypes.ErrGRPCKeyNotFound,
		coreerr.ErrCompacted:            rpctypes.ErrGRPCCompacted,
		coreerr.ErrFutureRevision:       rpctypes.ErrGRPCFutureRev,
		coreerr.ErrLeaseNotFound:        rpctypes.ErrGRPCLeaseNotFound,
		coreerr.ErrLeaseExists:          rpctypes.ErrGRPCLeaseExist,
		coreerr.ErrLeaseTTLTooLarge:     rpctypes.ErrGRPCLeaseTTLTooLarge,
		coreerr.ErrMemberExists:         rpctypes.ErrGRPCMemberExist,
		coreerr.ErrMemberNotFound:       rpctypes.ErrGRPCMemberNotFound,
		coreerr.ErrMemberNotLearner:     rpctypes.ErrGRPCMemberNotLearner,
		coreerr.ErrTooFewStarted:        rpctypes.ErrGRPCMemberNotEnoughStarted,
		coreerr.ErrPeerURLExists:        rpctypes.ErrGRPCPeerURLExist,
		coreerr.ErrTooManyLearners:      rpctypes.ErrGRPCTooManyLearners,
		coreerr.ErrLearnerNotReady:      rpctypes.ErrGRPCLearnerNotReady,
		coreerr.ErrUnhealthy:            rpctypes.ErrGRPCUnhealthy,
		coreerr.ErrBadTransferee:        rpctypes.ErrGRPCBadLeaderTransferee,
		coreerr.ErrAuthFailed:           rpctypes.ErrGRPCAuthFailed,
		coreerr.ErrAuthNotEnabled:       rpctypes.ErrGRPCAuthNotEnabled,
		coreerr.ErrAuthOldRevision:      rpctypes.ErrGRPCAuthOldRevision,
		coreerr.ErrInvalidAuthChange:    rpctypes.ErrGRPCInvalidAuthMgmt,
		coreerr.ErrInvalidAuthToken:     rpctypes.ErrGRPCInvalidAuthToken,
		coreerr.ErrPermissionDenied:     rpctypes.ErrGRPCPermissionDenied,
		coreerr.ErrPermissionNotGiven:   rpctypes.ErrGRPCPermissionNotGiven,
		coreerr.ErrPermissionNotGranted: rpctypes.ErrGRPCPermissionNotGranted,
		coreerr.ErrRoleExists:           rpctypes.ErrGRPCRoleAlreadyExist,
		coreerr.ErrRoleEmpty:            rpctypes.ErrGRPCRoleEmpty,
		coreerr.ErrRoleNotFound:         rpctypes.ErrGRPCRoleNotFound,
		coreerr.ErrRoleNotGranted:       rpctypes.ErrGRPCRoleNotGranted,
		coreerr.ErrNoRootRole:           rpctypes.ErrGRPCRootRoleNotExist,
		coreerr.ErrNoRootUser:           rpctypes.ErrGRPCRootUserNotExist,
		coreerr.ErrUserExists:           rpctypes.ErrGRPCUserAlreadyExist,
		coreerr.ErrUserEmpty:            rpctypes.ErrGRPCUserEmpty,
		coreerr.ErrUserNotFound:         rpctypes.ErrGRPCUserNotFound,
	} {
		if got := FromCore(ours); !errors.Is(got, theirs) {
			t.Errorf("got %v, want %v", got, theirs)
		}
	}
}

// The first release sent gRPC's codes between members, and must understand a newer member's errors.
func TestKindsKeepTheFirstReleasesNumbers(t *testing.T) {
	for kind, code := range codeOf {
		if uint32(kind) != uint32(code) {
			t.Errorf("the kind for %v has the number %d", code, kind)
		}
	}
}

func TestOtherErrorsPassUnchanged(t *testing.T) {
	for _, err := range []error{nil, context.Canceled, rpctypes.ErrGRPCEmptyKey} {
		if got := FromCore(err); !errors.Is(got, err) {
			t.Errorf("%v became %v", err, got)
		}
	}
}
