package filesys

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

type MissingProgramError struct{ error }

// FindProgram returns the path of a program, by the worker's setting or else its PATH.
func FindProgram(program tool.Program) (string, error) {
	const setting = "--tools (" + tool.LocationsVariable + ")"
	locations, err := tool.ParseLocations(os.Getenv(tool.LocationsVariable))
	if err != nil {
		return "", fmt.Errorf("%s: %w", setting, err)
	}
	switch path, err := exec.LookPath(cmp.Or(locations[program], string(program))); {
	case err == nil:
		return path, nil
	case locations[program] != "":
		return "", MissingProgramError{fmt.Errorf("%s cannot be run from %s (%w): correct the worker's %s", program, locations[program], errors.Unwrap(err), setting)}
	default:
		return "", MissingProgramError{fmt.Errorf("the worker's PATH has no %s program: install it, or give the worker %s %[1]s=PATH", program, setting)}
	}
}
