package worker

import (
	"context"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
)

// scope returns what the attempt's templates can read. Other tasks, variables and secrets are read only when named.
func (a *attempt) scope(ctx context.Context) (*dag.Scope, error) {
	query := func(call func(context.Context) error) error { return a.persist(ctx, call) }
	scope, err := a.Store.Scope(a.run, a.graph, a.AttemptKey, a.Item, query)
	if err != nil {
		return nil, err
	}
	if a.task.External != nil {
		if scope.Outputs, err = dag.DecodeValues(a.Outputs); err != nil {
			return nil, err
		}
	}
	scope.Secret = (&secret.Lookup{Store: a.Store, Keys: a.Keys, Dag: a.run.DagID, Masker: a.mask, Query: query}).Secret
	scope.WriteFile = func(content []byte) (string, error) { return a.space.writeFile("file", content) }
	return scope, nil
}

// maxSmallFile bounds the files that the worker itself reads: outputs, and the text of a query.
const maxSmallFile = 16 << 20

// readSmallFile refuses what is not a regular file, since a task could put a pipe there and never write to it.
func readSmallFile(path string) ([]byte, error) {
	file, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	switch {
	case err != nil:
		return nil, err
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("it is not a regular file (%s)", info.Mode().Type())
	case info.Size() > maxSmallFile:
		return nil, fmt.Errorf("it holds %s, and the limit is %s", humanize.IBytes(uint64(info.Size())), humanize.IBytes(maxSmallFile))
	}
	return io.ReadAll(io.LimitReader(file, maxSmallFile))
}
