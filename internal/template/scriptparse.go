package template

import (
	"errors"
	"io"
	"runtime"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// maxShellDepth bounds the calls in which the parser may be nested, and the levels of its tree.
const maxShellDepth = 10_000

var errTooDeep = errors.New("it is nested too deeply")

func parseShell(source string) (*syntax.File, error) {
	return syntax.NewParser(syntax.KeepComments(true)).Parse(depthGuard{strings.NewReader(source)}, "")
}

// depthGuard stops the parser, which has no limit of its own, before it overflows the stack and so ends the
// process. The parser reads a kilobyte at a time, from wherever it is in its recursion.
type depthGuard struct{ source io.Reader }

func (g depthGuard) Read(buffer []byte) (int, error) {
	if runtime.Callers(maxShellDepth, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return g.source.Read(buffer)
}

func shellFault(err error, size int) Fault {
	offset, cause := 0, err.Error()
	if failure, ok := errors.AsType[syntax.ParseError](err); ok {
		offset, cause = int(failure.Pos.Offset()), failure.Text
	} else if failure, ok := errors.AsType[syntax.LangError](err); ok {
		offset, cause = int(failure.Pos.Offset()), failure.Feature+" is not bash"
	}
	return faultAt(min(offset, size), "the script cannot be read, so its values cannot be kept as data: %s: "+
		"correct it, or pass the values under env", oneLine(strings.ReplaceAll(cause, filler, "")))
}
