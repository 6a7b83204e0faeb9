package etcdapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"math"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/api/v3/version"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/state"
)

func (s *Server) status(context.Context, auth.Identity, *pb.StatusRequest) (*pb.StatusResponse, error) {
	now, err := s.replica.Control.Status()
	if err != nil {
		return nil, err
	}
	response := &pb.StatusResponse{
		Header:  s.header(),
		Version: version.Version, StorageVersion: clusterVersion, DowngradeInfo: &pb.DowngradeInfo{},
		DbSize: now.Bytes, DbSizeInUse: now.LiveBytes, DbSizeQuota: s.quota(),
		Leader: now.Leader, RaftTerm: now.Term, RaftIndex: now.CommitIndex, RaftAppliedIndex: now.AppliedIndex,
		IsLearner: s.isLearner(),
	}
	if now.Leader == 0 {
		response.Errors = append(response.Errors, rpctypes.ErrNoLeader.Error())
	}
	for _, alarm := range s.alarms(pb.AlarmType_NONE) {
		response.Errors = append(response.Errors, alarm.String())
	}
	return response, nil
}

// quota is positive even when there is none, since alerts divide by it.
func (s *Server) quota() int64 { return cmp.Or(s.cfg.QuotaBytes, math.MaxInt64) }

// alarms lists the standing alarms of one type, or of all for NONE.
func (s *Server) alarms(kind pb.AlarmType) (standing []*pb.AlarmMember) {
	for _, alarm := range s.state.Cluster().Alarms {
		if kind == pb.AlarmType_NONE || kind == alarm.Type {
			standing = append(standing, &pb.AlarmMember{MemberID: alarm.Member, Alarm: alarm.Type})
		}
	}
	return standing
}

func (s *Server) alarm(ctx context.Context, who auth.Identity, request *pb.AlarmRequest) (*pb.AlarmResponse, error) {
	if request.Action == pb.AlarmRequest_GET {
		err := s.replica.Group.ReadBarrier(ctx)
		return &pb.AlarmResponse{Header: s.header(), Alarms: s.alarms(request.Alarm)}, err
	}
	if _, err := s.admitBeyondKeys(ctx, settings, admin, "Alarm"); err != nil {
		return nil, err
	}
	if pb.AlarmRequest_AlarmAction_name[int32(request.Action)] == "" || pb.AlarmType_name[int32(request.Alarm)] == "" {
		return nil, status.Errorf(codes.InvalidArgument, "quorate: there is no alarm action %v of type %v", request.Action, request.Alarm)
	}
	return propose[*pb.AlarmResponse](ctx, s, who, request)
}

func (s *Server) defragment(ctx context.Context, _ auth.Identity, _ *pb.DefragmentRequest) (*pb.DefragmentResponse, error) {
	return &pb.DefragmentResponse{}, s.replica.Cleaner.Defragment(ctx)
}

func (s *Server) hash(ctx context.Context, _ auth.Identity, _ *pb.HashRequest) (*pb.HashResponse, error) {
	view, err := s.state.Store().View()
	if err != nil {
		return nil, err
	}
	defer view.Release()
	present, presentErr := state.Hash(view, ctx.Err)
	history, historyErr := state.HashHistory(view, ctx.Err)
	return &pb.HashResponse{Header: &pb.ResponseHeader{Revision: int64(view.Revision())}, Hash: present ^ history}, cmp.Or(presentErr, historyErr)
}

func (s *Server) hashKV(ctx context.Context, _ auth.Identity, request *pb.HashKVRequest) (*pb.HashKVResponse, error) {
	return s.state.HashKV(request.Revision, ctx.Err)
}

func (s *Server) moveLeader(ctx context.Context, _ auth.Identity, request *pb.MoveLeaderRequest) (*pb.MoveLeaderResponse, error) {
	return &pb.MoveLeaderResponse{}, s.replica.Control.TransferLeadership(ctx, request.TargetID)
}

// downgrade refuses every target, since no etcd release can read our data.
func (s *Server) downgrade(_ context.Context, _ auth.Identity, request *pb.DowngradeRequest) (*pb.DowngradeResponse, error) {
	if request.Action == pb.DowngradeRequest_CANCEL {
		return nil, rpctypes.ErrGRPCNoInflightDowngrade
	}
	if _, err := fmt.Sscanf(request.Version, "%d.%d", new(int), new(int)); err != nil {
		return nil, rpctypes.ErrGRPCWrongDowngradeVersionFormat
	}
	return nil, rpctypes.ErrGRPCInvalidDowngradeTargetVersion
}

// snapshotPieceBytes is how much of the file one message carries.
const snapshotPieceBytes = 256 << 10

// snapshot streams a backup, and then its checksum.
func (s *Server) snapshot(ctx context.Context, _ auth.Identity, messages stream) error {
	if err := messages.RecvMsg(&pb.SnapshotRequest{}); err != nil {
		return err
	}
	file, remaining, err := s.makeBackup(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	sum, piece := sha256.New(), make([]byte, snapshotPieceBytes)
	for remaining > 0 {
		piece = piece[:min(remaining, snapshotPieceBytes)]
		if _, err := io.ReadFull(file, piece); err != nil {
			return err
		}
		sum.Write(piece)
		remaining -= int64(len(piece))
		err := messages.SendMsg(&pb.SnapshotResponse{Blob: piece, RemainingBytes: uint64(remaining), Version: clusterVersion})
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
	}
	return messages.SendMsg(&pb.SnapshotResponse{Blob: sum.Sum(nil), Version: clusterVersion})
}
