package worker

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"strings"
	"unicode/utf8"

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
	outputs, err := parseOutputs(string(content))
	if err != nil {
		return "", fmt.Errorf("$TIDEWAY_OUTPUT %s", a.mask.Message(err.Error()))
	}
	return a.mask.JSON(outputs)
}

// parseOutputs reads key=value lines, or one JSON object. It returns "" for no outputs.
func parseOutputs(text string) (models.JSON, error) {
	const fix = "write key=value lines, or one JSON object"
	text = strings.TrimPrefix(text, "\uFEFF")
	if !utf8.ValidString(text) {
		return "", errors.New("is not UTF-8 text: encode binary values, as with base64")
	}
	values := dag.Values{}
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		var err error
		if values, err = dag.DecodeValues(models.JSON(trimmed)); err != nil {
			return "", fmt.Errorf("is not one JSON object (%w): %s", err, fix)
		}
		text = ""
	}
	for i, line := range strings.Split(text, "\n") {
		key, value, found := strings.Cut(strings.TrimSuffix(line, "\r"), "=")
		switch key = strings.TrimSpace(key); {
		case key == "" && !found:
		case key == "" || !found || strings.ContainsAny(key, `{"`):
			return "", fmt.Errorf("line %d is %.60q: %s, which is also the way to pass a value of several lines", i+1, line, fix)
		default:
			values[key] = value
		}
	}
	if len(values) == 0 {
		return "", nil
	}
	outputs, err := dag.EncodeValue(values)
	if err != nil {
		return "", fmt.Errorf("holds a number that is out of range (%w): write it as a string", err)
	}
	return outputs, nil
}
