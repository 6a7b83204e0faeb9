package native

import (
	"context"
	"net/url"
	"slices"

	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/exec"
	"github.com/quoratedb/quorate/internal/sql/types"
	"github.com/quoratedb/quorate/internal/state"
	"github.com/quoratedb/quorate/internal/wire"
)

var leasesTable = declare(catalog.KeysTable+2, catalog.EtcdSchema, "leases",
	column("id", types.Int8), column("granted_ttl", types.Int8), column("keys", types.Int8), column("ttl", types.Int8))

// leaseTTL is the slot of the one column that takes a call to the leader.
const leaseTTL = 3

// scanLeases lists the leases whose keys the user may all read, as etcd does.
func scanLeases(ctx context.Context, s Session, scan exec.VirtualScan) (exec.RowSource, error) {
	view, err := scan.Reader.View()
	if err != nil {
		return nil, err
	}
	leases, err := state.ListLeases(&view.Reader, readable(s).cover)
	if err != nil {
		return nil, err
	}
	rows := make(exec.RowList, len(leases))
	ids := make([]int64, len(leases))
	for i, lease := range leases {
		rows[i] = []types.Value{types.NewInt(lease.ID), types.NewInt(lease.TTL), types.NewInt(lease.Keys), types.Null}
		ids[i] = lease.ID
	}
	if len(ids) > 0 && slices.Contains(scan.Needed, leaseTTL) {
		var left []int64
		left, err = s.Member().Leases.SecondsLeft(ctx, ids)
		for i, seconds := range left {
			rows[i][leaseTTL] = types.NewInt(max(seconds, 0))
		}
	}
	return &rows, err
}

var membersTable = declare(catalog.KeysTable+3, catalog.QuorateSchema, "members",
	column("id", types.Text), column("name", types.Text), column("is_leader", types.Bool), column("is_learner", types.Bool),
	column("client_urls", types.ByName("_text")), column("sql_address", types.Text),
	column("applied_index", types.Int8), column("reachable", types.Bool),
	column("is_self", types.Bool), column("peer_urls", types.ByName("_text")))

func scanMembers(ctx context.Context, s Session, _ exec.VirtualScan) (exec.RowSource, error) {
	r := s.Member()
	var rows exec.RowList
	for _, m := range r.Members.Poll(ctx) {
		address, applied := types.Null, types.Null
		if len(m.SQLURLs) > 0 {
			if u, err := url.Parse(m.SQLURLs[0]); err == nil && u.Port() != "" {
				address = types.NewText(u.Host)
			}
		}
		if m.Reachable {
			applied = types.NewInt(int64(m.AppliedIndex))
		}
		rows = append(rows, []types.Value{
			types.NewText(wire.HexID(m.ID)), types.NewText(m.Name),
			types.NewBool(m.ID == r.Group.Leadership().Leader), types.NewBool(m.Learner), textArray(m.ClientURLs), address,
			applied, types.NewBool(m.Reachable), types.NewBool(m.ID == r.Node.ID()), textArray(m.PeerURLs),
		})
	}
	return &rows, nil
}

func textArray(texts []string) types.Value {
	values := make([]types.Value, len(texts))
	for i, text := range texts {
		values[i] = types.NewText(text)
	}
	return types.NewList(values)
}
