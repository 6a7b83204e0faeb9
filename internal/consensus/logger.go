package consensus

import (
	"context"
	"fmt"
	"log/slog"
)

// raftLogger passes on the Raft library's log. What it calls information is one line for each
// step of an election, so that goes at the debug level.
type raftLogger struct{ logger *slog.Logger }

func (l raftLogger) logf(level slog.Level, format string, args ...any) {
	if ctx := context.Background(); l.logger.Enabled(ctx, level) {
		l.logger.Log(ctx, level, fmt.Sprintf(format, args...), "part", "raft")
	}
}

func (l raftLogger) Debug(...any)                {}
func (l raftLogger) Debugf(string, ...any)       {}
func (l raftLogger) Info(v ...any)               { l.Infof("%s", fmt.Sprint(v...)) }
func (l raftLogger) Infof(f string, v ...any)    { l.logf(slog.LevelDebug, f, v...) }
func (l raftLogger) Warning(v ...any)            { l.Warningf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Warningf(f string, v ...any) { l.logf(slog.LevelWarn, f, v...) }
func (l raftLogger) Error(v ...any)              { l.Errorf("%s", fmt.Sprint(v...)) }
func (l raftLogger) Errorf(f string, v ...any)   { l.logf(slog.LevelError, f, v...) }
func (l raftLogger) Fatal(v ...any)              { l.Panic(v...) }
func (l raftLogger) Fatalf(f string, v ...any)   { l.Panicf(f, v...) }
func (l raftLogger) Panic(v ...any)              { panic(fmt.Sprint(v...)) }
func (l raftLogger) Panicf(f string, v ...any)   { panic(fmt.Sprintf(f, v...)) }
