package filesys

import (
	"slices"

	"golang.org/x/sys/unix"
)

// isOnThisHost reports whether a path is on a local file system. An unknown kind counts as a network file system.
func isOnThisHost(path string) bool {
	const zfs = 0x2fc12fc1
	var mount unix.Statfs_t
	return unix.Statfs(path, &mount) == nil && slices.Contains([]uint32{
		unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, zfs, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC,
	}, uint32(mount.Type))
}
