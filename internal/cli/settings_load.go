package cli

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"go.yaml.in/yaml/v4"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/mail"
)

// loadSettings fills the command's settings that no flag has set: from the environment, or else from the --config
// files, of which a later one wins. An error names the variable, or the file and line.
func (s *settings) loadSettings(command *cobra.Command) error {
	if !s.all.Changed("config") {
		s.configs = filepath.SplitList(os.Getenv(envName("config")))
	}
	fromFiles := map[string]sourcedValue{}
	for _, path := range slices.DeleteFunc(s.configs, func(path string) bool { return path == "" }) {
		values, err := s.readConfig(path)
		if err != nil {
			return err
		}
		maps.Copy(fromFiles, values)
	}
	var errs []error
	s.all.VisitAll(func(flag *pflag.Flag) {
		found := fromFiles[flag.Name]
		if value := os.Getenv(envName(flag.Name)); value != "" {
			found = sourcedValue{value: value, where: envName(flag.Name)}
		}
		// Remember key files even if this command does not use them, since a worker must hide them from its tasks.
		if flag.Name == "secret-key-file" || flag.Name == "tls-key" {
			s.keyFiles = append(s.keyFiles, found.value)
		}
		if found.value == "" || flag.Changed || flag.Name == "config" || command.Flags().Lookup(flag.Name) != flag {
			return
		}
		if err := flag.Value.Set(found.value); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", found.where, err))
		}
		flag.Changed = true
	})
	return errors.Join(append(errs, s.readFormatSettings(), s.readMailServer())...)
}

// readMailServer parses --smtp. The flag does not do so itself, because pflag's error would quote the password.
func (s *settings) readMailServer() (err error) {
	if s.smtp == "" {
		return nil
	}
	if s.mailServer, err = mail.ParseServer(s.smtp); err != nil {
		return fmt.Errorf("--smtp (TIDEWAY_SMTP): %w", err)
	}
	return nil
}

// sourcedValue is a setting's value, with the variable or the file and line that gave it.
type sourcedValue struct{ value, where string }

// readConfig reads one settings file. Its keys are the names of settings, written with - or _.
func (s *settings) readConfig(path string) (map[string]sourcedValue, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the settings: %w; check --config (TIDEWAY_CONFIG)", err)
	}
	var document yaml.Node
	if err := yaml.Unmarshal(content, &document); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return nil, nil
	}
	root := document.Content[0]
	if root.Kind != yaml.MappingNode {
		return nil, fmt.Errorf("%s:%d: the file must map settings to values, as in \"slots: 8\"", path, root.Line)
	}
	var names []string
	s.all.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	values := map[string]sourcedValue{}
	for pair := range slices.Chunk(root.Content, 2) {
		name, where := strings.ReplaceAll(pair[0].Value, "_", "-"), fmt.Sprintf("%s:%d", path, pair[0].Line)
		if !slices.Contains(names, name) || name == "config" {
			return nil, fmt.Errorf("%s: unknown setting %.60q: %s", where, pair[0].Value, dag.Suggest(name, names))
		}
		value, err := settingText(pair[1], s.all.Lookup(name).Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %s %w", where, name, err)
		}
		values[name] = sourcedValue{value: value, where: where + ": " + name}
	}
	return values, nil
}

// settingText converts a YAML value to the text that the setting's environment variable would hold.
func settingText(node *yaml.Node, setting pflag.Value) (string, error) {
	var one string
	var list []string
	var mapping map[string]string
	switch takesMapping := setting.Type() == mappingType; {
	case takesMapping && node.Decode(&mapping) != nil:
		return "", errors.New("takes a mapping of names to text")
	case takesMapping:
		for name, value := range mapping {
			one += name + "=" + strings.ReplaceAll(strings.TrimSpace(value), "\n", " ") + "\n"
		}
	case node.Decode(&one) != nil && node.Decode(&list) != nil:
		return "", errors.New("takes one value, or a list")
	}
	return one + strings.Join(list, ","), nil
}
