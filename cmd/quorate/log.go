package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"

	"github.com/quoratedb/quorate/internal/command"
	"github.com/quoratedb/quorate/internal/consensus/raftlog"
	"github.com/quoratedb/quorate/internal/datadir"
)

func runLog(args []string) int {
	t := newTool("log --data-dir DIR [FLAGS]", "Prints the Raft log of a stopped member. It changes nothing, and never shows passwords.")
	dataDir := t.String("data-dir", "default.etcd", "the member's data `directory`")
	walDir := t.String("wal-dir", "", "the log's `directory`, if it is elsewhere")
	from := t.Uint64("from", 0, "start at this `index`")
	values := t.Bool("values", false, "show values and rows, and not only their sizes")
	return t.run(args, 0, func(ctx context.Context) error {
		if _, err := os.Stat(*dataDir); err != nil { // opening would create it
			return err
		}
		dir, err := datadir.Open(vfs.Default, *dataDir, *walDir)
		if err != nil {
			return err
		}
		defer dir.Close()
		log, err := raftlog.Inspect(raftlog.Options{FS: vfs.Default, Dir: dir.LogDir})
		if err != nil {
			return err
		}
		defer log.Close()
		out := bufio.NewWriter(os.Stdout)
		return cmp.Or(logPrinter{out, *values}.printLog(ctx, log, *from), out.Flush())
	})
}

type logPrinter struct {
	io.Writer
	values bool
}

func (p logPrinter) printLog(ctx context.Context, log *raftlog.Log, from uint64) error {
	const stepBytes = 4 << 20
	first, err := log.FirstIndex()
	last := log.Last().Index
	hard := log.HardState()
	held := "no entries"
	if first <= last {
		held = fmt.Sprintf("entries %d to %d", first, last)
	}
	fmt.Fprintf(p, "%s, known to be committed through %d; term %d, voted for %x\n", held, hard.Commit, hard.Term, hard.Vote)
	for next := max(from, first); err == nil && next <= last; err = cmp.Or(err, ctx.Err()) {
		var entries []*raftpb.Entry
		entries, err = log.Entries(next, last+1, stepBytes)
		for _, entry := range entries {
			p.printEntry(entry)
			next++
		}
	}
	return err
}

func (p logPrinter) printEntry(entry *raftpb.Entry) {
	fmt.Fprintf(p, "%d  term %d", entry.GetIndex(), entry.GetTerm())
	data := entry.GetData()
	err := error(nil)
	if entry.GetType() == raftpb.EntryConfChange {
		var change raftpb.ConfChange
		err = proto.Unmarshal(data, &change)
		data = change.GetContext()
	}
	if err == nil && len(data) == 0 {
		fmt.Fprintln(p, "  empty")
		return
	}
	id, commands, decodeErr := command.Decode(data, nil)
	if err := cmp.Or(err, decodeErr); err != nil {
		fmt.Fprintf(p, "  unreadable: %v\n", err)
		return
	}
	fmt.Fprintf(p, "  %s  from %x, start %d, number %d\n",
		time.UnixMicro(id.Time).UTC().Format("2006-01-02T15:04:05.000000Z"), id.Member, id.Incarnation, id.Sequence)
	for _, c := range commands {
		op := reflect.ValueOf(c.Op).Elem()
		fmt.Fprintf(p, "    %s %s", strings.TrimSuffix(op.Type().Name(), "Request"), p.describe("", op))
		if c.Identity.User != "" {
			fmt.Fprintf(p, " as %q", c.Identity.User)
		}
		fmt.Fprintln(p)
	}
}

// describe shows the exported fields that are set, so it needs no case for each
// kind of command. Bytes are shown only where they are keys, unless asked for.
func (p logPrinter) describe(name string, v reflect.Value) string {
	isKey := name == "Key" || name == "RangeEnd" || name == "Start" || name == "End"
	var parts []string
	switch kind := v.Kind(); {
	case strings.Contains(name, "Password") && kind == reflect.String || name == "SimpleToken":
		return "(hidden)"
	case kind == reflect.Pointer || kind == reflect.Interface:
		return p.describe(name, v.Elem())
	case kind == reflect.Struct:
		for field, value := range v.Fields() {
			if field.IsExported() && !value.IsZero() {
				parts = append(parts, field.Name+"="+p.describe(field.Name, value))
			}
		}
		return "{" + strings.Join(parts, " ") + "}"
	case kind == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		for _, item := range v.Seq2() {
			parts = append(parts, p.describe(name, item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case kind == reflect.Slice && !isKey && !p.values:
		return fmt.Sprintf("(%d bytes)", v.Len())
	case kind == reflect.Slice || kind == reflect.String:
		return fmt.Sprintf("%q", v)
	}
	return fmt.Sprint(v)
}
