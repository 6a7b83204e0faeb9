package main

import (
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"strings"

	"github.com/mattn/go-isatty"
	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/quoratedb/quorate/internal/config"
)

// levelFatal is for the error that ends the process.
const levelFatal = slog.LevelError + 4

var levels = map[string]slog.Level{
	"debug": slog.LevelDebug, "": slog.LevelInfo, "info": slog.LevelInfo, "warn": slog.LevelWarn,
	"error": slog.LevelError, "panic": levelFatal, "fatal": levelFatal,
}

func newLogger(v *config.Invocation) (*slog.Logger, error) {
	targets := v.LogOutputs
	if len(targets) == 0 {
		targets = []string{"stderr"}
	}
	var outputs []io.Writer
	for _, target := range targets {
		output, err := openLog(target, v)
		if err != nil {
			return nil, fmt.Errorf("--log-outputs %s: %w", target, err)
		}
		outputs = append(outputs, output)
	}
	options := &slog.HandlerOptions{Level: levels[v.LogLevel], ReplaceAttr: inEtcdStyle}
	if v.LogFormat == "console" || v.LogFormat == "" && len(outputs) == 1 && isTerminal(outputs[0]) {
		return slog.New(slog.NewTextHandler(io.MultiWriter(outputs...), options)), nil
	}
	return slog.New(slog.NewJSONHandler(io.MultiWriter(outputs...), options)), nil
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && isatty.IsTerminal(file.Fd())
}

func openLog(target string, v *config.Invocation) (io.Writer, error) {
	switch target {
	case "stderr", "default", "systemd/journal": // systemd takes stderr to its journal
		return os.Stderr, nil
	case "stdout":
		return os.Stdout, nil
	}
	if !v.RotateLogs {
		return os.OpenFile(target, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	rotating := &lumberjack.Logger{}
	if v.LogRotation != "" {
		if err := json.Unmarshal([]byte(v.LogRotation), rotating); err != nil {
			return nil, fmt.Errorf("--log-rotation-config-json: %w", err)
		}
	}
	rotating.Filename = target
	_, err := rotating.Write(nil) // it opens its file now, while an error can be reported
	return rotating, err
}

// inEtcdStyle keeps log pipelines and scripts working: they expect "ts", and
// levels in lower case.
func inEtcdStyle(_ []string, a slog.Attr) slog.Attr {
	switch level, isLevel := a.Value.Any().(slog.Level); {
	case a.Key == slog.TimeKey:
		a.Key = "ts"
	case isLevel && level >= levelFatal:
		a.Value = slog.StringValue("fatal")
	case isLevel:
		a.Value = slog.StringValue(strings.ToLower(level.String()))
	case a.Value.Kind() == slog.KindDuration:
		a.Value = slog.StringValue(a.Value.Duration().String())
	}
	return a
}
