package config

import (
	"fmt"
	"io"
	"strings"
)

// WriteUsage describes the flags, for --help.
func WriteUsage(w io.Writer) {
	for _, s := range new(Invocation).sections() {
		if s.title == noEffectTitle {
			continue
		}
		fmt.Fprintf(w, "\n%s:\n", s.title)
		for _, o := range s.options {
			fmt.Fprintf(w, "  %s\n        %s", o.synopsis(), o.help)
			if o.fallback != "" {
				fmt.Fprintf(w, " Default: %s.", o.fallback)
			}
			fmt.Fprintln(w)
		}
	}
}

func (o option) synopsis() string { return strings.TrimSpace("--" + o.name + " " + o.value.kind) }
