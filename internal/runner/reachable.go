package runner

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"
)

// reachableLink points from a folder in the worker's home to its counterpart outside.
const reachableLink = "reachable"

// ReachableDir returns a folder to use in place of dir that other users can pass through, as they cannot through the
// worker's home. RemoveAll removes it together with dir. A worker that cannot become another user gets dir itself.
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
	root := "/var/tmp/tideway-tasks"
	if unix.Access(filepath.Dir(root), unix.W_OK) != nil {
		root = filepath.Join(os.TempDir(), filepath.Base(root))
	}
	if err := os.Mkdir(root, 0o711); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	if !isOurFolder(root) {
		return "", fmt.Errorf("%s is not a folder of root's: remove it", root)
	}
	return root, os.Chmod(root, 0o711)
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
