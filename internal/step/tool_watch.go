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

// The outputs of a tool.
const (
	// ApplicationOutput is the latest application, and ApplicationsOutput lists them all if there are several.
	ApplicationOutput  = tool.ApplicationOutput
	ApplicationsOutput = "application_ids"
	TrackingURLOutput  = "tracking_url"
	// driverIDOutput names a Spark driver on a standalone cluster or on Kubernetes.
	driverIDOutput = "driver_id"
	// driverOutput is there until the client has succeeded. It tells a poll what was lost with the client.
	driverOutput = "tideway_driver"
	// masterOutput and accessOutput come with driverDeployed, and tell a poll or a cancel how to reach the cluster.
	masterOutput = "tideway_master"
	accessOutput = "tideway_master_options"
)

// The values of driverOutput.
const (
	driverInClient = "client"
	driverLocal    = "local"
	driverDeployed = "cluster"
)

// longestLine bounds how much of a line is read for news.
const longestLine = 16 << 10

// watch logs what a client prints, and writes outputs as soon as that shows something, so that they outlast the worker.
type watch struct {
	mu sync.Mutex
	tool.Sightings
	launch Launch
	// target is how the cluster of a Spark driver is reached.
	target  tool.SparkTarget
	streams []*stream
	// written is the length of the outputs in their file.
	written int
}

// begin forgets what an earlier client has printed.
func (w *watch) begin(in tool.Invocation) {
	w.Sightings, w.streams = in.Sightings(), nil
	if in.Spark != nil {
		w.target = in.Spark.Access()
	}
	w.save(w.outputs(true))
}

func (w *watch) outputs(unfinished bool) dag.Values {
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
		outputs[ApplicationOutput] = string(ids[len(ids)-1])
	}
	if len(ids) > 1 {
		outputs[ApplicationsOutput] = valuesOf(ids)
	}
	return outputs
}

// save pads where it could truncate, since the worker may read the file at any moment.
func (w *watch) save(outputs dag.Values) {
	path := os.Getenv(outputVariable)
	if len(outputs) == 0 && w.written == 0 || path == "" {
		return
	}
	text, _ := dag.EncodeValue(outputs) // They are strings.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil {
		defer file.Close()
		w.written, err = fmt.Fprintf(file, "%-*s", w.written, text)
	}
	if err != nil {
		w.launch.logf("tideway: the outputs cannot be written: %v", err)
	}
}

// ForgetJob withdraws the outputs that RunTool has written, for a step whose success is to stand without a poll.
func ForgetJob() error {
	if submitKey() == "" {
		return nil
	}
	return os.WriteFile(os.Getenv(outputVariable), nil, 0o600)
}

// finish ends the lines that the client has left unfinished, so that the step's own lines stand apart in the log.
func (w *watch) finish() {
	for _, s := range w.streams {
		if len(s.line) > 0 {
			_, _ = s.Write([]byte{'\n'})
		}
		_ = s.log.Flush() // The job must not fail for its log.
	}
}

// stream hides passwords only in the log, since a short one may well occur in the id of an application.
func (w *watch) stream(passwords *secret.Masker) io.Writer {
	w.streams = append(w.streams, &stream{watch: w, log: passwords.Writer(w.launch.Log)})
	return w.streams[len(w.streams)-1]
}

// stream is one pipe from the client.
type stream struct {
	watch *watch
	log   *secret.Writer
	line  []byte
}

func (s *stream) Write(data []byte) (int, error) {
	s.watch.mu.Lock()
	defer s.watch.mu.Unlock()
	_, _ = s.log.Write(data) // The job must not fail for its log.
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
