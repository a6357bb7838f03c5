package worker

import (
	"os"
	"path/filepath"
	"syscall"
)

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
