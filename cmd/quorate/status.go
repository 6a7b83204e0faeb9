package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/wire"
)

const exitDegraded = 3

type clusterReport struct {
	// Health is "healthy", "degraded" or "unavailable".
	Health  string         `json:"health"`
	Members []memberReport `json:"members"`
	Alarms  []string       `json:"alarms"`
}

type memberReport struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	ClientURLs []string `json:"clientURLs"`
	// Role is "leader", "follower" or "learner", or empty if Error is set.
	Role     string `json:"role,omitempty"`
	Revision int64  `json:"revision"`
	// Lag counts the log entries that some member knows to be committed, and this one has not applied.
	Lag   uint64 `json:"lag"`
	Bytes int64  `json:"bytes"`
	Error string `json:"error,omitempty"`

	status *pb.StatusResponse
}

func runStatus(args []string) int {
	t := newTool("status [FLAGS]", "Shows the members, the leader, lag, size and alarms. The exit status is 0 if all is well,\n"+
		"3 if the cluster serves but has an alarm or a member down, and 1 if it does not serve.")
	cluster := t.connectionFlags()
	asJSON := t.Bool("json", false, "print JSON")
	var report clusterReport
	status := t.run(args, 0, func(ctx context.Context) (err error) {
		if report, err = examine(ctx, cluster); err != nil {
			return err
		}
		if *asJSON {
			err = json.NewEncoder(os.Stdout).Encode(report)
		} else {
			err = report.print()
		}
		if err == nil && report.Health == "unavailable" {
			err = errors.New("the cluster has no quorum")
		}
		return err
	})
	if status == 0 && report.Health == "degraded" {
		return exitDegraded
	}
	return status
}

func examine(ctx context.Context, cluster *connection) (clusterReport, error) {
	report := clusterReport{Health: "healthy", Alarms: []string{}}
	client, err := cluster.connect(ctx, cluster.urls()...)
	if err != nil {
		return report, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, cluster.timeout)
	defer cancel()
	list, err := pb.NewClusterClient(client.ActiveConnection()).MemberList(ctx, &pb.MemberListRequest{})
	if err != nil {
		return report, err
	}
	report.Members = make([]memberReport, len(list.Members))
	names := map[uint64]string{}
	var asked sync.WaitGroup
	for i, m := range list.Members {
		names[m.ID] = m.Name
		asked.Go(func() { report.Members[i] = examineMember(ctx, cluster, m) })
	}
	// Listing the alarms takes a quorum, so it also tells whether there is one.
	alarms, quorumErr := client.AlarmList(ctx)
	asked.Wait()

	committed := uint64(0)
	for _, m := range report.Members {
		committed = max(committed, m.status.GetRaftIndex())
	}
	for i, m := range report.Members {
		if m.Error != "" {
			report.Health = "degraded"
		} else {
			report.Members[i].Lag = committed - min(committed, m.status.RaftAppliedIndex)
		}
	}
	if quorumErr != nil {
		report.Health = "unavailable"
		return report, nil
	}
	for _, alarm := range alarms.Alarms {
		report.Health = "degraded"
		report.Alarms = append(report.Alarms, fmt.Sprintf("%v on %x %s", alarm.Alarm, alarm.MemberID, names[alarm.MemberID]))
	}
	return report, nil
}

func examineMember(ctx context.Context, cluster *connection, m *pb.Member) memberReport {
	report := memberReport{ID: wire.HexID(m.ID), Name: m.Name, ClientURLs: m.ClientURLs}
	if len(m.ClientURLs) == 0 {
		report.Error = "it has been added, but has never started"
		return report
	}
	client, err := cluster.connect(ctx, m.ClientURLs...)
	if err == nil {
		defer client.Close()
		report.status, err = pb.NewMaintenanceClient(client.ActiveConnection()).Status(ctx, &pb.StatusRequest{})
	}
	switch {
	case err != nil:
		report.Error = err.Error()
		return report
	case report.status.Leader == m.ID:
		report.Role = "leader"
	case m.IsLearner:
		report.Role = "learner"
	default:
		report.Role = "follower"
	}
	report.Revision, report.Bytes = report.status.Header.Revision, report.status.DbSize
	return report
}

func (r clusterReport) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tID\tURL\tROLE\tREVISION\tLAG\tSIZE")
	var notes []string
	for _, m := range r.Members {
		fmt.Fprintf(table, "%s\t%s\t%s\t", printable(m.Name), m.ID, printable(strings.Join(m.ClientURLs, ",")))
		if m.Error != "" {
			fmt.Fprintln(table, "down\t-\t-\t-")
			notes = append(notes, m.ID+" is down: "+m.Error)
		} else {
			fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", m.Role, m.Revision, m.Lag, humanize.IBytes(uint64(m.Bytes)))
		}
	}
	for _, alarm := range r.Alarms {
		notes = append(notes, "Alarm: "+alarm)
	}
	fmt.Fprintln(table)
	for _, note := range append(notes, "The cluster is "+r.Health+".") {
		fmt.Fprintln(table, printable(note))
	}
	return table.Flush()
}

// printable keeps others' text from steering the terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
