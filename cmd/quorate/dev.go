package main

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/quoratedb/quorate"
	"github.com/quoratedb/quorate/internal/config"
)

const (
	devMembers = 3
	// Each member's ports are this far above those of the one before.
	devPortStep = 10
)

// runDev runs a whole cluster in this process, on loopback.
func runDev(args []string) int {
	t := newTool("dev [FLAGS]", fmt.Sprintf("Runs %d members on loopback, with ports %d apart.", devMembers, devPortStep))
	dataDir := t.String("data-dir", "", "the `directory` for the members' data (default dev.quorate)")
	inMemory := t.Bool("in-memory", false, "keep everything in memory, and lose it on exit")
	clientPort := t.Int("client-port", 2379, "the first member's `port` for etcd's API")
	peerPort := t.Int("peer-port", 2380, "the first member's `port` for its peers")
	sqlPort := t.Int("sql-port", 5479, "the first member's `port` for SQL")
	if err := t.parse(args, 0); err != nil {
		return usageFailure(err, t.writeUsage)
	}
	if *inMemory && *dataDir != "" {
		return usageFailure(errors.New("--in-memory contradicts --data-dir"), t.writeUsage)
	}
	log, err := newLogger(&config.Invocation{LogLevel: "warn", LogFormat: "console"})
	if err != nil {
		return usageFailure(err, t.writeUsage)
	}
	budget := defaultMemoryBudget()
	tuneCollector(budget)

	configs := make([]quorate.Config, devMembers)
	var cluster []string
	spare := new(spareProcessors)
	for i := range configs {
		url := func(scheme string, port int) []string {
			return []string{fmt.Sprintf("%s://localhost:%d", scheme, port+i*devPortStep)}
		}
		name := fmt.Sprintf("dev%d", i+1)
		configs[i] = quorate.Config{
			Name: name, InMemory: *inMemory, Logger: log.With("member", name), MemoryBudget: budget / devMembers,
			SpareProcessors: spare.lend, HeapOverBudget: heapGuard(budget),
			ListenClientURLs: url("http", *clientPort), ListenPeerURLs: url("http", *peerPort), ListenSQLURLs: url("postgres", *sqlPort),
		}
		if !*inMemory {
			configs[i].DataDir = filepath.Join(cmp.Or(*dataDir, "dev.quorate"), name)
		}
		cluster = append(cluster, name+"="+configs[i].ListenPeerURLs[0])
	}
	for i := range configs {
		configs[i].InitialCluster = strings.Join(cluster, ",")
	}
	return serve(log, configs, printHowToConnect)
}
