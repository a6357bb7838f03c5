package step

import (
	"fmt"
	"os"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// Request is one step with its evaluated input.
type Request struct {
	Name dag.StepName `json:"name"`
	// Check is set when the step is the check of a sensor.
	Check bool       `json:"check,omitempty"`
	Input dag.Values `json:"input"`
	// Outputs holds the attempt's outputs so far, for a poll or a cancel.
	Outputs dag.Values `json:"outputs,omitempty"`
}

// readRequest does not use json.Unmarshal, which would round large whole numbers.
func readRequest(path string) (Request, error) {
	content, err := os.ReadFile(path)
	var fields dag.Values
	if err == nil {
		fields, err = dag.DecodeValues(models.JSON(content))
	}
	if err != nil {
		return Request{}, fmt.Errorf("read the step's request: %w", err)
	}
	name, _ := fields["name"].(string)
	values, _ := fields["input"].(dag.Values)
	outputs, _ := fields["outputs"].(dag.Values)
	return Request{Name: dag.StepName(name), Check: fields["check"] == true, Input: values, Outputs: outputs}, nil
}
