//go:build linux

package e2e

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const smallDiskSize = 128 << 20

// A smallDisk is a tmpfs in a mount namespace of its own. The rest of the system never sees the mount, and it goes
// with the last process in that namespace, however the test ends.
type smallDisk struct {
	tb testing.TB
	// enter is the start of a command line that runs a program in the namespace.
	enter  []string
	filler string
}

// newSmallDisk mounts a disk on a folder. It fails where the system allows no namespace.
func newSmallDisk(tb testing.TB, dir string) (*smallDisk, error) {
	tb.Helper()
	require.NoError(tb, os.MkdirAll(dir, 0o700))
	create, enter := []string{"--mount"}, []string{"--mount"}
	if os.Geteuid() != 0 {
		create, enter = append(create, "--map-root-user"), append(enter, "--user", "--preserve-credentials")
	}
	// The holder of the namespace ends when its input does.
	const script = `mount -t tmpfs -o "size=$1,mode=700" tmpfs "$0" && echo mounted && exec cat`
	holder := exec.Command("unshare", append(create, "sh", "-c", script, dir, strconv.Itoa(smallDiskSize))...)
	var complaint strings.Builder
	holder.Stderr = &complaint
	input, err := holder.StdinPipe()
	require.NoError(tb, err)
	output, err := holder.StdoutPipe()
	require.NoError(tb, err)
	if err := holder.Start(); err != nil {
		return nil, err
	}
	if !bufio.NewScanner(output).Scan() {
		err := holder.Wait()
		return nil, fmt.Errorf("%w: %s", err, complaint.String())
	}
	tb.Cleanup(func() {
		_ = input.Close()
		_ = holder.Wait()
	})
	pid := strconv.Itoa(holder.Process.Pid)
	// Entering a user namespace may clear the signal that ends a process together with the test.
	enter = append(enter, "setpriv", "--pdeathsig", "KILL")
	return &smallDisk{tb: tb, enter: append([]string{"nsenter", "--target", pid}, enter...), filler: "/proc/" + pid + "/root" + dir + "/filler"}, nil
}

// fill takes all the free space. It writes no more than the size of the disk, so a wrong path can do no harm.
func (d *smallDisk) fill() {
	file, err := os.Create(d.filler)
	require.NoError(d.tb, err)
	defer file.Close()
	block := make([]byte, 1<<20)
	for written := 0; written <= smallDiskSize && err == nil; written += len(block) {
		_, err = file.Write(block)
	}
	require.ErrorIs(d.tb, err, syscall.ENOSPC)
}

func (d *smallDisk) free() { require.NoError(d.tb, os.Remove(d.filler)) }
