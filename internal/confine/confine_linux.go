package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// Confiner hides a set of paths from tasks. It is safe for concurrent use.
type Confiner struct {
	// paths are the hidden paths, as resolved at the start. links are the given paths that pass through a symbolic
	// link. They are resolved for each task, since Kubernetes points the links of its secrets elsewhere.
	paths, links []string
	// handles keeps the hidden paths open, so that they can be found and hidden after a task has moved them.
	handles []*os.File
	rights  landlockRights
	// mounts is set if paths are hidden by mounts, and not by Landlock.
	mounts bool
}

// New returns a Confiner that hides these files and folders, or the reason why this system cannot confine.
func New(hidden []string) (*Confiner, error) {
	rights, err := supportedRights()
	if err != nil {
		return nil, err
	}
	c := &Confiner{paths: outermost(resolveAll(hidden)), rights: rights, mounts: true}
	for _, path := range hidden {
		if absolute, _ := filepath.Abs(path); absolute != Resolve(path) {
			c.links = append(c.links, absolute)
		}
	}
	for _, path := range c.paths {
		if handle, err := os.OpenFile(path, unix.O_PATH, 0); err == nil {
			c.handles = append(c.handles, handle)
		}
	}
	try := func() { err = c.Restrict(nil) }
	if OnSpareThread(try); err != nil {
		c.mounts = false
		OnSpareThread(try)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

func (c *Confiner) Close() {
	for _, handle := range c.handles {
		handle.Close()
	}
}

// Hidden returns where the hidden paths are now.
func (c *Confiner) Hidden() []string {
	paths := append(resolveAll(c.links), c.paths...)
	for _, handle := range c.handles {
		if path, err := os.Readlink("/proc/self/fd/" + strconv.Itoa(int(handle.Fd()))); err == nil {
			paths = append(paths, path)
		}
	}
	return outermost(paths)
}

// ClosedFolders returns the folders in which a task cannot make new files, although its user could.
func (c *Confiner) ClosedFolders() []string {
	if c.mounts {
		return nil
	}
	return writableParents(c.Hidden())
}

// Closes reports whether a folder is among the ClosedFolders.
func (c *Confiner) Closes(dir string) bool {
	return !c.mounts && slices.Contains(parents(c.paths), Resolve(dir))
}

// Restrict permanently confines the calling thread and every process that it starts, so call it from OnSpareThread. The
// task can still use the folders listed in own, even if they lie within hidden folders.
func (c *Confiner) Restrict(own []string) error {
	hidden := c.Hidden()
	if c.mounts {
		if err := coverWithMounts(hidden, own); err != nil {
			return err
		}
		hidden, own = nil, nil
	}
	// Landlock requires that the thread's programs cannot gain privileges, so sudo stops working.
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("give up new privileges: %w", err)
	}
	return errors.Join(allowAllBut(c.rights, hidden, own), dropCapabilities())
}
