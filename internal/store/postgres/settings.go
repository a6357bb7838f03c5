package postgres

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

var (
	// optionsSetting matches "-c name=value" or "--name=value" in the startup parameter "options".
	optionsSetting = lazy.Regexp(`(?:^|\s)(?:-c\s*|--)([\w.-]+)=((?:\\.|\S)*)`)
	optionsEscape  = lazy.Regexp(`\\(.)`)
)

// passesPooler reports whether PgBouncer takes a startup parameter, and sets it on each backend that the client gets.
func passesPooler(name string) bool {
	return slices.Contains([]string{"application_name", "client_encoding", "datestyle", "standard_conforming_strings", "timezone"}, strings.ToLower(name))
}

// sessionSettings returns the settings among the startup parameters that a pooler refuses or drops.
func sessionSettings(parameters map[string]string) map[string]string {
	settings := map[string]string{}
	for _, match := range optionsSetting().FindAllStringSubmatch(parameters["options"], -1) {
		settings[strings.ReplaceAll(match[1], "-", "_")] = optionsEscape().ReplaceAllString(match[2], "$1")
	}
	for name, value := range parameters {
		if name != "options" && !passesPooler(name) {
			settings[name] = value
		}
	}
	return settings
}

// setConfig returns calls of set_config for a SELECT. The settings last for the transaction if the SQL condition
// isLocal holds, and otherwise for the session.
func setConfig(settings map[string]string, isLocal string) string {
	quote := strings.NewReplacer(`'`, `''`, `\`, `\\`).Replace
	var calls []string
	for _, name := range slices.Sorted(maps.Keys(settings)) {
		calls = append(calls, fmt.Sprintf("set_config(E'%s', E'%s', %s)", quote(name), quote(settings[name]), isLocal))
	}
	return strings.Join(calls, ", ")
}

func milliseconds(d time.Duration) string { return strconv.FormatInt(d.Milliseconds(), 10) }
