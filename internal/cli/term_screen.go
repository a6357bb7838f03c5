package cli

import (
	"fmt"
	"os"
	"strings"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// screen is a few lines at the bottom of a terminal that are redrawn in place. Unless live is set, it shows nothing.
type screen struct {
	file  *os.File
	live  bool
	shown string
}

func (a *app) newScreen() *screen { return &screen{file: a.stderr, live: isTerminal(a.stderr)} }

func (s *screen) draw(text string) {
	if !s.live {
		return
	}
	// Fit the text to the terminal, because a line that wraps or scrolls away cannot be erased.
	width, height, err := term.GetSize(int(s.file.Fd()))
	if err != nil || width < 2 || height < 2 {
		width, height = 80, 24
	}
	var fitted strings.Builder
	for line := range strings.Lines(text) {
		if height--; height > 0 {
			fitted.WriteString(ansi.Truncate(strings.TrimSuffix(line, "\n"), width-1, "…") + "\n")
		}
	}
	if fitted.String() == s.shown {
		return
	}
	if lines := strings.Count(s.shown, "\n"); lines > 0 {
		fmt.Fprint(s.file, "\r"+ansi.EraseEntireLine+strings.Repeat(ansi.CursorUp(1)+ansi.EraseEntireLine, lines))
	}
	s.shown = fitted.String()
	_ = write(s.file, s.shown)
}

func (s *screen) clear() { s.draw("") }

func progressBar(done, total int) string {
	const width = 24
	filled := width * done / max(total, 1)
	return fmt.Sprintf("%s%s %d/%d", strings.Repeat("█", filled), strings.Repeat("░", width-filled), done, total)
}
