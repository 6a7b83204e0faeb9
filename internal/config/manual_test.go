package config

import (
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "rewrite docs/configuration.md")

func TestManualIsCurrent(t *testing.T) {
	const path, marker = "../../docs/configuration.md", "-update -->\n"
	current, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	introduction, _, _ := strings.Cut(string(current), marker)
	want := introduction + marker + referenceTables()
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	} else if string(current) != want {
		t.Fatal("docs/configuration.md is out of date: run go test ./internal/config -update")
	}
}

func referenceTables() string {
	var b strings.Builder
	escape := strings.NewReplacer("|", `\|`, "*", `\*`).Replace
	for _, s := range new(Invocation).sections() {
		fmt.Fprintf(&b, "\n## %s\n\n", s.title)
		if s.title == noEffectTitle {
			var names []string
			for _, o := range s.options {
				names = append(names, "`--"+o.name+"`")
			}
			slices.Sort(names)
			fmt.Fprintf(&b, "These tune machinery that Quorate does not have, or switch something that is not optional here: %s.\n", strings.Join(names, ", "))
			continue
		}
		b.WriteString("| Flag | Default | Meaning |\n|---|---|---|\n")
		for _, o := range s.options {
			fmt.Fprintf(&b, "| `%s` | %s | %s |\n", escape(o.synopsis()), o.fallback, escape(o.help))
		}
	}
	return b.String()
}
