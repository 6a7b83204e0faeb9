package etcdapi

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"go.etcd.io/etcd/api/v3/version"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/backup"
	"github.com/quoratedb/quorate/internal/group"
	"github.com/quoratedb/quorate/internal/maintenance"
	"github.com/quoratedb/quorate/internal/state"
)

// maintenanceService is etcd's Maintenance service.
type maintenanceService struct {
	*backend
	authorizer *authorizer
	control    *group.Control
	cleaner    *maintenance.Cleaner
	space      *maintenance.SpaceGuard
	backups    *backup.Maker
}

func (s *maintenanceService) status(context.Context, auth.Identity, *pb.StatusRequest) (*pb.StatusResponse, error) {
	now, err := s.control.Status()
	if err != nil {
		return nil, err
	}
	response := &pb.StatusResponse{
		Header:  s.header(),
		Version: version.Version, StorageVersion: clusterVersion, DowngradeInfo: &pb.DowngradeInfo{},
		DbSize: now.Bytes, DbSizeInUse: now.LiveBytes, DbSizeQuota: cmp.Or(s.cfg.QuotaBytes, s.space.Reading().Capacity()),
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

// alarms lists the active alarms of one type, or of all for NONE.
func (s *maintenanceService) alarms(kind pb.AlarmType) (active []*pb.AlarmMember) {
	for _, alarm := range s.state.Cluster().Alarms {
		if kind == pb.AlarmType_NONE || kind == alarm.Type {
			active = append(active, &pb.AlarmMember{MemberID: alarm.Member, Alarm: alarm.Type})
		}
	}
	return active
}

func (s *maintenanceService) alarm(ctx context.Context, who auth.Identity, request *pb.AlarmRequest) (*pb.AlarmResponse, error) {
	if request.Action == pb.AlarmRequest_GET {
		err := s.group.ReadBarrier(ctx)
		return &pb.AlarmResponse{Header: s.header(), Alarms: s.alarms(request.Alarm)}, err
	}
	if _, err := s.authorizer.admitBeyondKeys(ctx, settings, adminOnly, "Alarm"); err != nil {
		return nil, err
	}
	if pb.AlarmRequest_AlarmAction_name[int32(request.Action)] == "" || pb.AlarmType_name[int32(request.Alarm)] == "" {
		return nil, status.Errorf(codes.InvalidArgument, "quorate: there is no alarm action %v of type %v", request.Action, request.Alarm)
	}
	return propose[*pb.AlarmResponse](ctx, s.backend, who, request)
}

func (s *maintenanceService) defragment(ctx context.Context, _ auth.Identity, _ *pb.DefragmentRequest) (*pb.DefragmentResponse, error) {
	return &pb.DefragmentResponse{}, s.cleaner.Defragment(ctx)
}

func (s *maintenanceService) hash(ctx context.Context, _ auth.Identity, _ *pb.HashRequest) (*pb.HashResponse, error) {
	view, err := s.state.Store().View()
	if err != nil {
		return nil, err
	}
	defer view.Release()
	present, presentErr := state.Hash(view, ctx.Err)
	history, historyErr := state.HashHistory(view, ctx.Err)
	return &pb.HashResponse{Header: &pb.ResponseHeader{Revision: int64(view.Revision())}, Hash: present ^ history}, cmp.Or(presentErr, historyErr)
}

func (s *maintenanceService) hashKV(ctx context.Context, _ auth.Identity, request *pb.HashKVRequest) (*pb.HashKVResponse, error) {
	return s.state.HashKV(request.Revision, ctx.Err)
}

func (s *maintenanceService) moveLeader(ctx context.Context, _ auth.Identity, request *pb.MoveLeaderRequest) (*pb.MoveLeaderResponse, error) {
	return &pb.MoveLeaderResponse{}, s.control.TransferLeadership(ctx, request.TargetID)
}

// downgrade refuses every target, since no etcd release can read our data.
func (s *maintenanceService) downgrade(_ context.Context, _ auth.Identity, request *pb.DowngradeRequest) (*pb.DowngradeResponse, error) {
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
func (s *maintenanceService) snapshot(ctx context.Context, _ auth.Identity, messages stream) error {
	if err := messages.RecvMsg(&pb.SnapshotRequest{}); err != nil {
		return err
	}
	file, remaining, err := s.makeBackup(ctx)
	if err != nil {
		return err
	}
	defer file.Close()
	sum := sha256.New()
	piece := make([]byte, snapshotPieceBytes)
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

// makeBackup checks its caller anew. A client can open the stream while it needs no credential,
// and then put off its request, or wait behind other backups, until the tables have been filled.
func (s *maintenanceService) makeBackup(ctx context.Context) (file io.ReadCloser, size int64, err error) {
	users := s.state.Auth()
	openToAll := !users.Enabled() && !s.authorizer.needsCredential(users)
	if _, err := s.authorizer.authorize(ctx, adminOnly, "Snapshot"); err != nil {
		return nil, 0, err
	}
	file, size, err = s.backups.Make(ctx)
	if err != nil || !openToAll {
		return file, size, err // A token may well expire while a large file is made.
	}
	if _, err := s.authorizer.authorize(ctx, adminOnly, "Snapshot"); err != nil {
		file.Close()
		return nil, 0, err
	}
	return file, size, nil
}
