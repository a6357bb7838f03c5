package cli

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	docs = "../../docs"
	// These tests write everything that follows this line in a page.
	generatedMark = "<!-- The rest is generated from the help texts: `task docs` writes it. -->\n"
)

var update = flag.Bool("update", false, "write the generated parts of the docs")

func checkGenerated(t *testing.T, page, generated string) {
	t.Helper()
	path := filepath.Join(docs, page)
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	written, _, found := strings.Cut(string(content), generatedMark)
	require.True(t, found, "%s lacks the line %s", page, generatedMark)
	want := written + generatedMark + generated
	if *update {
		require.NoError(t, os.WriteFile(path, []byte(want), 0o666))
		return
	}
	assert.Equal(t, want, string(content), "%s is out of date: run `task docs`", page)
}

var literal = regexp.MustCompile("`[^`]*`|--[a-z][a-z-]*|[a-z][a-z-]*://[^ ,;]*|[\\w~*/.@-]*[_~*@][\\w*/.-]*[\\w*]")

// markdown formats the flags, URLs and other literal names in a help text as code.
func markdown(text string) string {
	return literal.ReplaceAllStringFunc(text, func(name string) string { return "`" + strings.Trim(name, "`") + "`" })
}

// flagCells returns a flag as it is typed, and its meaning with its default.
func flagCells(f *pflag.Flag) (typed, meaning string) {
	value, meaning := pflag.UnquoteUsage(f)
	typed = strings.TrimSpace("--" + f.Name + " " + value)
	if f.Shorthand != "" {
		typed = "-" + f.Shorthand + ", " + typed
	}
	meaning = markdown(strings.ToUpper(meaning[:1]) + meaning[1:])
	if !slices.Contains([]string{"", "0", "false", "[]"}, f.DefValue) {
		meaning += " (default: `" + strings.Trim(f.DefValue, "[]") + "`)"
	}
	return "`" + typed + "`", meaning
}

func nameOf(command *cobra.Command) string {
	return strings.TrimPrefix(command.CommandPath(), "tideway ")
}

func describeCommand(page *strings.Builder, a *app, command *cobra.Command) {
	heading := "###"
	if command.Parent().HasParent() {
		heading = "####"
	}
	fmt.Fprintf(page, "\n%s %s\n\n", heading, nameOf(command))
	if command.Long == "" {
		fmt.Fprintf(page, "%s.\n", markdown(command.Short))
		return
	}
	_, arguments, _ := strings.Cut(command.Use, " ")
	fmt.Fprintf(page, "`%s`: ", strings.TrimSpace(command.CommandPath()+" "+arguments))
	for line := range strings.Lines(strings.Replace(command.Long, "\n\n", "\n", 1) + "\n") {
		if strings.HasPrefix(line, "  ") {
			page.WriteString("  " + line)
		} else {
			page.WriteString(markdown(line))
		}
	}
	header := "\n| Flag | Meaning |\n|---|---|\n"
	command.NonInheritedFlags().VisitAll(func(f *pflag.Flag) {
		if a.all.Lookup(f.Name) != f {
			typed, meaning := flagCells(f)
			fmt.Fprintf(page, "%s| %s | %s |\n", header, typed, meaning)
			header = ""
		}
	})
	fmt.Fprintf(page, "\n```sh\n%s\n```\n", strings.ReplaceAll(strings.TrimSpace(command.Example), "\n  ", "\n"))
}

func TestDocsOfCommandsAreCurrent(t *testing.T) {
	a := newApp()
	root := a.rootCommand()
	var page strings.Builder
	for _, section := range append(root.Groups(), &cobra.Group{Title: "Other commands:"}) {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(section.Title, ":"))
		for _, top := range root.Commands() {
			if top.GroupID != section.ID {
				continue
			}
			for _, command := range everyCommand(top) {
				describeCommand(&page, a, command)
			}
		}
	}
	checkGenerated(t, "cli.md", page.String())
}

func TestDocsOfSettingsAreCurrent(t *testing.T) {
	a := newApp()
	commands := everyCommand(a.rootCommand())
	var page strings.Builder
	page.WriteString("\n| Setting | Meaning | Commands |\n|---|---|---|\n")
	a.all.SortFlags = false
	a.all.VisitAll(func(f *pflag.Flag) {
		var takers []string
		for _, command := range commands {
			if command.NonInheritedFlags().Lookup(f.Name) == f {
				takers = append(takers, strings.Replace(nameOf(command), "tideway", "all", 1))
			}
		}
		assert.NotEmpty(t, takers, "no command takes --%s", f.Name)
		typed, meaning := flagCells(f)
		fmt.Fprintf(&page, "| %s | %s | %s |\n", typed, meaning, strings.Join(takers, ", "))
	})
	checkGenerated(t, "settings.md", page.String())
}

// A settings file in the docs begins with a comment that gives its path in /etc. The other YAML examples are DAG files.
func TestDocumentedSettingsFilesAreValid(t *testing.T) {
	pages, err := filepath.Glob(filepath.Join(docs, "*.md"))
	require.NoError(t, err)
	block, examples := regexp.MustCompile("(?ms)^ *```ya?ml\n( *# /etc/.*?)^ *```"), 0
	for _, page := range pages {
		text, err := os.ReadFile(page)
		require.NoError(t, err)
		for _, match := range block.FindAllSubmatch(text, -1) {
			path, a := filepath.Join(t.TempDir(), "tideway.yaml"), newApp()
			require.NoError(t, os.WriteFile(path, match[1], 0o666))
			values, err := a.readConfig(path)
			assert.NoError(t, err, page)
			for name, found := range values {
				assert.NoError(t, a.all.Set(name, found.value), page)
			}
			examples++
		}
	}
	assert.NotZero(t, examples)
}
