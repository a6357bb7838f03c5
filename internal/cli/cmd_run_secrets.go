package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// readSecretsFile reads a YAML or JSON mapping if the file's extension says so, and otherwise NAME=VALUE lines. Its
// errors never quote the file's content.
func readSecretsFile(path string) (map[string]string, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	secrets := map[string]string{}
	if slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(path))) {
		if yaml.Unmarshal(content, &secrets) != nil {
			return nil, fmt.Errorf(`%s is not a mapping of names to texts: write lines such as name: "value"`, path)
		}
		return secrets, nil
	}
	for i, line := range strings.Split(strings.TrimPrefix(string(content), "\uFEFF"), "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		name, value, found := strings.Cut(strings.TrimPrefix(line, "export "), "=")
		if name, value = strings.TrimSpace(name), strings.TrimSpace(value); !found || dag.CheckName(name) != nil || !utf8.ValidString(value) {
			return nil, fmt.Errorf("%s:%d: the line is not NAME=VALUE in UTF-8: correct it, or call a YAML file *.yaml", path, i+1)
		}
		if len(value) >= 2 && value[0] == value[len(value)-1] && strings.ContainsAny(value[:1], `"'`) {
			value = value[1 : len(value)-1]
		}
		secrets[name] = value
	}
	return secrets, nil
}
