package confine

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// landlockRights is a set of things that may be done to files.
type landlockRights uint64

const (
	// allRights are the bits from LANDLOCK_ACCESS_FS_EXECUTE to LANDLOCK_ACCESS_FS_TRUNCATE.
	allRights landlockRights = unix.LANDLOCK_ACCESS_FS_TRUNCATE<<1 - 1
	// fileRights are the rights that a rule may give on a file, as opposed to a folder.
	fileRights landlockRights = unix.LANDLOCK_ACCESS_FS_EXECUTE | unix.LANDLOCK_ACCESS_FS_WRITE_FILE |
		unix.LANDLOCK_ACCESS_FS_READ_FILE | unix.LANDLOCK_ACCESS_FS_TRUNCATE
)

func supportedRights() (landlockRights, error) {
	version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION)
	switch {
	case errno != 0:
		return 0, fmt.Errorf("the kernel does not offer Landlock (%w)", errno)
	case version == 1:
		// Landlock version 1 forbids every move of a file from one folder to another, which tasks need.
		return 0, errors.New("the kernel's Landlock is too old: it takes Linux 5.19")
	case version == 2:
		return allRights &^ unix.LANDLOCK_ACCESS_FS_TRUNCATE, nil
	default:
		return allRights, nil
	}
}

// ruleset is the descriptor of a set of Landlock rules.
type ruleset uintptr

// allowAllBut restricts the calling thread to what lies outside the hidden paths, or within its own folders.
func allowAllBut(rights landlockRights, hidden, own []string) error {
	attributes := unix.LandlockRulesetAttr{Handled_access_fs: uint64(rights)}
	fd, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, uintptr(unsafe.Pointer(&attributes)), unsafe.Sizeof(attributes), 0)
	if errno != 0 {
		return fmt.Errorf("create a Landlock ruleset: %w", errno)
	}
	defer unix.Close(int(fd))
	rules := ruleset(fd)

	var err error
	if len(hidden) == 0 {
		err = rules.allow(unix.AT_FDCWD, "/", rights)
	} else {
		// The names of hidden files can still be listed, since a rule that allows listing the root applies to every
		// folder below it. Our own binary is allowed even in a hidden folder, since built-in steps run it.
		err = errors.Join(rules.allow(unix.AT_FDCWD, "/", unix.LANDLOCK_ACCESS_FS_READ_DIR),
			rules.allow(unix.AT_FDCWD, Resolve("/proc/self/exe"), rights&fileRights))
	}
	folders := parents(hidden)
	for _, dir := range folders {
		rules.allowEntries(dir, rights, func(path string) bool { return slices.Contains(hidden, path) || slices.Contains(folders, path) })
	}
	for _, dir := range own {
		err = errors.Join(err, rules.allow(unix.AT_FDCWD, dir, rights))
	}
	if err != nil {
		return err
	}
	if _, _, errno := unix.Syscall(unix.SYS_LANDLOCK_RESTRICT_SELF, fd, 0, 0); errno != 0 {
		return fmt.Errorf("apply a Landlock ruleset: %w", errno)
	}
	return nil
}

// allowEntries gives rights on the current entries of a folder. It ignores errors, as the entry then stays forbidden.
func (r ruleset) allowEntries(path string, rights landlockRights, except func(path string) bool) {
	dir, err := os.Open(path)
	if err != nil {
		return
	}
	defer dir.Close()
	entries, _ := dir.ReadDir(0)
	fd := int(dir.Fd())
	for _, entry := range entries {
		switch {
		case entry.Type() == fs.ModeSymlink || except(filepath.Join(path, entry.Name())):
			// Skip it. A link needs no rule, since Landlock judges the path that the link leads to.
		case entry.IsDir():
			_ = r.allow(fd, entry.Name(), rights)
		default:
			_ = r.allow(fd, entry.Name(), rights&fileRights)
		}
	}
}

// allow gives rights on a file, or on a folder and all below it. A path that is gone is no error.
func (r ruleset) allow(dir int, name string, rights landlockRights) error {
	fd, err := unix.Openat(dir, name, unix.O_PATH|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return fmt.Errorf("open %s: %w", name, err)
	}
	defer unix.Close(fd)
	rule := unix.LandlockPathBeneathAttr{Allowed_access: uint64(rights), Parent_fd: int32(fd)}
	if _, _, errno := unix.Syscall6(unix.SYS_LANDLOCK_ADD_RULE, uintptr(r), unix.LANDLOCK_RULE_PATH_BENEATH, uintptr(unsafe.Pointer(&rule)), 0, 0, 0); errno != 0 {
		return fmt.Errorf("allow %s: %w", name, errno)
	}
	return nil
}
