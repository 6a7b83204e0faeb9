package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"

	"github.com/dustin/go-humanize"
	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/quoratedb/quorate/internal/wire"
)

const exitDegraded = 3

type health string

const (
	healthy health = "healthy"
	// degraded is a cluster that serves, but has an alarm, or a member that is down or cut off.
	degraded    health = "degraded"
	unavailable health = "unavailable"
)

type clusterReport struct {
	Health  health         `json:"health"`
	Members []memberReport `json:"members"`
	Alarms  []string       `json:"alarms"`
}

type memberReport struct {
	ID         string   `json:"id"`
	Name       string   `json:"name"`
	ClientURLs []string `json:"clientURLs"`
	// Role is "leader", "follower", "learner" or "cut off", or empty for a member that is down.
	Role     string `json:"role,omitempty"`
	Revision int64  `json:"revision"`
	// Lag counts the log entries that some member knows to be committed, and this one has not applied.
	Lag   uint64 `json:"lag"`
	Bytes int64  `json:"bytes"`
	// LogTerm and LogIndex name the last entry of its log, which need not be committed.
	LogTerm  uint64 `json:"logTerm,omitempty"`
	LogIndex uint64 `json:"logIndex,omitempty"`
	Error    string `json:"error,omitempty"`
}

func runStatus(args []string) int {
	t := newTool("status [FLAGS]", "Shows the members, the leader, lag, size and alarms. The exit status is 0 if all is well,\n"+
		"3 if the cluster serves but has an alarm or a member that is down or cut off, and 1 if it does not serve.")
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
		if err == nil && report.Health == unavailable {
			err = errors.New("there is no quorum among the members that could be asked")
		}
		return err
	})
	if status == 0 && report.Health == degraded {
		return exitDegraded
	}
	return status
}

// judge sums up the members' answers.
func judge(members []*pb.Member, answers map[uint64]answer) clusterReport {
	var committed uint64
	var witness answer
	for _, a := range answers {
		if a.err != nil {
			continue
		}
		committed = max(committed, a.Status.RaftIndex)
		if a.InQuorum && (witness.Report == nil || witness.Status.IsLearner) {
			witness = a
		}
	}
	report := clusterReport{Health: healthy, Alarms: []string{}}
	names := map[uint64]string{}
	for _, m := range members {
		names[m.ID] = m.Name
		member := describeMember(m, answers[m.ID], committed)
		if member.Error != "" {
			report.Health = degraded
		}
		report.Members = append(report.Members, member)
	}
	if witness.Report == nil {
		report.Health = unavailable
		return report
	}
	for _, alarm := range witness.Alarms {
		report.Health = degraded
		report.Alarms = append(report.Alarms, fmt.Sprintf("%v on %x %s", alarm.Alarm, alarm.MemberID, names[alarm.MemberID]))
	}
	return report
}

func describeMember(m *pb.Member, a answer, committed uint64) memberReport {
	report := memberReport{ID: wire.HexID(m.ID), Name: m.Name, ClientURLs: m.ClientURLs}
	if a.err != nil {
		report.Error = "it is down: " + a.err.Error()
		return report
	}
	report.Revision = a.Status.Header.Revision
	report.Bytes = a.Status.DbSize
	report.Lag = committed - min(committed, a.Status.RaftAppliedIndex)
	report.LogTerm = a.LogTerm
	report.LogIndex = a.LogIndex
	switch {
	case a.SteppedAside:
		report.Role = "aside"
		report.Error = "it is low on disk space, and has stepped aside"
	case !a.InQuorum:
		report.Role = "cut off"
		report.Error = "it reaches no quorum"
		if a.LogIndex > 0 {
			report.Error += fmt.Sprintf(", and its log ends in term %d at entry %d", a.LogTerm, a.LogIndex)
		}
	case a.Status.Leader == m.ID:
		report.Role = "leader"
	case m.IsLearner:
		report.Role = "learner"
	default:
		report.Role = "follower"
	}
	return report
}

func (r clusterReport) print() error {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "NAME\tID\tURL\tROLE\tREVISION\tLAG\tSIZE")
	var notes []string
	for _, m := range r.Members {
		fmt.Fprintf(table, "%s\t%s\t%s\t", printable(m.Name), m.ID, printable(strings.Join(m.ClientURLs, ",")))
		if m.Error != "" {
			notes = append(notes, m.ID+": "+m.Error)
		}
		if m.Role == "" {
			fmt.Fprintln(table, "down\t-\t-\t-")
		} else {
			fmt.Fprintf(table, "%s\t%d\t%d\t%s\n", m.Role, m.Revision, m.Lag, humanize.IBytes(uint64(m.Bytes)))
		}
	}
	for _, alarm := range r.Alarms {
		notes = append(notes, "Alarm: "+alarm)
	}
	fmt.Fprintln(table)
	for _, note := range append(notes, "The cluster is "+string(r.Health)+".") {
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
