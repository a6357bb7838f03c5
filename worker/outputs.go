package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/models"
)

// collectOutputs adds what the attempt's commands have written to its outputs, or returns why that is malformed.
func (a *attempt) collectOutputs() error {
	if err := a.checkOutputsAreWhole(); err != nil {
		return err
	}
	written, err := a.readOutputs()
	switch {
	case err != nil || written == "":
		return err
	case a.Outputs == "":
		a.Outputs = written
		return nil
	}
	merged, errEarlier := dag.DecodeValues(a.Outputs)
	added, errAdded := dag.DecodeValues(written)
	if err := cmp.Or(errEarlier, errAdded); err != nil {
		return err
	}
	maps.Copy(merged, added)
	a.Outputs, err = dag.EncodeOutputs(merged)
	return err
}

// readOutputs reads $TIDEWAY_OUTPUT. It encrypts each value that holds a secret, to keep it from the journal and the database.
func (a *attempt) readOutputs() (models.JSON, error) {
	content, err := readSmallFile(a.space.OutputFile)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	if err != nil {
		return "", fmt.Errorf("$TIDEWAY_OUTPUT cannot be read: %w; keep large data in a file or table, and pass on its name", err)
	}
	outputs, err := dag.ParseOutputs(string(content))
	if err != nil {
		return "", fmt.Errorf("$TIDEWAY_OUTPUT %s", a.mask.Message(err.Error()))
	}
	if outputs == "" || a.isChoice(outputs) {
		return outputs, nil
	}
	sealed, err := a.sealer().Seal(outputs)
	if err != nil {
		return "", fmt.Errorf("its outputs cannot be stored: %w", err)
	}
	return sealed, nil
}

// sealer encrypts the outputs that this claim writes. It does not use the database, which may be down when a task ends.
func (a *attempt) sealer() secret.Sealer {
	return secret.Sealer{Keyring: new(a.Keys.Keyring(nil)), Masker: a.mask, Dag: a.Run.DagID}
}

// isChoice reports whether outputs do nothing but name the branch to take, as those of an Oozie decision do. They must not
// be encrypted, since the planner reads them as they are stored, and the id of a task is no secret.
func (a *attempt) isChoice(outputs models.JSON) bool {
	at, _ := a.Graph.Index(a.TaskID)
	return slices.ContainsFunc(a.Graph.Children(at), func(link dag.ChildEdge) bool {
		follows := link.When == dag.OnChosen || link.When == dag.OnDefault
		return follows && string(outputs) == fmt.Sprintf(`{"chosen":[%q]}`, a.Graph.Tasks[link.To].ID)
	})
}

// maxSmallFile bounds the files of a task that the worker reads into memory, such as outputs or the text of a query.
const maxSmallFile = 16 << 20

// readSmallFile refuses what is not a regular file. A task could put a pipe there and never write to it, or a link to
// a file that only the worker may read.
func readSmallFile(path string) ([]byte, error) {
	var file *os.File
	err := awaitDescriptors(func() (err error) {
		file, err = os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK|syscall.O_NOFOLLOW, 0)
		return err
	})
	if errors.Is(err, syscall.ELOOP) {
		return nil, errors.New("it is a link, and must be a regular file")
	}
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
