package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// sectionKey annotates a flag with the section of the help that it belongs in.
const sectionKey = "section"

// The sections of flags.
const (
	ownSection        = "Flags"
	tuningSection     = "Tuning, free to differ on a restart (also TRANCHE_<NAME>)"
	connectionSection = "Where things run (also TRANCHE_<NAME>)"
	outputSection     = "Output (also TRANCHE_<NAME>)"
)

type commandGroup struct {
	title string
	names []string
}

func commandGroups() []commandGroup {
	return []commandGroup{
		{"Run jobs", []string{"load", "copy", "export", "run", "restart"}},
		{"Look", []string{"status", "list", "rejects", "files", "workers", "sql", "ui"}},
		{"Intervene", []string{"stop", "abandon", "prune"}},
		{"Set up", []string{"broker", "schema", "migrate", "completion", "version", "help"}},
	}
}

// addHelp lays the help out in sections, and gives cobra's own commands examples.
func (s *session) addHelp(root *cobra.Command) {
	root.SetUsageFunc(func(command *cobra.Command) error {
		_, err := fmt.Fprint(command.OutOrStderr(), usageText(command))
		return err
	})
	root.Flags().Bool("version", false, "print the version")
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, command := range root.Commands() {
		switch command.Name() {
		case "help":
			command.Short, command.Example = "Show a command's help", s.example("help status")
		case "completion":
			command.Short, command.Example = "Print a completion script for a shell", fmt.Sprintf("  source <(%s completion bash)", s.Name)
			for _, shell := range command.Commands() {
				shell.Example = s.example("completion " + shell.Name())
			}
		}
	}
}

func usageText(command *cobra.Command) string {
	text := &strings.Builder{}
	line := command.UseLine()
	if !command.HasParent() {
		line = command.Name() + " COMMAND [flags]\n  " + command.Name() + " --profile worker [flags]"
	}
	fmt.Fprintf(text, "Usage:\n  %s\n\nExamples:\n%s\n", line, command.Example)
	writeCommands(text, command)

	sections := map[string][][2]string{}
	add := func(f *pflag.Flag) {
		if section := cmp.Or(strings.Join(f.Annotations[sectionKey], ""), ownSection); !f.Hidden && f.Name != "help" {
			sections[section] = append(sections[section], describeFlag(f))
		}
	}
	command.LocalFlags().VisitAll(add)
	command.InheritedFlags().VisitAll(add)
	for _, title := range []string{ownSection, tuningSection, connectionSection, outputSection} {
		slices.SortFunc(sections[title], func(a, b [2]string) int { return strings.Compare(a[0], b[0]) })
		writeSection(text, title, sections[title])
	}
	if !command.HasParent() {
		text.WriteString("\nExit codes: 0 completed, 1 failed, 2 wrong usage, 3 refused with nothing written, 4 stopped,\n" +
			"5 already running, 6 already complete.\n")
	}
	return text.String()
}

func writeCommands(text *strings.Builder, parent *cobra.Command) {
	rest := slices.DeleteFunc(slices.Clone(parent.Commands()), func(c *cobra.Command) bool { return c.Hidden })
	for _, group := range commandGroups() {
		var rows [][2]string
		for _, name := range group.names {
			if at := slices.IndexFunc(rest, func(c *cobra.Command) bool { return c.Name() == name }); at >= 0 && !parent.HasParent() {
				rows, rest = append(rows, [2]string{name, rest[at].Short}), slices.Delete(rest, at, at+1)
			}
		}
		writeSection(text, group.title, rows)
	}
	var rows [][2]string
	for _, command := range rest {
		rows = append(rows, [2]string{command.Name(), command.Short})
	}
	if parent.Name() == "run" {
		writeSection(text, "Jobs", rows)
	} else {
		writeSection(text, "Commands", rows)
	}
}

func describeFlag(f *pflag.Flag) [2]string {
	value, help := pflag.UnquoteUsage(f)
	if f.Value.Type() == "bool" {
		value = ""
	}
	if !slices.Contains([]string{"", "0", "0s", "false", "[]"}, f.DefValue) && !strings.Contains(help, "(default") {
		help += " (default " + f.DefValue + ")"
	}
	value = cmp.Or(map[string]string{"int": "n", "float": "n", "string": "text", "stringArray": "text"}[value], value)
	return [2]string{strings.TrimSpace("--" + f.Name + " " + strings.ToUpper(value)), help}
}

// writeSection writes names, each with its explanation wrapped beside it.
func writeSection(text *strings.Builder, title string, rows [][2]string) {
	const lineWidth, minNameWidth = 104, 10
	if len(rows) == 0 {
		return
	}
	nameWidth := minNameWidth
	for _, row := range rows {
		nameWidth = max(nameWidth, len(row[0]))
	}
	fmt.Fprintf(text, "\n%s:\n", title)
	for _, row := range rows {
		line := fmt.Sprintf("  %-*s ", nameWidth, row[0])
		margin := len(line)
		for word := range strings.FieldsSeq(row[1]) {
			if len(line) > margin && len(line)+len(word) >= lineWidth {
				text.WriteString(line + "\n")
				line = strings.Repeat(" ", margin)
			}
			line += " " + word
		}
		text.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}
