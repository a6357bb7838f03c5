package filesys

import (
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// MissingProgramError says that the worker lacks a program.
type MissingProgramError struct{ error }

// FindProgram returns the path of a program, by the worker's setting or else its PATH.
func FindProgram(program tool.Program) (string, error) {
	const setting = "--tools (" + tool.LocationsVariable + ")"
	locations, err := tool.ParseLocations(os.Getenv(tool.LocationsVariable))
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	if location, set := locations[program]; set {
		path, err := exec.LookPath(location)
		if err != nil {
			return "", MissingProgramError{fmt.Errorf("%s cannot be run from %s (%w): correct the worker's %s", program, location, errors.Unwrap(err), setting)}
		}
		return path, nil
	}
	path, err := exec.LookPath(string(program))
	if err != nil {
		return "", MissingProgramError{fmt.Errorf("the worker's PATH has no %s program: install it, or give the worker %s %[1]s=PATH", program, setting)}
	}
	return path, nil
}
