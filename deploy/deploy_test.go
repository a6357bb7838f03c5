package deploy

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var (
	// The arguments of a unit, of a Compose service and of the image.
	commandLine = regexp.MustCompile(`(?m)^(?:ExecStart=\S+ |\s+command: |CMD )(.+)$`)
	argument    = regexp.MustCompile(`[^\s\[\]",]+`)
	variable    = regexp.MustCompile(`TIDEWAY_\w+`)
	// A key of the settings file, also one that is commented out.
	settingKey = regexp.MustCompile(`(?m)^(?:# )?([a-z_]+):`)
)

func TestFilesUseOnlyNamesThatTidewayKnows(t *testing.T) {
	known := map[string]bool{}
	for line := range strings.Lines(read(t, "../docs/surface.txt")) {
		known[strings.TrimSpace(line)] = true
	}
	files, err := filepath.Glob("systemd/*")
	require.NoError(t, err)
	for _, file := range append(files, "Dockerfile", "compose.yaml") {
		names := namesIn(file, read(t, file))
		assert.NotEmpty(t, names, "found no command or setting in %s", file)
		for _, name := range names {
			assert.True(t, known[name] || known[asGlobalFlag(name)], "%s uses the %s, which docs/surface.txt lacks", file, name)
		}
	}
}

// namesIn returns the commands, flags and settings of a file, as docs/surface.txt writes them.
func namesIn(file, text string) (names []string) {
	for _, name := range variable.FindAllString(text, -1) {
		names = append(names, "setting "+name)
	}
	if filepath.Base(file) == "tideway.yaml" {
		for _, key := range settingKey.FindAllStringSubmatch(text, -1) {
			names = append(names, "setting TIDEWAY_"+strings.ToUpper(key[1]))
		}
	}
	for _, line := range commandLine.FindAllStringSubmatch(text, -1) {
		args := argument.FindAllString(line[1], -1)
		if args[0] == "redis-server" {
			continue
		}
		names = append(names, "command tideway "+args[0])
		for _, arg := range args[1:] {
			if flag, _, _ := strings.Cut(arg, "="); strings.HasPrefix(flag, "-") {
				names = append(names, "flag tideway "+args[0]+" "+flag)
			}
		}
	}
	return names
}

// asGlobalFlag drops the command from a flag's name, since a flag that every command takes is listed once.
func asGlobalFlag(name string) string {
	words := strings.Fields(name)
	return "flag tideway " + words[len(words)-1]
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}
