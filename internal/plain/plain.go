// Package plain turns a program's terminal output into plain text, to be quoted in messages and pages.
package plain

import (
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// Text returns what a terminal would be left showing, without its colours.
func Text(output string) string {
	lines := strings.Split(ansi.Strip(strings.ToValidUTF8(output, "\uFFFD")), "\n")
	for i, line := range lines {
		line = strings.TrimRight(line, "\r")
		lines[i] = strings.Map(func(c rune) rune {
			if unicode.IsControl(c) && c != '\t' {
				return -1
			}
			return c
		}, line[strings.LastIndexByte(line, '\r')+1:])
	}
	return strings.TrimRightFunc(strings.Join(lines, "\n"), unicode.IsSpace)
}
