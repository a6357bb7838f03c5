package action

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// The names of a git action's files in the scratch folder.
const (
	cloneFolder = "clone"
	keyFile     = "key"
)

func (a *action) git() (tool.Tool, error) {
	clone := tool.Clone{URI: a.Body.TextOf("git-uri"), Branch: a.Body.TextOf("branch"), Folder: filepath.Join(a.scratch, cloneFolder)}
	if a.Body.TextOf("key-path") != "" {
		clone.Identity = filepath.Join(a.scratch, keyFile)
	}
	_, err := a.Files.DataPath(a.Body.TextOf("destination-uri"))
	return clone, withCode(codeMainThrew, "destination-uri", err)
}

// fetchKey copies the SSH key to a private file, since ssh refuses a key that others can read.
func (a *action) fetchKey(ctx context.Context) error {
	reference := a.Body.TextOf("key-path")
	if reference == "" {
		return nil
	}
	path, err := a.fetch(ctx, reference)
	if err == nil {
		var key []byte
		key, err = os.ReadFile(path)
		a.addGeneratedFile(keyFile, key)
	}
	if err != nil {
		return fileError("key-path", reference, err)
	}
	return nil
}

func (a *action) copyClone(ctx context.Context, log io.Writer) error {
	destination, err := a.Files.DataPath(a.Body.TextOf("destination-uri"))
	if err != nil {
		return err
	}
	fmt.Fprintf(log, "tideway: copying the clone to %s\n", destination)
	return destination.CopyFrom(ctx, filepath.Join(a.scratch, cloneFolder))
}
