package action

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

const (
	captureLimitProperty = "oozie.action.max.output.data"
	defaultCaptureLimit  = 2048
	// maxCaptureLimit keeps captured output within the size limit of a task's outputs.
	maxCaptureLimit = 1 << 20
)

// capture collects a program's output for <capture-output>. It keeps one byte more than limit, to detect overflow, and
// silently discards the rest.
type capture struct {
	limit   int
	content []byte
}

func (c *capture) Write(data []byte) (int, error) {
	c.content = append(c.content, data[:min(len(data), c.limit+1-len(c.content))]...)
	return len(data), nil
}

// newCapture returns nil for an action that captures nothing.
func (a *action) newCapture() (*capture, error) {
	if a.Body.Child("capture-output") == nil {
		return nil, nil
	}
	text := cmp.Or(a.configuration.Get(captureLimitProperty), strconv.Itoa(defaultCaptureLimit))
	limit, err := strconv.Atoi(text)
	if err != nil || limit < 0 {
		return nil, job.Errorf(codeMainThrew, "<capture-output>: %s is %.40q: give a number of bytes", captureLimitProperty, text)
	}
	return &capture{limit: min(limit, maxCaptureLimit)}, nil
}

// outputFile returns the path of the file to which a Java program writes its output for <capture-output>.
func (a *action) outputFile() string { return filepath.Join(a.scratch, "output.properties") }

func (a *action) readCapture(c *capture) (dag.Values, error) {
	if a.Body.Name == "java" {
		file, err := os.Open(a.outputFile())
		if err == nil {
			defer file.Close()
			_, err = io.Copy(c, io.LimitReader(file, int64(c.limit)+1))
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, withCode(codeIO, "capture-output", err)
		}
	}
	const tooLong = "<capture-output>: the output is longer than %d bytes: print the rest to standard error"
	switch {
	case len(c.content) <= c.limit:
	case a.Body.Name == "ssh":
		return nil, job.Errorf("ERR_OUTPUT_EXCEED_MAX_LEN", tooLong, c.limit)
	default:
		return nil, job.Errorf(codeMainThrew, tooLong+", or raise %s, to at most %d", c.limit, captureLimitProperty, maxCaptureLimit)
	}
	// Stray output is common and harmless, so errors in the syntax are ignored.
	read, _ := java.ReadProperties("output", c.content)
	outputs := dag.Values{}
	for key, property := range read {
		outputs[key] = property.Value
	}
	return outputs, nil
}

// exceptionScanner passes a log through, and records the exception that ended a JVM. The exit status cannot tell an
// exception from exit(1).
type exceptionScanner struct {
	log       io.Writer
	line      []byte
	exception string
}

func (w *exceptionScanner) Write(data []byte) (int, error) {
	const longestLine = 500
	for part := range bytes.Lines(data) {
		w.line = append(w.line, part[:min(len(part), longestLine-len(w.line))]...)
		if part[len(part)-1] != '\n' {
			continue
		}
		line := strings.TrimSpace(string(w.line))
		if _, thrown, found := strings.Cut(line, `Exception in thread "main" `); found {
			w.exception = thrown
		} else if strings.HasPrefix(line, "Error: ") && strings.Contains(strings.ToLower(line), " main ") {
			w.exception = line
		}
		w.line = w.line[:0]
	}
	return w.log.Write(data)
}
