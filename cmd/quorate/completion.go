package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// runCompletion prints a shell's completion script. That script calls this program again, with
// cobra's hidden command, to learn what may come next.
func runCompletion(args []string) int { return runCobra(append([]string{"completion"}, args...)) }

func runCobra(args []string) int {
	if len(args) > 2 && args[0] == cobra.ShellCompRequestCmd && args[1] == "ctl" {
		return runCtl(slices.Delete(args, 1, 2))
	}
	root := &cobra.Command{Use: "quorate", DisableFlagParsing: true, ValidArgsFunction: completeFlags, Args: cobra.ArbitraryArgs, Run: func(*cobra.Command, []string) {}}
	root.SetHelpCommand(&cobra.Command{Hidden: true})
	for _, group := range commandGroups() {
		for _, c := range group.commands {
			if c.name != "completion" { // which cobra adds itself
				root.AddCommand(&cobra.Command{Use: c.name, Short: c.summary, DisableFlagParsing: true, ValidArgsFunction: completeFlags, Run: root.Run})
			}
		}
	}
	root.SetArgs(args)
	if root.Execute() != nil {
		return exitUsage
	}
	return 0
}

var flagInHelp = regexp.MustCompile(`(?m)^ +(?:-\w, )?(--[\w-]+)`)

// completeFlags offers the flags that a command's --help lists, so that the two cannot disagree.
func completeFlags(c *cobra.Command, _ []string, typed string) (flags []string, _ cobra.ShellCompDirective) {
	program, err := os.Executable()
	if err != nil || !strings.HasPrefix(typed, "-") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	help, _ := exec.Command(program, append(strings.Fields(c.CommandPath())[1:], "--help")...).Output() // Without it there is nothing to offer.
	for _, match := range flagInHelp.FindAllStringSubmatch(string(help), -1) {
		if strings.HasPrefix(match[1], typed) {
			flags = append(flags, match[1])
		}
	}
	return flags, cobra.ShellCompDirectiveNoFileComp
}
