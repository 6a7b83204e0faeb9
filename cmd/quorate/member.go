package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/coreos/go-systemd/v22/daemon"

	"github.com/quoratedb/quorate"
	"github.com/quoratedb/quorate/internal/config"
	"github.com/quoratedb/quorate/internal/setting"
)

func runMember(args []string) int {
	v, err := config.Parse(args, os.Environ())
	if err != nil {
		return usageFailure(err, writeMemberUsage)
	}
	if v.PrintVersion {
		printVersion()
		return 0
	}
	log, err := newLogger(v)
	if err != nil {
		return usageFailure(err, writeMemberUsage)
	}
	log.Info("starting Quorate", "version", releaseVersion(), "go-version", runtime.Version())
	for _, warning := range v.Warnings {
		log.Warn(warning)
	}
	v.Config.Logger = log
	v.Config.SpareProcessors = new(spareProcessors).lend
	v.Config.MemoryBudget = cmp.Or(v.Config.MemoryBudget, defaultMemoryBudget())
	warnOfLargeBudget(log, v.Config.MemoryBudget)
	v.Config.HeapOverBudget = heapGuard(v.Config.MemoryBudget)
	tuneCollector(v.Config.MemoryBudget)
	dropUnusedMemory(v.Config.EnablePprof)

	return serve(log, []quorate.Config{v.Config}, func(members []*quorate.Member) {
		cfg := members[0].Config()
		// Scripts and test frameworks wait for these words.
		log.Info("ready to serve client requests", "name", cfg.Name, "etcd", cfg.ListenClientURLs, "sql", cfg.ListenSQLURLs)
		if len(args) == 0 {
			printHowToConnect(members)
		}
		if _, err := daemon.SdNotify(false, daemon.SdNotifyReady); err != nil {
			log.Warn("cannot notify systemd", "error", err)
		}
	})
}

// serve runs members until a signal comes or one of them stops, and calls ready
// once they all serve. It returns the exit status.
func serve(log *slog.Logger, configs []quorate.Config, ready func([]*quorate.Member)) int {
	abortOnCrash()
	signalled, restoreSignals := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	ctx, stop := context.WithCancelCause(signalled)
	defer stop(nil)
	members, err := startAll(ctx, configs, stop)
	if err == nil {
		for _, m := range members {
			select {
			case <-m.Ready():
			case <-ctx.Done():
			}
		}
		if ctx.Err() == nil {
			ready(members)
		}
		<-ctx.Done()
		err = context.Cause(ctx)
	}
	if signalled.Err() != nil {
		log.Info("stopping", "reason", context.Cause(signalled))
		err = nil
	}
	restoreSignals() // a second signal ends the process at once
	if errors.Is(err, quorate.ErrRemoved) {
		log.Warn("stopping", "error", err)
		err = nil // a supervisor should not start it again
	}
	for _, m := range members {
		err = errors.Join(err, m.Close())
	}
	if err != nil {
		log.Log(ctx, levelFatal, "cannot go on", "error", err)
		if setting.IsWrong(err) {
			return exitUsage
		}
		return exitFailure
	}
	return 0
}

// startAll returns the members that started, even if one did not.
func startAll(ctx context.Context, configs []quorate.Config, stopped func(error)) (members []*quorate.Member, _ error) {
	for _, cfg := range configs {
		m, err := quorate.StartContext(ctx, cfg)
		if err != nil {
			return members, err
		}
		members = append(members, m)
		go func() { stopped(<-m.Err()) }()
	}
	return members, nil
}

func printHowToConnect(members []*quorate.Member) {
	var endpoints []string
	for _, m := range members {
		endpoints = append(endpoints, m.Config().AdvertiseClientURLs...)
	}
	fmt.Printf("\nQuorate is ready. Press Ctrl-C to stop it.\n\n")
	if len(endpoints) > 0 {
		fmt.Printf("  keys:  quorate ctl --endpoints %s put greeting hello\n", strings.Join(endpoints, ","))
	}
	for _, m := range members {
		for _, url := range m.Config().AdvertiseSQLURLs {
			fmt.Printf("  SQL:   psql %s/postgres\n", strings.Replace(url, "://", "://postgres@", 1))
		}
	}
	fmt.Println()
}
