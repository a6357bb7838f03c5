package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
)

// operation is one change, checked and ready to be made.
type operation struct {
	description string
	// operand is matched only when this operation's turn has come, since earlier operations may change the matches.
	operand operand
	apply   func(ctx context.Context, paths ...filesys.Location) error
	// optional is set if the glob may match nothing.
	optional bool
}

// operand is a path or a glob, with the system that it is on.
type operand struct {
	filesys.Pattern
	system filesys.System
	// destructive is set if the operation would remove or change all that is below the path.
	destructive bool
}

// String shows a plain path without the escapes of a glob.
func (o operand) String() string {
	if o.IsGlob() {
		return o.Pattern.String()
	}
	return o.Name().String()
}

// changeFiles runs the fs step. It validates all operations first, so that a mistake in any of them changes no file.
func (j *job) changeFiles(ctx context.Context) error {
	var operations []operation
	for i, item := range stepio.List(j.input["operations"]) {
		fields, _ := item.(dag.Values)
		if len(fields) != 1 {
			return fmt.Errorf("operation %d must have exactly one of delete, mkdir, touch, move and chmod", i+1)
		}
		for name := range fields {
			planned, err := j.plan(name, fields)
			if err != nil {
				return fmt.Errorf("operation %d (%s) is refused, and nothing was done: %w", i+1, name, err)
			}
			operations = append(operations, planned...)
		}
	}
	for _, next := range operations {
		if err := ctx.Err(); err != nil {
			return err
		}
		j.logf("%s%s", next.description, literalStarHint(next.operand.Pattern))
		if err := j.carryOut(ctx, next); err != nil {
			return fmt.Errorf("%s: %w", next.description, err)
		}
	}
	return nil
}

func (j *job) carryOut(ctx context.Context, o operation) error {
	if !o.operand.IsGlob() {
		return o.apply(ctx, o.operand.Name())
	}
	matches, err := o.operand.matches(ctx)
	switch {
	case err != nil:
		return err
	case len(matches) == 0 && o.optional:
		j.logf("  nothing matches")
		return nil
	case len(matches) == 0:
		return errors.New("nothing matches: correct the glob, or wait for the files first")
	}
	j.logf("  found %s, starting with %s", dag.Count(len(matches), "path"), matches[0])
	return o.apply(ctx, matches...)
}

// matches returns what the glob matches. For a destructive operation it leaves out the paths below another match, and
// fails if any match is not expendable.
func (o operand) matches(ctx context.Context) ([]filesys.Location, error) {
	matches, err := o.system.Match(ctx, o.Pattern, filesys.Matching{})
	if err != nil || !o.destructive {
		return matches, err
	}
	matches = filesys.Outermost(matches)
	for _, match := range matches {
		if err := match.CheckExpendable(); err != nil {
			return nil, err
		}
	}
	return matches, nil
}

func (j *job) plan(name string, fields stepio.Input) ([]operation, error) {
	switch name {
	case "delete", "mkdir", "touch":
		return j.planEach(name, fields[name])
	case "move", "chmod":
		operands, err := fields.Object(name)
		if err != nil {
			return nil, err
		}
		if name == "move" {
			return j.planMove(operands)
		}
		return j.planChmod(operands)
	default:
		return nil, errors.New(dag.Suggest(name, []string{"delete", "mkdir", "touch", "move", "chmod"}))
	}
}

// planEach plans an operation on one path, or on each of a list that a template gave.
func (j *job) planEach(name string, value dag.Value) (planned []operation, err error) {
	paths, isList := value.([]dag.Value)
	if !isList {
		paths = []dag.Value{value}
	} else if len(paths) == 0 {
		j.logf("%s is given an empty list", name)
	}
	for _, path := range paths {
		o, err := j.operand(path, name == "delete")
		if err != nil {
			return nil, err
		}
		next := operation{description: name + " " + o.String(), operand: o, optional: name == "delete"}
		switch {
		case name == "delete":
			next.apply = o.system.Remove
		case name == "mkdir" && o.IsGlob():
			return nil, errNoGlob(o)
		case name == "mkdir":
			next.apply = func(ctx context.Context, _ ...filesys.Location) error { return o.system.Mkdir(ctx, o.Name()) }
		case o.IsGlob():
			next.apply = o.system.Refresh
		default:
			next.apply = func(ctx context.Context, _ ...filesys.Location) error { return o.system.Touch(ctx, o.Name()) }
		}
		planned = append(planned, next)
	}
	return planned, nil
}

func errNoGlob(o operand) error {
	return fmt.Errorf("%s is a glob, but must be one path: put a backslash before a wildcard that is part of its name", o)
}

func (j *job) planChmod(operands stepio.Input) ([]operation, error) {
	recursive, err := operands.Flag("recursive")
	if err != nil {
		return nil, err
	}
	digits := strings.TrimSpace(operands.Text("mode"))
	mode, err := strconv.ParseUint(digits, 8, 32)
	if err != nil || len(digits) < 3 || len(digits) > 4 {
		return nil, fmt.Errorf("mode is %.20q: give three or four octal digits, such as 755", digits)
	}
	o, err := j.operand(operands["path"], recursive && operands["path"] != ".")
	if err != nil {
		return nil, err
	}
	apply := func(ctx context.Context, paths ...filesys.Location) error {
		// Links that a glob matches are skipped: a link has no mode of its own, and may lead to anything.
		if o.IsGlob() {
			if paths = slices.DeleteFunc(paths, isLink); len(paths) == 0 {
				return errors.New("only links match: name what they lead to")
			}
		}
		return o.system.Chmod(ctx, uint32(mode), recursive, paths...)
	}
	return []operation{{description: fmt.Sprintf("chmod %s %s", digits, o), operand: o, apply: apply}}, nil
}

func isLink(at filesys.Location) bool {
	_, err := os.Readlink(at.Path)
	return !at.OnHDFS() && err == nil
}

func (j *job) operand(value dag.Value, destructive bool) (operand, error) {
	// DAGs that were compiled before this step took globs lack the input "globs", and their paths are plain names.
	if text, isText := value.(string); isText && j.input["globs"] != true {
		value = dag.EscapeGlob(text)
	}
	pattern, system, err := j.pattern(value)
	if err == nil && destructive {
		err = pattern.CheckExpendable()
	}
	return operand{pattern, system, destructive}, err
}
