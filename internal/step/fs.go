package step

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/filesys"
)

// operation is one change, checked and ready to be made.
type operation struct {
	description string
	apply       func(ctx context.Context) error
}

// changeFiles does nothing unless every operation is valid.
func (j *job) changeFiles(ctx context.Context) error {
	var operations []operation
	for i, item := range listOf(j.input["operations"]) {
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
		j.logf("%s", next.description)
		if err := next.apply(ctx); err != nil {
			return fmt.Errorf("%s: %w", next.description, err)
		}
	}
	return nil
}

func (j *job) plan(name string, fields input) ([]operation, error) {
	switch name {
	case "delete":
		return j.planEach(name, fields, j.remove)
	case "mkdir":
		return j.planEach(name, fields, filesys.System.Mkdir)
	case "touch":
		return j.planEach(name, fields, filesys.System.Touch)
	case "move", "chmod":
		operands, err := fields.object(name)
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

func (j *job) remove(system filesys.System, ctx context.Context, at filesys.Location) error { //nolint:revive // It has the form of a method expression.
	if _, err := os.Lstat(at.Path); !at.OnHDFS() && filesys.IsAbsent(err) && filesys.HasGlob(at.Path) {
		j.logf("  nothing has this name; fs does not expand globs")
	}
	return system.Remove(ctx, at)
}

// planEach plans an operation on one path, or on each of a list that a template gave.
func (j *job) planEach(name string, fields input, apply func(filesys.System, context.Context, filesys.Location) error) (planned []operation, err error) {
	paths, isList := fields[name].([]dag.Value)
	if !isList {
		paths = []dag.Value{fields[name]}
	}
	for _, path := range paths {
		at, system, err := j.operand(path, name == "delete")
		if err != nil {
			return nil, err
		}
		planned = append(planned, operation{name + " " + at.String(), func(ctx context.Context) error { return apply(system, ctx, at) }})
	}
	return planned, nil
}

func (j *job) planMove(operands input) ([]operation, error) {
	from, system, err := j.operand(operands["from"], true)
	if err != nil {
		return nil, fmt.Errorf("from: %w", err)
	}
	to, other, err := j.operand(operands["to"], false)
	if err != nil {
		return nil, fmt.Errorf("to: %w", err)
	}
	if to.OnHDFS() {
		system = other
	}
	return []operation{{fmt.Sprintf("move %s to %s", from, to), func(ctx context.Context) error { return system.Move(ctx, from, to) }}}, nil
}

func (j *job) planChmod(operands input) ([]operation, error) {
	recursive, err := operands.flag("recursive")
	if err != nil {
		return nil, err
	}
	digits := strings.TrimSpace(operands.text("mode"))
	mode, err := strconv.ParseUint(digits, 8, 32)
	if err != nil || len(digits) < 3 || len(digits) > 4 {
		return nil, fmt.Errorf("mode is %.20q: give three or four octal digits, such as 755", digits)
	}
	at, system, err := j.operand(operands["path"], recursive && operands["path"] != ".")
	if err != nil {
		return nil, err
	}
	return []operation{{
		fmt.Sprintf("chmod %s %s", digits, at),
		func(ctx context.Context) error { return system.Chmod(ctx, at, uint32(mode), recursive) },
	}}, nil
}

// operand reads a path. guarded is set where all that is below it would be lost or changed.
func (j *job) operand(value dag.Value, guarded bool) (filesys.Location, filesys.System, error) {
	switch value.(type) {
	case []dag.Value, dag.Values, bool:
		return filesys.Location{}, nil, fmt.Errorf("the path is %s: give text", dag.Describe(value))
	}
	at, err := filesys.Parse(textOf(value))
	if err == nil && guarded {
		err = at.CheckExpendable()
	}
	if err != nil || !at.OnHDFS() {
		return at, filesys.Local{}, err
	}
	client, err := filesys.NewHDFS(j.log)
	return at, client, err
}
