package worker

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"syscall"

	"github.com/dustin/go-humanize"
)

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

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

func writeJSON(path string, value any) error {
	content, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return os.WriteFile(path, content, 0o600)
}
