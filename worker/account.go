package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/plan"
)

// account is a user other than the worker's that a task runs as.
type account struct {
	name, home string
	credential syscall.Credential
}

// checkProject refuses a task of a project that the worker is not for.
func (a *attempt) checkProject(ctx context.Context) error {
	if len(a.Projects) == 0 {
		return nil
	}
	d, err := fetch(ctx, a.worker, func(ctx context.Context) (*plan.DagFacts, error) { return a.Store.Dag(ctx, a.run.DagID) })
	if err == nil && !slices.Contains(a.Projects, d.Dag.Project) {
		err = fmt.Errorf("worker %s runs no task of project %s: send the task to another queue", a.row.Name, d.Dag.Project)
	}
	return err
}

// changesUser reports whether a task may run as another user than the worker's.
func (w *worker) changesUser(task *dag.Task) bool { return len(w.RunAs) > 0 || !task.RunAs.IsZero() }

// userName returns false for the worker's own user.
func (a *attempt) userName(ctx context.Context) (name string, named bool, err error) {
	scope, err := a.scope(ctx)
	if err != nil {
		return "", false, err
	}
	scope.WriteFile = nil
	value, err := a.Languages.Value(a.task.RunAs, scope)
	switch unnamed := a.task.RunAs.IsZero() || value == nil; {
	case err != nil || unnamed && len(a.RunAs) == 0:
		return "", false, err
	case unnamed:
		return a.RunAs[0], true, nil
	}
	name, err = dag.FormatValue(value)
	if err == nil && len(a.RunAs) > 0 && !slices.Contains(a.RunAs, name) {
		err = fmt.Errorf("worker %s runs no task as %.100q: use one of %s, or send the task to another queue", a.row.Name, name, dag.Join(a.RunAs))
	}
	return name, true, err
}

// lookUpUser returns nil for the worker's own user.
func (a *attempt) lookUpUser(ctx context.Context) (*account, error) {
	name, named, err := a.userName(ctx)
	if err != nil || !named {
		return nil, err
	}
	found, err := user.Lookup(name)
	switch {
	case err != nil:
		return nil, fmt.Errorf("the host of worker %s has no user %.100q: create it there, or send the task to another queue", a.row.Name, name)
	case found.Uid == strconv.Itoa(os.Geteuid()):
		return nil, nil
	case os.Geteuid() != 0:
		return nil, fmt.Errorf("worker %s does not run as root, and cannot become %s: send the task to the queue of one that does", a.row.Name, name)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &account{name: name, home: found.HomeDir, credential: syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}}, nil
}

// readFile reads with the user's rights, and not with those of the worker, who is root.
func (u *account) readFile(ctx context.Context, path string) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, transferTimeout)
	defer cancel()
	reader := exec.CommandContext(ctx, "head", "-c", strconv.Itoa(maxSmallFile+1), "--", path)
	reader.Env, reader.Dir, reader.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Credential: &u.credential}
	content, err := reader.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		return nil, fmt.Errorf("user %s cannot read it: %s", u.name, cmp.Or(lastLine(string(failed.Stderr)), failed.String()))
	}
	if len(content) > maxSmallFile {
		return nil, fmt.Errorf("it holds more than %s", humanize.IBytes(maxSmallFile))
	}
	return content, err
}

// takeOver gives the user a directory with all that is in it. It follows no link out of the directory.
func (u *account) takeOver(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return fs.WalkDir(root.FS(), ".", func(path string, _ fs.DirEntry, err error) error {
		if err == nil {
			err = root.Lchown(path, int(u.credential.Uid), int(u.credential.Gid))
		}
		// Another task of a sticky run may be deleting files.
		if os.IsNotExist(err) {
			return nil
		}
		return err
	})
}

// reachableLink points from a folder in the worker's home to its counterpart outside.
const reachableLink = "reachable"

// reachableDir returns a folder that other users can pass through, as they cannot through the worker's home.
// It is removed together with dir.
func reachableDir(dir string) (string, error) {
	link := filepath.Join(dir, reachableLink)
	if outside, ours := followReachable(dir); ours {
		return outside, nil
	}
	outside, err := os.MkdirTemp("", "tideway-")
	if err != nil {
		return "", err
	}
	_ = os.Remove(link)
	if err := os.Symlink(outside, link); err != nil {
		return "", err
	}
	return outside, os.Chmod(outside, 0o711)
}

// followReachable checks the owner, since the temporary folder may have been emptied and the name taken by anyone.
func followReachable(dir string) (outside string, ours bool) {
	outside, err := os.Readlink(filepath.Join(dir, reachableLink))
	if err != nil {
		return "", false
	}
	info, err := os.Lstat(outside)
	if err != nil {
		return "", false
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	return outside, known && info.IsDir() && int(stat.Uid) == os.Geteuid()
}
