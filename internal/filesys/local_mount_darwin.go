package filesys

import "golang.org/x/sys/unix"

// isOnThisHost reports whether a path is on a local file system. An unknown kind counts as a network file system.
func isOnThisHost(path string) bool {
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && mount.Flags&unix.MNT_LOCAL != 0
}
