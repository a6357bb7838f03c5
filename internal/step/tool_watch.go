package step

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

const (
	// ApplicationsOutput lists all applications if there are several. tool.ApplicationOutput names the latest.
	ApplicationsOutput = "application_ids"
	TrackingURLOutput  = "tracking_url"
	// driverIDOutput names a Spark driver on a standalone cluster or on Kubernetes.
	driverIDOutput = "driver_id"
	// driverOutput names the output that says where the job's driver runs. It is removed once the client succeeds. If
	// the client is killed first, the poll reads it to decide whether the job has survived.
	driverOutput = "tideway_driver"
	// masterOutput and accessOutput tell a poll or a cancel how to reach the cluster of a deployed Spark driver.
	masterOutput = "tideway_master"
	accessOutput = "tideway_master_options"
)

// driverOutput has one of these values.
const (
	driverInClient = "client"
	driverLocal    = "local"
	driverDeployed = "cluster"
)

// longestLine bounds how much of a line of output is examined.
const longestLine = 16 << 10

// clientWatcher logs what a client prints. It writes the outputs as soon as the client names its job, so that the job
// can be followed even if the worker dies.
type clientWatcher struct {
	mu sync.Mutex
	tool.ClientState
	launch Launch
	// target holds the master and the options that are needed to reach the cluster of a Spark driver.
	target tool.SparkTarget
	pipes  []*clientPipe
	// written is the length of the outputs in their file.
	written int
}

// begin resets the watcher for a new run of the client, and saves the initial outputs.
func (w *clientWatcher) begin(in tool.Invocation) {
	w.ClientState, w.pipes = in.NewClientState(), nil
	if in.Spark != nil {
		w.target = in.Spark.Access()
	}
	w.save(w.outputs(true))
}

func (w *clientWatcher) outputs(unfinished bool) dag.Values {
	outputs := applicationOutputs(w.Applications)
	if w.TrackingURL != "" {
		outputs[TrackingURLOutput] = w.TrackingURL
	}
	if w.Driver.ID != "" {
		outputs[driverIDOutput] = string(w.Driver.ID)
	}
	// A server's application may serve other queries too, so a poll must neither wait for it nor kill it.
	if w.Relation == tool.Served && submitKey() != "" {
		clear(outputs)
	}
	switch {
	case !unfinished || submitKey() == "" || w.Relation == tool.Submitted:
	case w.Relation == tool.Driven || w.Relation == tool.Undecided:
		outputs[driverOutput] = driverInClient
	case w.Relation == tool.Deployed:
		outputs[driverOutput], outputs[masterOutput] = driverDeployed, w.target.Master
		if len(w.target.Options) > 0 {
			outputs[accessOutput] = valuesOf(w.target.Options)
		}
	default:
		outputs[driverOutput] = driverLocal
	}
	return outputs
}

func valuesOf[T ~string](texts []T) []dag.Value {
	values := make([]dag.Value, len(texts))
	for i, text := range texts {
		values[i] = string(text)
	}
	return values
}

func applicationOutputs(ids []tool.ApplicationID) dag.Values {
	outputs := dag.Values{}
	if len(ids) > 0 {
		outputs[tool.ApplicationOutput] = string(ids[len(ids)-1])
	}
	if len(ids) > 1 {
		outputs[ApplicationsOutput] = valuesOf(ids)
	}
	return outputs
}

// save overwrites the outputs' file and pads the text with spaces. It does not truncate the file, since the worker may
// read it at any moment.
func (w *clientWatcher) save(outputs dag.Values) {
	path := os.Getenv(outputVariable)
	if len(outputs) == 0 && w.written == 0 || path == "" {
		return
	}
	text, _ := dag.EncodeValue(outputs) // The outputs are strings, which always encode.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		defer file.Close()
		w.written, err = fmt.Fprintf(file, "%-*s", w.written, text)
	}
	if err != nil {
		w.launch.logf("tideway: the outputs cannot be written: %v", err)
	}
}

// ForgetJob empties the outputs that RunTool has written, for a step that has succeeded and needs no poll.
func ForgetJob() error {
	if submitKey() == "" {
		return nil
	}
	return os.WriteFile(os.Getenv(outputVariable), nil, 0o600)
}

// finish ends the lines that the client has left unfinished, so that the step's own lines stand apart in the log.
func (w *clientWatcher) finish() {
	for _, s := range w.pipes {
		if len(s.line) > 0 {
			_, _ = s.Write([]byte{'\n'})
		}
		_ = s.log.Flush() // A failure to write the log must not fail the job.
	}
}

// newPipe returns a writer for the client's output. Passwords are masked in the log but not in the lines that are
// examined, since a short password may occur in the id of an application.
func (w *clientWatcher) newPipe(passwords *secret.Masker) io.Writer {
	w.pipes = append(w.pipes, &clientPipe{watch: w, log: passwords.Writer(w.launch.Log)})
	return w.pipes[len(w.pipes)-1]
}

// clientPipe is the standard output or the standard error of the client.
type clientPipe struct {
	watch *clientWatcher
	log   *secret.Writer
	line  []byte
}

func (s *clientPipe) Write(data []byte) (int, error) {
	s.watch.mu.Lock()
	defer s.watch.mu.Unlock()
	_, _ = s.log.Write(data) // A failure to write the log must not fail the job.
	for part := range bytes.Lines(data) {
		s.line = append(s.line, part[:min(len(part), longestLine-len(s.line))]...)
		if part[len(part)-1] == '\n' {
			if s.watch.Read(string(s.line)) {
				s.watch.save(s.watch.outputs(true))
			}
			s.line = s.line[:0]
		}
	}
	return len(data), nil
}
