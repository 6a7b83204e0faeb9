package main

import (
	"context"
	"os"
	"time"

	"github.com/quoratedb/quorate/internal/workload"
)

func runWorkload(args []string) int {
	t := newTool("workload read|write|bank [FLAGS]",
		"Loads a cluster through etcd's API, prints the rate and latencies each second, and verifies\n"+
			"the data at the end. It works under a new prefix in /quorate-workload/, which it then deletes.")
	cluster := t.connectionFlags()
	options := workload.Options{Loading: newProgressLine("loading")}
	t.IntVar(&options.Clients, "clients", 64, "how many requests are under way at once")
	t.DurationVar(&options.Duration, "duration", 10*time.Second, "how long to run")
	t.IntVar(&options.Keys, "keys", 10_000, "how many keys or accounts to use")
	t.IntVar(&options.ValueBytes, "value-size", 256, "the `bytes` in a value")
	return t.run(args, 1, func(ctx context.Context) error {
		options.Kind = t.Arg(0)
		options.Timeout = cluster.timeout
		if err := options.Validate(); err != nil {
			return usageError{err}
		}
		// The client must outlast an interrupt, after which the run still cleans up.
		client, err := cluster.connect(context.WithoutCancel(ctx), cluster.urls()...)
		if err != nil {
			return err
		}
		defer client.Close()
		return options.Run(ctx, client, os.Stdout)
	})
}
