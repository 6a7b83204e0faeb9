package etcdapi

import (
	"context"
	"slices"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"

	"github.com/quoratedb/quorate/internal/auth"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/membership"
	"github.com/quoratedb/quorate/internal/state"
)

// clusterService is etcd's Cluster service. The headers of its responses carry no revision.
type clusterService struct {
	*backend
	members *membership.Service
}

func (s *clusterService) memberList(ctx context.Context, _ auth.Identity, request *pb.MemberListRequest) (*pb.MemberListResponse, error) {
	err := s.awaitRead(ctx, !request.Linearizable)
	return &pb.MemberListResponse{Header: &pb.ResponseHeader{}, Members: listMembers(s.state.Cluster())}, err
}

func (s *clusterService) memberAdd(ctx context.Context, _ auth.Identity, request *pb.MemberAddRequest) (*pb.MemberAddResponse, error) {
	urls, err := tidyPeerURLs(request.PeerURLs)
	if err != nil {
		return nil, err
	}
	id, cluster, err := s.members.Add(ctx, urls, request.IsLearner)
	added := &pb.Member{ID: id, PeerURLs: urls, IsLearner: request.IsLearner}
	return &pb.MemberAddResponse{Header: &pb.ResponseHeader{}, Member: added, Members: listMembers(cluster)}, err
}

func (s *clusterService) memberRemove(ctx context.Context, _ auth.Identity, request *pb.MemberRemoveRequest) (*pb.MemberRemoveResponse, error) {
	cluster, err := s.members.Remove(ctx, request.ID)
	return &pb.MemberRemoveResponse{Header: &pb.ResponseHeader{}, Members: listMembers(cluster)}, err
}

func (s *clusterService) memberUpdate(ctx context.Context, _ auth.Identity, request *pb.MemberUpdateRequest) (*pb.MemberUpdateResponse, error) {
	urls, err := tidyPeerURLs(request.PeerURLs)
	if err != nil {
		return nil, err
	}
	cluster, err := s.members.Update(ctx, request.ID, urls)
	return &pb.MemberUpdateResponse{Header: &pb.ResponseHeader{}, Members: listMembers(cluster)}, err
}

func (s *clusterService) memberPromote(ctx context.Context, _ auth.Identity, request *pb.MemberPromoteRequest) (*pb.MemberPromoteResponse, error) {
	cluster, err := s.members.Promote(ctx, request.ID)
	return &pb.MemberPromoteResponse{Header: &pb.ResponseHeader{}, Members: listMembers(cluster)}, err
}

func tidyPeerURLs(given []string) ([]string, error) {
	var urls []string
	for _, raw := range given {
		endpoint, err := config.ParseEndpoint(strings.TrimSpace(raw))
		if err != nil {
			return nil, rpctypes.ErrGRPCMemberBadURLs
		}
		urls = append(urls, endpoint.String())
	}
	if len(urls) == 0 {
		return nil, rpctypes.ErrGRPCMemberBadURLs
	}
	slices.Sort(urls)
	return slices.Compact(urls), nil
}

// listMembers takes the nil cluster of a change that was refused.
func listMembers(cluster *state.Cluster) (members []*pb.Member) {
	if cluster == nil {
		return nil
	}
	for _, m := range cluster.Members {
		members = append(members, &pb.Member{ID: m.ID, Name: m.Name, PeerURLs: m.PeerURLs, ClientURLs: m.ClientURLs, IsLearner: m.Learner})
	}
	return members
}
