package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"os"
	"strconv"
	"strings"
	"time"
	"unicode"

	"charm.land/lipgloss/v2"
	"golang.org/x/term"
)

// show prints a command's result as JSON if --json is set. Otherwise it calls text to write the result for people.
func (a *app) show(result any, text func(w io.Writer)) error {
	if !a.json {
		var buffer strings.Builder
		text(&buffer)
		return write(a.stdout, buffer.String())
	}
	encoder := json.NewEncoder(a.stdout)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(result)
}

// showLine prints result as JSON if --json is set, and otherwise prints the formatted line.
func (a *app) showLine(result any, format string, args ...any) error {
	return a.show(result, func(w io.Writer) { fmt.Fprintln(w, printable(fmt.Sprintf(format, args...))) })
}

// note prints a line to stderr, where it does not mix with the result.
func (a *app) note(format string, args ...any) {
	fmt.Fprintln(a.stderr, printable(fmt.Sprintf(format, args...)))
}

// noteWait prints to stderr why subject, such as "The run", is waiting. It prints nothing if reason is "".
func (a *app) noteWait(subject, reason string) {
	if reason != "" {
		a.note("%s waits: %s", subject, reason)
	}
}

// write prints text, reducing its colours to those that the file supports.
func write(file *os.File, text string) error {
	_, err := lipgloss.Fprint(file, text)
	return err
}

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

// widthOf returns the width of a terminal, but at least 80. For any other file it returns math.MaxInt.
func widthOf(file *os.File) int {
	width, _, err := term.GetSize(int(file.Fd()))
	if err != nil {
		return math.MaxInt
	}
	return max(width, 80)
}

// printable replaces line breaks and control characters, so that text from users cannot send commands to a terminal.
func printable[T ~string](text T) string {
	return strings.Map(func(r rune) rune {
		switch {
		case unicode.IsSpace(r):
			return ' '
		case unicode.IsControl(r):
			return unicode.ReplacementChar
		default:
			return r
		}
	}, string(text))
}

func printableLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = printable(lines[i])
	}
	return strings.Join(lines, "\n")
}

// coloured returns the state of a task, a run, a DAG or a worker in its colour.
func coloured[State ~string](state State) string {
	style := lipgloss.NewStyle()
	switch state {
	case "success", "active", "done":
		style = style.Foreground(lipgloss.Green)
	case "failed", "upstream_failed", "lost", "missing", "missed":
		style = style.Foreground(lipgloss.Red)
	case "running":
		style = style.Foreground(lipgloss.Cyan)
	case "waiting", "up_for_retry", "paused", "locked", "cancelled", "draining":
		style = style.Foreground(lipgloss.Yellow)
	default:
		return string(state)
	}
	return style.Render(string(state))
}

// table holds rows of cells. Callers must pass text from users through printable before they add it.
type table [][]string

func (t *table) add(cells ...string) { *t = append(*t, cells) }

// addIfSet adds a row with a name and a value, unless the value is empty.
func (t *table) addIfSet(name, value string) {
	if value != "" {
		t.add(name, value)
	}
}

func (t *table) print(w io.Writer) {
	var widths []int
	for _, row := range *t {
		for i, cell := range row {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], lipgloss.Width(cell))
		}
	}
	for _, row := range *t {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-lipgloss.Width(cell)+2))
		}
		fmt.Fprintln(w, strings.TrimRight(line.String(), " "))
	}
}

// showList prints a list as a table, or says that it is empty.
func showList[T any](a *app, list []T, empty string, header []string, row func(*T) []string) error {
	if len(list) == 0 && !a.json {
		a.note("%s", empty)
		return nil
	}
	return a.show(list, func(w io.Writer) {
		rows := table{header}
		for i := range list {
			rows.add(row(&list[i])...)
		}
		rows.print(w)
	})
}

func formatTime(t *time.Time) string {
	if t == nil {
		return ""
	}
	return t.UTC().Format(time.RFC3339)
}

// formatSpan returns how long something took, or has taken so far.
func formatSpan(start, end *time.Time) string {
	if start == nil {
		return ""
	}
	span := time.Since(*start)
	if end != nil {
		span = end.Sub(*start)
	}
	switch span = max(span, 0); {
	case span < time.Second:
		return strconv.FormatInt(span.Milliseconds(), 10) + "ms"
	case span < time.Minute:
		return span.Round(100 * time.Millisecond).String()
	default:
		return span.Round(time.Second).String()
	}
}
