package step

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/filesys"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/secret"
	"github.com/tideway-scheduler/tideway/internal/step/stepio"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// complete adds to an invocation what only the worker's host knows: Spark's defaults and Hadoop's classpath.
func (l Launch) complete(ctx context.Context, path string, in tool.Invocation) (tool.Invocation, error) {
	if in.Spark != nil {
		in = in.WithSparkDefaults(l.sparkDefaults(path, *in.Spark), l.getenv)
	}
	if in.Hadoop == tool.WithoutHadoop {
		return in, nil
	}
	output, err := l.ask(ctx, tool.HadoopProgram, "classpath")
	if _, missing := errors.AsType[filesys.MissingProgramError](err); err != nil && (!missing || in.Hadoop == tool.WithHadoop) {
		return in, err
	}
	// The classpath is the last line, since warnings may come first.
	if output = strings.TrimSpace(output); output != "" {
		in.Args = slices.Clone(in.Args)
		in.Args[in.ClasspathAt] += ":" + output[strings.LastIndexByte(output, '\n')+1:]
	}
	return in, nil
}

// writeFiles writes the files that the program reads, and returns its arguments with the paths of those files.
func (l Launch) writeFiles(in tool.Invocation, private string) ([]string, error) {
	faults := []error{os.WriteFile(filepath.Join(private, toolOutputsFile), nil, 0o600)}
	if in.JobConf != nil {
		faults = append(faults, os.WriteFile(filepath.Join(l.Dir, tool.JobFile), in.JobConf.XML(), 0o600))
	}
	args := slices.Clone(in.Args)
	for i, arg := range args {
		if content, isFile := in.Files[arg]; isFile {
			args[i] = filepath.Join(private, arg)
			faults = append(faults, os.WriteFile(args[i], []byte(content), 0o600))
		}
	}
	return args, errors.Join(faults...)
}

// runClient does not end the client when ctx ends, since the worker signals the step's whole process group.
func (l Launch) runClient(ctx context.Context, path string, in tool.Invocation, w *clientWatcher, private string) error {
	in = in.Tagged(submitKey())
	args, err := l.writeFiles(in, private)
	if err != nil {
		return err
	}
	if !l.Quiet {
		l.logf("tideway: running %s", tool.Quote(in.Shown()...))
	}
	w.begin(in)
	var passwords secret.Masker
	passwords.AddVerbatim(in.Passwords...)
	stdout := w.newPipe(&passwords)
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr, cmd.WaitDelay = l.Dir, l.environment(in), stdout, stdout, stepio.CleanUpTimeout
	cmd.Env = append(cmd.Env, outputVariable+"="+filepath.Join(private, toolOutputsFile))
	if l.Stdout != nil {
		cmd.Stdout, cmd.Stderr = io.MultiWriter(stdout, l.Stdout), w.newPipe(&passwords)
	}
	if in.Remote != nil {
		err = runRemote(ctx, cmd, *in.Remote)
	} else {
		err = cmd.Run()
	}
	w.finish()
	switch _, ran := errors.AsType[*exec.ExitError](err); {
	case err == nil || errors.Is(err, exec.ErrWaitDelay):
		return nil
	case ran && w.RemoteError != "":
		return fmt.Errorf("on the host, %s (%w)", w.RemoteError, err)
	case ran:
		return fmt.Errorf("%s ended with %w", filepath.Base(string(in.Program)), err)
	default:
		return fmt.Errorf("run %s: %w", in.Program, err)
	}
}

// sparkDefaults reads the files of settings that the spark-submit at that path will read. A file that is missing or
// faulty is left for spark-submit to complain of.
func (l Launch) sparkDefaults(sparkSubmit string, target tool.SparkTarget) tool.Properties {
	own, readsDefaults := target.PropertiesFile()
	paths := []string{own}
	if readsDefaults {
		installed, _ := filepath.EvalSymlinks(sparkSubmit)
		home := cmp.Or(l.getenv("SPARK_HOME"), filepath.Dir(filepath.Dir(installed)))
		folder := cmp.Or(l.getenv("SPARK_CONF_DIR"), filepath.Join(home, "conf"))
		paths = []string{filepath.Join(folder, "spark-defaults.conf"), own}
	}
	settings := tool.Properties{}
	for _, path := range paths {
		if !filepath.IsAbs(path) {
			path = filepath.Join(l.Dir, path)
		}
		content, _ := os.ReadFile(path)
		read, _ := java.ReadProperties(path, content)
		maps.Copy(settings, read.Values())
	}
	for name, value := range settings {
		settings[name] = strings.TrimSpace(value)
	}
	return settings
}
