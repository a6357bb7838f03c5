package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/files"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// operations maps each child element of <fs> to its method and its default error code.
var operations = map[string]struct {
	apply func(*operation, context.Context) error
	code  job.ErrorCode
}{
	"delete": {(*operation).delete, "FS005"},
	"mkdir":  {(*operation).mkdir, "FS004"},
	"move":   {(*operation).move, "FS008"},
	"chmod":  {(*operation).chmod, codeIO},
	"chgrp":  {(*operation).chgrp, codeIO},
	"touchz": {(*operation).touchz, codeIO},
	"setrep": {(*operation).setrep, codeIO},
}

// operation is a child of <fs> or <prepare>. path is its resolved path or source attribute.
type operation struct {
	*xmltree.Element
	resolver files.Resolver
	path     files.Path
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

func (a *action) runFS(ctx context.Context, log io.Writer) error {
	for _, e := range operationsOf(a.Body) {
		fmt.Fprintln(log, "tideway:", tool.Quote(describeOperation(a.Body, e)...))
		path := e.Attrs["path"] + e.Attrs["source"]
		switch {
		case files.HasScheme(path):
		case a.Files.NameNode == "":
			return job.Errorf("FS001", "<%s>: the path %q has no scheme: start it with the name node, or add <name-node>", e.Name, path)
		case !strings.HasPrefix(path, "/"):
			return job.Errorf("FS011", "<%s>: the path %q is relative: start it with /", e.Name, path)
		}
		err := a.apply(ctx, e, path)
		if errors.Is(err, fs.ErrPermission) {
			return withCode("FS014", e.Name, fmt.Errorf("%w: give the worker's user access", err))
		} else if err != nil {
			return withCode(operations[e.Name].code, e.Name, err)
		}
	}
	return nil
}

func (a *action) prepare(ctx context.Context, log io.Writer) error {
	prepare := a.Body.Child("prepare")
	for _, e := range operationsOf(prepare) {
		fmt.Fprintln(log, "tideway:", tool.Quote(describeOperation(prepare, e)...))
		if err := a.apply(ctx, e, e.Attrs["path"]); err != nil {
			return withCode(codeMainThrew, "prepare", fmt.Errorf("<%s>: %w", e.Name, err))
		}
	}
	return nil
}

func (a *action) apply(ctx context.Context, e *xmltree.Element, path string) error {
	resolved, err := a.Files.DataPath(path)
	if err := cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	return operations[e.Name].apply(&operation{e, a.Files, resolved}, ctx)
}

func (o *operation) isOn(attribute string) bool {
	value, set := o.Attrs[attribute]
	return !set || strings.EqualFold(value, "true")
}

func (o *operation) delete(ctx context.Context) error {
	matches, err := o.path.Glob(ctx)
	if err != nil {
		return err
	}
	return files.Delete(ctx, matches, o.isOn("skip-trash"))
}

func (o *operation) mkdir(ctx context.Context) error {
	err := o.path.Mkdir(ctx)
	if err != nil {
		// As in Oozie, mkdir succeeds if the path already exists, even as a file.
		if entry, _ := o.path.Stat(ctx); entry != nil {
			return nil
		}
	}
	return err
}

func (o *operation) touchz(ctx context.Context) error {
	entry, err := o.path.Stat(ctx)
	if err != nil {
		return err
	}
	if entry != nil && (entry.IsDir || entry.Size > 0) {
		// Oozie has no code for this error, and gives the name of the Java class instead.
		return job.Errorf("Exception", "<touchz>: %s is a folder, or a file that is not empty: delete it first", o.path)
	}
	return o.path.Touch(ctx)
}

func (o *operation) setrep(ctx context.Context) error {
	factor, err := strconv.ParseInt(o.Attrs["replication-factor"], 10, 16)
	if err != nil || factor < 1 {
		return fmt.Errorf("replication-factor is %.20q: give a whole number from 1", o.Attrs["replication-factor"])
	}
	entry, err := o.path.Stat(ctx)
	if entry == nil || entry.IsDir {
		return err
	}
	return files.SetReplication(ctx, []files.Entry{*entry}, int(factor))
}

var (
	octalMode    = regexp.MustCompile(`^[0-7]{3}$`)
	symbolicMode = regexp.MustCompile(`^[-dl][-r][-w][-x][-r][-w][-x][-r][-w][-xtT]$`)
)

func (o *operation) chmod(ctx context.Context) error {
	mode, err := ParseMode(o.Attrs["permissions"])
	if err != nil {
		return err
	}
	entries, recursive, err := o.targets(ctx)
	if err != nil {
		return err
	}
	return files.Chmod(ctx, entries, mode, recursive)
}

func (o *operation) chgrp(ctx context.Context) error {
	entries, recursive, err := o.targets(ctx)
	if err != nil {
		return err
	}
	return files.Chgrp(ctx, entries, o.Attrs["group"], recursive)
}

// targets returns the entries that a chmod or a chgrp changes. Children come before their folder, which the change may
// make unreadable.
func (o *operation) targets(ctx context.Context) (entries []files.Entry, recursive bool, err error) {
	matches, err := o.path.Glob(ctx)
	if err != nil {
		return nil, false, err
	}
	if len(matches) == 0 {
		return nil, false, job.Errorf("FS009", "<%s>: nothing matches %s: correct path", o.Name, o.path)
	}
	recursive = o.isOn("dir-files") && o.Child("recursive") != nil
	for _, match := range matches {
		var children []files.Entry
		if recursive {
			err = match.CheckExpendable()
		} else if match.IsDir && o.isOn("dir-files") {
			children, err = match.Children(ctx)
		}
		if err != nil {
			return nil, false, err
		}
		entries = append(append(entries, slices.DeleteFunc(children, files.Entry.IsLink)...), match)
	}
	return entries, recursive, nil
}

// ParseMode reads the permissions of a <chmod>.
func ParseMode(text string) (mode uint32, err error) {
	const sticky = 0o1000
	switch {
	case octalMode.MatchString(text):
		digits, _ := strconv.ParseUint(text, 8, 32)
		return uint32(digits), nil
	case !symbolicMode.MatchString(text):
		return 0, job.Errorf("FS010", "<chmod>: permissions is %.20q: write it as 750 or as -rwxr-x---", text)
	}
	for _, c := range text[1:] {
		if mode <<= 1; c != '-' && c != 'T' {
			mode |= 1
		}
	}
	if strings.ContainsAny(text, "tT") {
		mode |= sticky
	}
	return mode, nil
}

func (o *operation) move(ctx context.Context) error {
	o.resolver.NameNode = o.path.FileSystem()
	target, err := o.resolver.DataPath(o.Attrs["target"])
	if err != nil {
		return err
	}
	if target.FileSystem() != o.path.FileSystem() {
		return job.Errorf("FS007", "<move>: %s is on another file system than %s: use a distcp action", target, o.path)
	}
	sources, err := o.path.Glob(ctx)
	if err != nil {
		return err
	}
	if len(sources) == 0 {
		return job.Errorf("FS006", "<move>: nothing matches %s: correct source", o.path)
	}
	names, err := moveTargets(ctx, sources, target)
	for i := 0; i < len(sources) && err == nil; i++ {
		if names[i] != sources[i].Path {
			err = sources[i].Move(ctx, names[i])
		}
	}
	return err
}

// moveTargets returns the new path of each source. As on HDFS, a move replaces nothing and creates no folder.
func moveTargets(ctx context.Context, sources []files.Entry, target files.Path) (names []files.Path, err error) {
	existing, err := target.Stat(ctx)
	if err != nil {
		return nil, err
	}
	into := existing != nil && existing.IsDir
	taken := map[files.Path]bool{target: existing != nil}
	switch {
	case into:
		children, err := target.Children(ctx)
		if err != nil {
			return nil, err
		}
		for _, child := range children {
			taken[child.Path] = true
		}
	case len(sources) > 1:
		return nil, job.Errorf("FS012", "<move>: %d paths match, and %s is not a folder: make it first", len(sources), target)
	default:
		if parent, err := target.Join("..").Stat(ctx); err != nil || parent == nil || !parent.IsDir {
			return nil, cmp.Or(err, fmt.Errorf("the folder of %s does not exist: make it first", target))
		}
	}
	for _, source := range sources {
		name := target
		if into {
			name = target.Join(source.Name())
		}
		if err := source.CheckExpendable(); err != nil {
			return nil, err
		}
		if taken[name] && name != source.Path {
			return nil, fmt.Errorf("%s exists: delete it first", name)
		}
		names, taken[name] = append(names, name), true
	}
	return names, nil
}
