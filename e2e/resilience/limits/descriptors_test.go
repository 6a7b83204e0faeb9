package limits

import (
	"fmt"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/quoratedb/quorate/e2e/internal/harness"
	"github.com/quoratedb/quorate/e2e/internal/postgres"
)

const fileLimit, floodSize = 1024, 1100

// limitFiles has the members start under a low limit on open files.
func limitFiles(t *testing.T, c *harness.Cluster) {
	program := c.Binary
	if program == "" {
		program = harness.Must(harness.Quorate.Binary())(t)
	}
	c.Binary = filepath.Join(c.Dir, "limited")
	script := fmt.Sprintf("#!/bin/sh\nulimit -n %d\nexec %q \"$@\"\n", fileLimit, program)
	harness.Check(t, os.WriteFile(c.Binary, []byte(script), 0o700))
}

// flood opens connections that send a greeting and no more, until the test ends.
func flood(t *testing.T, greeting string, urls ...string) {
	for _, address := range urls {
		host := harness.Must(url.Parse(address))(t).Host
		for range floodSize {
			conn := harness.Must(new(net.Dialer).DialContext(t.Context(), "tcp", host))(t)
			t.Cleanup(func() { conn.Close() })
			_, _ = conn.Write([]byte(greeting)) // It may have been refused already.
		}
	}
}

func TestIdleConnectionsLockNobodyOut(t *testing.T) {
	c := prepare(t, 3)
	limitFiles(t, c)
	m, restarted, stopped := c.Members[0], c.Members[1], c.Members[2]
	metricsURL := "http://" + harness.FreeAddress()
	m.Args = append(m.Args, "--listen-metrics-urls="+metricsURL)
	harness.Check(t, c.StartAll())
	lead(t, c, m)
	stop := c.StandBy(t, m)

	useEtcd := func(t *testing.T) { harness.Must(harness.Must(c.Client(m))(t).Get(t.Context(), "key"))(t) }
	useSQL := func(t *testing.T) { run(t, postgres.Connect(t, m.SQLURL), "SELECT 1") }
	// A connection that has begun to speak keeps its place, so these two floods do fill their own port.
	t.Run("SQL's port is full", func(t *testing.T) {
		flood(t, "\x00", m.SQLURL)
		useEtcd(t)
	})
	t.Run("etcd's port is full", func(t *testing.T) {
		flood(t, "G", m.ClientURL)
		useSQL(t)
	})

	flood(t, "", m.ClientURL, m.SQLURL, m.PeerURL, metricsURL)
	useEtcd(t)
	useSQL(t)
	if metricAt(t, metricsURL, `quorate_descriptors_refused_total{port="metrics"}`) == 0 {
		t.Error("the flood was not noticed")
	}
	// These need new files: for the log, for the store, and to spill to.
	putNoise(t, harness.Must(c.Client(m))(t), "key", 40<<20)
	run(t, postgres.Connect(t, m.SQLURL), fmt.Sprintf(largeSort, 20_000))
	stop()

	// A member is ready only once it has reached a quorum, which now takes the flooded one.
	harness.Must(stopped.Stop())(t)
	harness.Must(restarted.Stop())(t)
	flood(t, "G", m.PeerURL)
	harness.Check(t, restarted.Start())
	c.StandBy(t, restarted)()
}
