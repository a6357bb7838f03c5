package cli

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/ops"
)

func TestAScreenErasesExactlyWhatItDrew(t *testing.T) {
	const eraseLine, up = "\x1b[2K", "\x1b[A"
	file, err := os.Create(filepath.Join(t.TempDir(), "terminal"))
	require.NoError(t, err)
	defer file.Close()

	view := &screen{file: file, live: true}
	view.draw("one\n" + strings.Repeat("x", 200) + "\n")
	view.draw("two\n")
	view.draw("two\n")
	view.clear()

	written, err := os.ReadFile(file.Name())
	require.NoError(t, err)
	assert.Equal(t, "one\n"+strings.Repeat("x", 78)+"…\n"+
		"\r"+eraseLine+up+eraseLine+up+eraseLine+"two\n"+
		"\r"+eraseLine+up+eraseLine, string(written))
}

func TestLabelledLinesAreWholeAndPlain(t *testing.T) {
	var out strings.Builder
	lines := &labelledLines{label: "load", out: &out}
	for _, piece := range []string{"hal", "f\r\n\x1b[31mred\x1b[0m\n", "10%\r50%\r", "100%\nbell\a\nheld"} {
		_, err := io.WriteString(lines, piece)
		require.NoError(t, err)
	}
	assert.Equal(t, "load | half\nload | red\nload | 100%\nload | bell\uFFFD\n", out.String())
}

func TestOutputsFitTheTerminalAndReasonsStayWhole(t *testing.T) {
	long := strings.Repeat("x", 60)
	var text strings.Builder
	printTasks(&text, []ops.Task{{Outputs: []byte(long)}, {Reason: long}}, 40)
	lines := strings.Split(text.String(), "\n")
	assert.Len(t, lines[1], 40)
	assert.Contains(t, lines[2], long)
}
