package config

import (
	"errors"
	"flag"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	variablePrefix      = "ETCD_"
	experimentalPrefix  = "experimental-"
	sqlPasswordVariable = "QUORATE_SQL_PASSWORD"
	peerSecretVariable  = "QUORATE_PEER_SECRET"
)

// An Invocation is what the command was asked to do: a member's Config, and
// the settings that belong to the process.
type Invocation struct {
	Config       Config
	PrintVersion bool
	LogLevel     string
	LogFormat    string
	LogOutputs   []string
	RotateLogs   bool
	LogRotation  string
	// Warnings are for the log, which does not exist yet while parsing.
	Warnings []string

	configFile          string
	compactByRevision   bool
	compactionRetention string
	wantsV2             bool
}

// Parse reads flags, with one dash or two, and variables in the form of
// os.Environ. It returns flag.ErrHelp if help was asked for.
func Parse(args, environ []string) (*Invocation, error) {
	v := &Invocation{}
	options := v.index()
	flagged, err := options.readFlags(args)
	if err != nil {
		return nil, err
	}
	if v.configFile == "" {
		v.configFile = lookupVariable(environ, variablePrefix+"CONFIG_FILE")
	}
	if v.configFile == "" {
		v.Warnings, err = options.readVariables(environ, flagged)
	} else {
		path := v.configFile
		*v = Invocation{PrintVersion: v.PrintVersion}
		v.Warnings, err = options.readFile(path)
		if ignored := slices.DeleteFunc(flagged, func(name string) bool { return name == "config-file" }); len(ignored) > 0 {
			v.Warnings = append(v.Warnings, "with a configuration file these flags are ignored: --"+strings.Join(ignored, ", --"))
		}
	}
	if err != nil {
		return nil, err
	}
	if v.wantsV2 {
		v.Warnings = append(v.Warnings, "--enable-v2 has no effect: as in etcd 3.7, there is no v2 API")
	}
	v.Config.SQLPassword = lookupVariable(environ, sqlPasswordVariable)
	v.Config.PeerSecret = lookupVariable(environ, peerSecretVariable)
	return v, v.readRetention()
}

// An index finds options by any of their spellings.
type index map[string]option

func (v *Invocation) index() index {
	options := index{}
	for _, s := range v.sections() {
		for _, o := range s.options {
			options[o.name] = o
			options[experimentalPrefix+o.name] = o
		}
	}
	for old, name := range oldSpellings {
		options[old] = options[name]
	}
	return options
}

// readFlags returns the names of the options that it set.
func (options index) readFlags(args []string) (given []string, err error) {
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	for spelling, o := range options {
		define := flags.Func
		if o.value.kind == "" {
			define = flags.BoolFunc
		}
		define(spelling, "", func(text string) error {
			given = append(given, o.name)
			if text == "" {
				return nil // templates leave unset values empty
			}
			return o.value.set(text)
		})
	}
	if err := flags.Parse(args); err != nil {
		return nil, err
	}
	if flags.NArg() > 0 {
		return nil, fmt.Errorf("%q is neither a flag nor a command", flags.Arg(0))
	}
	return given, nil
}

func (options index) readVariables(environ, flagged []string) (warnings []string, err error) {
	for _, entry := range environ {
		variable, text, _ := strings.Cut(entry, "=")
		name, ours := strings.CutPrefix(variable, variablePrefix)
		if !ours || text == "" {
			continue
		}
		o, known := options[strings.ReplaceAll(strings.ToLower(name), "_", "-")]
		switch {
		case !known || o.name == "version": // images set ETCD_VERSION to a release number
			warnings = append(warnings, "unrecognized environment variable "+variable)
		case slices.Contains(flagged, o.name):
			return nil, fmt.Errorf("both %s and --%s are set: give only one", variable, o.name)
		default:
			// A file of variables that was saved with CRLF leaves the CR behind.
			if err := o.value.set(strings.TrimSuffix(text, "\r")); err != nil {
				return nil, fmt.Errorf("invalid value %q for %s: %w", text, variable, err)
			}
		}
	}
	return warnings, nil
}

func lookupVariable(environ []string, name string) string {
	for _, entry := range environ {
		if text, found := strings.CutPrefix(entry, name+"="); found {
			return strings.TrimSuffix(text, "\r")
		}
	}
	return ""
}

// readRetention comes last, because its meaning depends on another option.
func (v *Invocation) readRetention() error {
	if v.compactionRetention == "" {
		return nil
	}
	n, err := strconv.ParseInt(v.compactionRetention, 10, 32)
	switch {
	case v.compactByRevision && err != nil:
		return errors.New("--auto-compaction-retention must be a number of revisions in revision mode")
	case v.compactByRevision:
		v.Config.AutoCompactionRevisions = n
		return nil
	case err == nil:
		v.compactionRetention += "h"
	}
	if v.Config.AutoCompactionPeriod, err = time.ParseDuration(v.compactionRetention); err != nil {
		return fmt.Errorf("--auto-compaction-retention: %w", err)
	}
	return nil
}
