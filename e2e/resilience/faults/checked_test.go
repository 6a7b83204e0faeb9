package faults

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/internal/consistency"
)

var (
	kills   = flag.Int("kills", 20, "rounds of kill -9 for each size of cluster")
	strikes = flag.Int("strikes", 20, "rounds of mixed faults")
)

// faultsPerRun keeps each history short enough to check quickly.
const faultsPerRun = 5

// tight makes members cut their logs and compare their states all the time.
var tight = []string{"--snapshot-count=200", "--snapshot-catchup-entries=50", "--corrupt-check-time=2s"}

// endure runs both workloads while strike injects faults, each of which it must also undo.
func endure(t *testing.T, c *harness.Cluster, faults int, strike func(*rand.Rand)) {
	if testing.Short() {
		faults = 3
	}
	var members []member
	var sqlURLs []string
	for _, m := range c.Members {
		members, sqlURLs = append(members, dial(t, m)), append(sqlURLs, m.SQLURL)
	}
	operations, transactions := 0, 0
	for run := 0; run*faultsPerRun < faults; run++ {
		seed := uint64(run + 1)
		keys := &consistency.Keys{Seed: seed, Pause: 4 * time.Millisecond, Pick: func(r *rand.Rand) consistency.Member { return members[r.IntN(len(members))] }}
		tables := &consistency.Tables{Seed: seed, Pause: 20 * time.Millisecond, Pick: keys.Pick, Connect: func(ctx context.Context, r *rand.Rand) (*pgconn.PgConn, error) {
			return pgconn.Connect(ctx, sqlURLs[r.IntN(len(sqlURLs))]+"?sslmode=disable")
		}}
		ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
		harness.Check(t, errors.Join(keys.Start(ctx), tables.Start(ctx)))
		random := rand.New(rand.NewPCG(seed, 0))
		for range min(faultsPerRun, faults-run*faultsPerRun) {
			time.Sleep(time.Duration(100+random.IntN(400)) * time.Millisecond)
			strike(random)
		}
		harness.Check(t, errors.Join(tables.Finish(ctx), keys.Finish(ctx)))
		cancel()
		operations, transactions = operations+keys.Answered(), transactions+tables.Answered()
	}
	expectOneState(t, c)
	t.Logf("%d faults; %d operations and %d transactions checked", faults, operations, transactions)
}

func expectOneState(t *testing.T, c *harness.Cluster) {
	client := harness.Must(c.Client())(t)
	harness.Eventually(t, func() error {
		hashes := map[uint32]bool{}
		for _, m := range c.Members {
			hash, err := client.HashKV(t.Context(), m.ClientURL, 0)
			if err != nil {
				return err
			}
			hashes[hash.Hash] = true
		}
		if len(hashes) > 1 {
			return fmt.Errorf("the members' hashes differ: %v", hashes)
		}
		return nil
	})
	if alarms := harness.Must(client.AlarmList(t.Context()))(t).Alarms; len(alarms) > 0 {
		t.Errorf("there are alarms: %v", alarms)
	}
}

func victim(t *testing.T, c *harness.Cluster, random *rand.Rand) *harness.Member {
	if random.IntN(2) == 0 {
		return harness.Must(c.Leader())(t)
	}
	return c.Members[random.IntN(len(c.Members))]
}

func TestKillRounds(t *testing.T) {
	for _, size := range []int{1, 3} {
		t.Run(fmt.Sprint(size, " members"), func(t *testing.T) {
			c := harness.New(t, harness.Options{Size: size, Args: tight})
			endure(t, c, *kills, func(random *rand.Rand) {
				if random.IntN(4) == 0 {
					for _, m := range c.Members {
						m.Kill()
					}
				} else {
					victim(t, c, random).Kill()
					time.Sleep(time.Duration(random.IntN(300*size)) * time.Millisecond)
				}
				harness.Check(t, c.StartAll())
			})
		})
	}
}

func TestPausesAndPartitions(t *testing.T) {
	c, network := startBehindProxies(t, harness.Options{Size: 3, Args: tight})
	endure(t, c, *strikes, func(random *rand.Rand) {
		m := victim(t, c, random)
		switch kind := random.IntN(4); kind {
		case 0:
			m.Pause()
			defer m.Resume()
		case 1:
			m.Kill()
			defer func() { harness.Check(t, m.Start()) }()
		default:
			network.isolate(m, kind == 2)
			defer network.heal()
		}
		time.Sleep(time.Duration(500+random.IntN(4000)) * time.Millisecond)
	})
}
