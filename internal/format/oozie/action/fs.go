package action

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/fault"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// operations are the children of <fs>, each with the code of a failure that has no other.
var operations = map[string]struct {
	apply func(*operation, context.Context) error
	code  fault.Code
}{
	"delete": {(*operation).delete, "FS005"},
	"mkdir":  {(*operation).mkdir, "FS004"},
	"move":   {(*operation).move, "FS008"},
	"chmod":  {(*operation).chmod, codeIO},
	"chgrp":  {(*operation).chgrp, codeIO},
	"touchz": {(*operation).touchz, codeIO},
	"setrep": {(*operation).setrep, codeIO},
}

// operation is a child of <fs> or <prepare>, and place its path or its source.
type operation struct {
	*xmltree.Element
	system files.System
	place  files.Place
}

func operationsOf(parent *xmltree.Element) []*xmltree.Element {
	return parent.All(slices.Collect(maps.Keys(operations))...)
}

func describeOperations(parent *xmltree.Element) (commands [][]string) {
	for _, e := range operationsOf(parent) {
		commands = append(commands, describeOperation(parent, e))
	}
	return commands
}

func describeOperation(parent, e *xmltree.Element) []string {
	words := []string{parent.Name, e.Name}
	if e.Child("recursive") != nil {
		words = append(words, "-R")
	}
	for _, name := range []string{"permissions", "group", "replication-factor", "path", "source", "target"} {
		if value, set := e.Attrs[name]; set {
			words = append(words, value)
		}
	}
	return words
}

func (a *action) changeFiles(ctx context.Context, log io.Writer) error {
	for _, e := range operationsOf(a.Body) {
		fmt.Fprintln(log, "tideway:", tool.Quote(describeOperation(a.Body, e)...))
		path := e.Attrs["path"] + e.Attrs["source"]
		switch {
		case files.HasScheme(path):
		case a.Files.NameNode == "":
			return fault.New("FS001", "<%s>: the path %q has no scheme: start it with the name node, or add <name-node>", e.Name, path)
		case !strings.HasPrefix(path, "/"):
			return fault.New("FS011", "<%s>: the path %q is relative: start it with /", e.Name, path)
		}
		err := a.apply(ctx, e, path)
		if errors.Is(err, fs.ErrPermission) {
			return coded("FS014", e.Name, fmt.Errorf("%w: give the worker's user access", err))
		} else if err != nil {
			return coded(operations[e.Name].code, e.Name, err)
		}
	}
	return nil
}

func (a *action) prepare(ctx context.Context, log io.Writer) error {
	prepare := a.Body.Child("prepare")
	for _, e := range operationsOf(prepare) {
		fmt.Fprintln(log, "tideway:", tool.Quote(describeOperation(prepare, e)...))
		if err := a.apply(ctx, e, e.Attrs["path"]); err != nil {
			return coded(codeMainThrew, "prepare", fmt.Errorf("<%s>: %w", e.Name, err))
		}
	}
	return nil
}

func (a *action) apply(ctx context.Context, e *xmltree.Element, path string) error {
	place, err := a.Files.Data(path)
	if err == nil {
		err = ctx.Err()
	}
	if err != nil {
		return err
	}
	return operations[e.Name].apply(&operation{e, a.Files, place}, ctx)
}

func (o *operation) isOn(attribute string) bool {
	value, set := o.Attrs[attribute]
	return !set || strings.EqualFold(value, "true")
}

func (o *operation) delete(ctx context.Context) error {
	matches, err := o.place.Glob(ctx)
	if err != nil {
		return err
	}
	return files.Delete(ctx, matches, o.isOn("skip-trash"))
}

func (o *operation) mkdir(ctx context.Context) error {
	err := o.place.Mkdir(ctx)
	if err != nil {
		// Oozie is content with a file of that name.
		if entry, _ := o.place.Stat(ctx); entry != nil {
			return nil
		}
	}
	return err
}

func (o *operation) touchz(ctx context.Context) error {
	entry, err := o.place.Stat(ctx)
	if err != nil {
		return err
	}
	if entry != nil && (entry.IsDir || entry.Size > 0) {
		// Oozie has no code for this, and gives the name of Java's class.
		return fault.New("Exception", "<touchz>: %s is a folder, or a file that is not empty: delete it first", o.place)
	}
	return o.place.Touch(ctx)
}

func (o *operation) setrep(ctx context.Context) error {
	factor, err := strconv.ParseInt(o.Attrs["replication-factor"], 10, 16)
	if err != nil || factor < 1 {
		return fmt.Errorf("replication-factor is %.20q: give a whole number from 1", o.Attrs["replication-factor"])
	}
	entry, err := o.place.Stat(ctx)
	if entry == nil || entry.IsDir {
		return err
	}
	return files.SetReplication(ctx, []files.Entry{*entry}, int(factor))
}
