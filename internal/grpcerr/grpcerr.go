// Package grpcerr maps the core's errors to the gRPC statuses that etcd's clients expect.
package grpcerr

import (
	"cmp"
	"errors"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/coreerr"
	"github.com/quoratedb/quorate/internal/memory"
)

var codeOf = map[coreerr.Kind]codes.Code{
	coreerr.Canceled:        codes.Canceled,
	coreerr.Conflict:        codes.Aborted,
	coreerr.Corrupt:         codes.DataLoss,
	coreerr.Denied:          codes.PermissionDenied,
	coreerr.Exhausted:       codes.ResourceExhausted,
	coreerr.Internal:        codes.Internal,
	coreerr.Invalid:         codes.InvalidArgument,
	coreerr.NotFound:        codes.NotFound,
	coreerr.OutOfRange:      codes.OutOfRange,
	coreerr.Unauthenticated: codes.Unauthenticated,
	coreerr.Unavailable:     codes.Unavailable,
	coreerr.Unknown:         codes.Unknown,
	coreerr.Unsupported:     codes.Unimplemented,
	coreerr.WrongState:      codes.FailedPrecondition,
}

// FromCore returns the status error for one of the core's errors. It returns any other error, and
// nil, unchanged.
func FromCore(err error) error {
	if err == nil {
		return nil
	}
	if shortage, ok := errors.AsType[*memory.Shortage](err); ok {
		return status.Error(codes.ResourceExhausted, "quorate: out of memory: "+shortage.Error())
	}
	kind, ok := coreerr.KindOf(err)
	if !ok {
		return err
	}
	return status.Error(cmp.Or(codeOf[kind], codes.Unknown), err.Error())
}
