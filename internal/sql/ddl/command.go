package ddl

import (
	"context"
	"slices"

	"github.com/quoratedb/quorate/internal/lockmgr"
	"github.com/quoratedb/quorate/internal/sql/bind"
	"github.com/quoratedb/quorate/internal/sql/catalog"
	"github.com/quoratedb/quorate/internal/sql/cpu"
	"github.com/quoratedb/quorate/internal/sql/sqlerr"
	"github.com/quoratedb/quorate/internal/sql/syntax"
	"github.com/quoratedb/quorate/internal/sql/table"
)

// A command is one running statement. It holds what all of its phases share.
type command struct {
	*catalog.Editor
	ctx    context.Context
	env    *Env
	bind   bind.Env
	tables *table.Session
	rows   rowPhase
	tag    string
}

func newCommand(ctx context.Context, env *Env) *command {
	cmd := &command{ctx: ctx, env: env, bind: *env.Bind, tables: env.Exec.Tables}
	cmd.bind.LiftLiterals = false
	return cmd
}

// run calls resolveAndEdit, which is the first two phases, and then does the work on rows that it noted.
func (cmd *command) run(resolveAndEdit func()) error {
	return try(func() {
		cmd.edit()
		resolveAndEdit()
		cmd.rows.run(cmd)
	})
}

// edit points the command at the newest catalog of its transaction.
func (cmd *command) edit() {
	cmd.Editor = must(cmd.tables.Catalog.Edit(cmd.tables.Txn, cmd.tables.Lock))
}

func (cmd *command) notice(code sqlerr.Code, format string, args ...any) {
	cmd.poll(1)
	cmd.bind.Values.Notice(sqlerr.Notice(code, format, args...))
}

func (cmd *command) warn(code sqlerr.Code, format string, args ...any) {
	cmd.poll(1)
	cmd.bind.Values.Notice(sqlerr.Warning(code, format, args...))
}

// absent deals with an object that was not found: by a notice if IF EXISTS
// was written, and else by the error.
func (cmd *command) absent(optional bool, err *sqlerr.Error) {
	if !optional {
		check(err)
	}
	cmd.notice(sqlerr.SuccessfulCompletion, "%s, skipping", err.Message)
}

// present deals with an object that exists already: by a notice if IF NOT EXISTS was written, and
// else by the error.
func (cmd *command) present(optional bool, err *sqlerr.Error) {
	if !optional {
		check(err)
	}
	cmd.notice(err.Code, "%s, skipping", err.Message)
}

func (cmd *command) refuseInBlock(command string) {
	if cmd.env.InBlock {
		sqlerr.Refuse(sqlerr.ActiveSQLTransaction, "%s cannot run inside a transaction block", command)
	}
}

func (cmd *command) newIDs(count int) catalog.ID { return must(cmd.NewIDs(cmd.ctx, count)) }

// poll notices a cancel, beside a loop of so many steps.
func (cmd *command) poll(steps int) { cpu.TaskOf(cmd.ctx).PollSteps(steps) }

func (cmd *command) newID() catalog.ID { return cmd.newIDs(1) }

// save completes and stores a descriptor.
func (cmd *command) save(d catalog.Descriptor) {
	grantDefaults(cmd, d)
	check(cmd.Complete(d))
	cmd.poll(1)
	before := nestingOf(cmd, must(cmd.Object(d.Common().ID)))
	check(cmd.Save(cmd.ctx, d))
	if after := nestingOf(cmd, d); after.Depth > before.Depth || after.Parts > before.Parts {
		checkNesting(cmd, d, map[catalog.ID]bool{})
	}
}

// editMode is the weakest lock under which a descriptor may be saved. It does
// for changes that do not concern writers of rows.
const editMode = lockmgr.ShareUpdateExclusive

// draft returns a private copy of a descriptor that is locked. It is nil if the object is gone.
func draft[T catalog.Descriptor](cmd *command, id catalog.ID) T {
	return must(catalog.Draft[T](cmd.Editor, id))
}

// lock locks an object and returns a draft of it, which is nil if it is gone.
func lock[T catalog.Descriptor](cmd *command, id catalog.ID, mode lockmgr.Mode) T {
	check(cmd.Lock(cmd.ctx, id, mode, lockmgr.Wait))
	return draft[T](cmd, id)
}

// update saves a change to a descriptor that is locked.
func update[T catalog.Descriptor](cmd *command, id catalog.ID, change func(T)) {
	d := draft[T](cmd, id)
	change(d)
	cmd.save(d)
}

// find returns the first item that matches, or nil.
func find[T any](items []*T, match func(*T) bool) *T {
	if i := slices.IndexFunc(items, match); i >= 0 {
		return items[i]
	}
	return nil
}

// try runs work, and returns the error that ended it, if one did.
func try(work func()) (err error) {
	defer sqlerr.Catch(&err)
	work()
	return nil
}

func refuseAt(at syntax.Node, code sqlerr.Code, format string, args ...any) {
	check(sqlerr.New(code, format, args...).At(at.Pos()))
}

// Nearly every step here can fail, so these two have short names.

func check(err error)                  { sqlerr.Check(err) }
func must[T any](value T, err error) T { return sqlerr.Must(value, err) }
