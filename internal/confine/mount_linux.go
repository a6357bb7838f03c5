package confine

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// coverWithMounts moves the calling thread into a new mount namespace. There a hidden file cannot be opened, and a
// hidden folder holds nothing except the folders listed in own.
func coverWithMounts(hidden, own []string) error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return fmt.Errorf("make a mount namespace: %w", err)
	}
	// With MS_SLAVE, the host's later mounts appear in this namespace, but our mounts do not appear on the host.
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, ""); err != nil {
		return fmt.Errorf("detach from the host's mounts: %w", err)
	}
	if os.Geteuid() != 0 {
		if err := adoptSSHConfig(); err != nil {
			return err
		}
	}
	// Resolving a path takes a system call for each of its parts, so paths that already lie within hidden ones skip it.
	if slices.ContainsFunc(own, func(dir string) bool { return !withinAny(dir, hidden) }) {
		own = resolveAll(own)
	}
	for _, path := range hidden {
		info, err := os.Stat(path)
		switch {
		case err != nil:
			// A path that the worker cannot reach needs no hiding, since a task cannot reach it either.
			continue
		case info.IsDir():
			err = coverFolder(path, own)
		default:
			err = coverFile(path)
		}
		if err != nil {
			return fmt.Errorf("hide %s: %w", path, err)
		}
	}
	return nil
}

// coverFile puts a device in the file's place, on a mount that forbids devices, so that even root cannot open it.
func coverFile(path string) error {
	if err := unix.Mount(os.DevNull, path, "", unix.MS_BIND, ""); err != nil {
		return err
	}
	return unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_NODEV | unix.MOUNT_ATTR_RDONLY})
}

func coverFolder(path string, own []string) error {
	// The task's own folders are opened before the tmpfs covers them, so that they can be mounted on top of it.
	trees := map[string]int{}
	for _, dir := range own {
		if !Within(dir, path) {
			continue
		}
		tree, err := unix.OpenTree(unix.AT_FDCWD, dir, unix.OPEN_TREE_CLONE|unix.OPEN_TREE_CLOEXEC)
		if err != nil {
			return err
		}
		defer unix.Close(tree)
		trees[dir] = tree
	}
	if err := unix.Mount("tideway", path, "tmpfs", 0, "mode=0755"); err != nil {
		return err
	}
	// A task of another user must be able to pass through the new folders. Unshare gave this thread its own umask.
	defer unix.Umask(unix.Umask(0))
	for dir, tree := range trees {
		if err := errors.Join(os.MkdirAll(dir, 0o755), unix.MoveMount(tree, "", unix.AT_FDCWD, dir, unix.MOVE_MOUNT_F_EMPTY_PATH)); err != nil {
			return err
		}
	}
	// The mount is read-only, since what a task wrote here would silently vanish when the task ends.
	return unix.MountSetattr(unix.AT_FDCWD, path, 0, &unix.MountAttr{Attr_set: unix.MOUNT_ATTR_RDONLY})
}

// sshIncludes are the files that /etc/ssh/ssh_config includes on Debian, Red Hat and their relatives.
var sshIncludes = []string{"/etc/ssh/ssh_config.d/*.conf", "/etc/crypto-policies/back-ends/openssh.config"}

// adoptSSHConfig mounts copies that our user owns over the files that ssh includes. In a user namespace root's files
// seem to belong to nobody, and ssh refuses to start if an included file belongs to another user.
func adoptSSHConfig() error {
	for _, pattern := range sshIncludes {
		paths, _ := filepath.Glob(pattern) // The patterns are valid.
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err != nil {
				continue
			}
			if err := mountCopy(path, content); err != nil {
				return fmt.Errorf("copy %s: %w", path, err)
			}
		}
	}
	return nil
}

func mountCopy(path string, content []byte) error {
	file, err := os.CreateTemp("", "tideway-")
	if err != nil {
		return err
	}
	// The temporary file can be removed, since the bind mount keeps its content alive.
	defer os.Remove(file.Name())
	_, err = file.Write(content)
	return errors.Join(err, file.Close(), unix.Mount(file.Name(), path, "", unix.MS_BIND, ""))
}

// OpenFolder opens a folder as the mounts of the calling thread show it. It refuses links such as /proc/self/fd/9 or
// /proc/self/cwd, which lead to a folder that the worker holds open, where no mount hides anything.
func OpenFolder(path string) (*os.File, error) {
	how := unix.OpenHow{Flags: unix.O_PATH | unix.O_DIRECTORY | unix.O_CLOEXEC, Resolve: unix.RESOLVE_NO_MAGICLINKS}
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &how)
	if err != nil {
		return nil, &os.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(fd), path), nil
}
