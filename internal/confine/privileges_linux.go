package confine

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// forbiddenCapabilities would let a task that runs as root read other processes, or see what a mount hides.
var forbiddenCapabilities = []int{
	unix.CAP_SYS_ADMIN, unix.CAP_SYS_PTRACE, unix.CAP_PERFMON, unix.CAP_BPF, unix.CAP_SYS_MODULE, unix.CAP_SYS_RAWIO,
	unix.CAP_SYS_BOOT, unix.CAP_DAC_READ_SEARCH, unix.CAP_MKNOD, unix.CAP_CHECKPOINT_RESTORE,
}

// capabilities holds the capability sets of a thread, each as two words of 32 bits.
type capabilities struct {
	header unix.CapUserHeader
	words  [2]unix.CapUserData
}

func currentCapabilities() (*capabilities, error) {
	c := &capabilities{header: unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}}
	return c, unix.Capget(&c.header, &c.words[0])
}

// dropCapabilities removes the forbiddenCapabilities if the thread runs as root. Any other user loses all capabilities,
// which it needed only to make mounts. With PR_SET_NO_NEW_PRIVS set, no program can get them back.
func dropCapabilities() error {
	c, err := currentCapabilities()
	if os.Geteuid() != 0 {
		clear(c.words[:])
	}
	for _, capability := range forbiddenCapabilities {
		word, bit := &c.words[capability/32], uint32(1)<<(capability%32)
		word.Effective, word.Permitted, word.Inheritable = word.Effective&^bit, word.Permitted&^bit, word.Inheritable&^bit
	}
	if err == nil {
		err = unix.Capset(&c.header, &c.words[0])
	}
	if err != nil {
		return fmt.Errorf("drop capabilities: %w", err)
	}
	return nil
}

// RestartToMount starts this program again in a user namespace, with the same process id, arguments and user. An
// ordinary user may make mounts there. It returns if the restart is not needed to hide these paths, or is not allowed.
//
// Only a process with one thread can enter a user namespace, which no Go program is, so unshare(1) does it.
func RestartToMount(hidden []string) {
	c, err := currentCapabilities()
	mayMount := c.words[0].Effective&(1<<unix.CAP_SYS_ADMIN) != 0
	if err != nil || mayMount || os.Geteuid() == 0 || len(writableParents(outermost(resolveAll(hidden)))) == 0 {
		return
	}
	if _, err := supportedRights(); err != nil {
		return
	}
	unshare, errFind := exec.LookPath("unshare")
	self, errSelf := os.Executable()
	if errFind == nil && errSelf == nil && mayMountAfter(unshare, trialTimeout) {
		_ = syscall.Exec(unshare, slices.Concat([]string{"unshare"}, unshareFlags, []string{"--", self}, os.Args[1:]), os.Environ())
	}
}

const trialTimeout = 30 * time.Second

var unshareFlags = []string{"--user", "--map-current-user", "--keep-caps"}

// mayMountAfter tries unshare(1). Some systems grant the namespace and then refuse mounts in it, so the trial makes a mount.
func mayMountAfter(unshare string, timeout time.Duration) bool {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	return exec.CommandContext(ctx, unshare, slices.Concat(unshareFlags, []string{"--mount", "true"})...).Run() == nil
}
