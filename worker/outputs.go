package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// collectOutputs adds what the attempt's commands have written to its outputs, or returns what is wrong with that.
func (a *attempt) collectOutputs() error {
	written, err := a.readOutputs()
	switch {
	case err != nil || written == "":
		return err
	case a.Outputs == "":
		a.Outputs = written
		return nil
	}
	merged, err := dag.DecodeValues(a.Outputs)
	if err != nil {
		return err
	}
	added, err := dag.DecodeValues(written)
	if err != nil {
		return err
	}
	maps.Copy(merged, added)
	a.Outputs, err = dag.EncodeValue(merged)
	return err
}

func (a *attempt) readOutputs() (models.JSON, error) {
	content, err := readSmallFile(a.space.outputFile)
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
	return a.mask.JSON(outputs)
}
