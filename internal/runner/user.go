package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
)

// setUser makes the commands in a workspace run as the named user. It does nothing if that is the worker's user.
func (l *Local) setUser(space *Workspace, name string) error {
	found, err := user.Lookup(name)
	switch {
	case err != nil:
		return fmt.Errorf("the host of worker %s has no user %.100q: create it there, or send the task to another queue", l.worker, name)
	case found.Uid == strconv.Itoa(os.Geteuid()):
		return nil
	case os.Geteuid() != 0:
		return fmt.Errorf("worker %s does not run as root, and cannot become %s: send the task to the queue of one that does", l.worker, name)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return err
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return err
		}
		ids = append(ids, uint32(id))
	}
	space.user = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	space.Env = append(space.Env, "HOME="+found.HomeDir, "USER="+name, "LOGNAME="+name)
	return nil
}

// reachableLink names the symbolic link from a folder in the worker's home to its ReachableDir.
const reachableLink = "reachable"

// ReachableDir returns a folder to use in place of dir for tasks of other users, who cannot enter the worker's home.
// RemoveAll removes it together with dir. A worker that is not root cannot change users, and gets dir itself.
func ReachableDir(dir string) (string, error) {
	if os.Geteuid() != 0 {
		return dir, nil
	}
	link := filepath.Join(dir, reachableLink)
	if outside, ours := followReachable(dir); ours {
		return outside, nil
	}
	root, err := reachableRoot()
	if err != nil {
		return "", err
	}
	outside, err := os.MkdirTemp(root, "")
	if err != nil {
		return "", err
	}
	_ = os.Remove(link)
	if err := os.Symlink(outside, link); err != nil {
		return "", err
	}
	return outside, os.Chmod(outside, 0o711)
}

// reachableRoot returns the folder that holds the reachable folders of all workers on this host. Confinement hides
// it from tasks. It avoids the temporary folder, where Landlock alone could not hide it without
// forbidding new files there.
func reachableRoot() (string, error) {
	if os.Geteuid() != 0 {
		return "", errors.New("only root runs tasks as other users")
	}
	root := filepath.Join(ReachableParent(), "tideway-tasks")
	if err := os.Mkdir(root, 0o711); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if !isOurFolder(root) {
		return "", fmt.Errorf("%s is not a folder of root's: remove it", root)
	}
	return root, os.Chmod(root, 0o711)
}

// ReachableParent returns the system's folder under which each ReachableDir lies.
func ReachableParent() string {
	if unix.Access("/var/tmp", unix.W_OK) != nil {
		return os.TempDir()
	}
	return "/var/tmp"
}

func followReachable(dir string) (outside string, ours bool) {
	outside, err := os.Readlink(filepath.Join(dir, reachableLink))
	return outside, err == nil && isOurFolder(outside)
}

// isOurFolder checks the owner, since the temporary folder may have been emptied and a name in it taken by anyone.
func isOurFolder(path string) bool {
	info, err := os.Lstat(path)
	if err != nil {
		return false
	}
	stat, known := info.Sys().(*syscall.Stat_t)
	return known && info.IsDir() && int(stat.Uid) == os.Geteuid()
}
