package proc

import (
	"cmp"
	"errors"
	"io"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const (
	bufferSize = 64 << 10
	// maxPipeSize is the most that a pipe holds, even if the task has enlarged it.
	maxPipeSize = 1 << 20
)

var buffers = sync.Pool{New: func() any { return new([bufferSize]byte) }}

// pipeID is the inode number of a task's output pipe. It names the task before it has a process id.
type pipeID uint64

// output is the pipe that a task has as both stdout and stderr.
type output struct {
	id                pipeID
	readEnd, writeEnd *os.File
	// readFD is readEnd's descriptor, which never blocks.
	readFD int
	// delivering is true during a write to the destination.
	delivering atomic.Bool
	copying    sync.WaitGroup
}

func newOutput() (*output, error) {
	readEnd, writeEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	o := &output{readEnd: readEnd, writeEnd: writeEnd}
	// File.Fd would put the pipe in blocking mode, in which reads ignore deadlines.
	conn, err := readEnd.SyscallConn()
	if err == nil {
		err = conn.Control(func(fd uintptr) { o.readFD = int(fd) })
	}
	var stat unix.Stat_t
	if err = cmp.Or(err, unix.Fstat(o.readFD, &stat)); err != nil {
		o.close()
		return nil, err
	}
	o.id = pipeID(stat.Ino)
	return o, nil
}

// copyTo closes our copy of the write end, and copies what the task writes to dst until close is called.
func (o *output) copyTo(dst io.Writer) {
	o.writeEnd.Close()
	if dst == nil {
		dst = io.Discard
	}
	o.copying.Go(func() {
		buffer := buffers.Get().(*[bufferSize]byte)
		defer buffers.Put(buffer)
		for {
			n, err := o.readEnd.Read(buffer[:])
			o.deliver(dst, buffer[:n])
			if errors.Is(err, os.ErrDeadlineExceeded) {
				o.drain(dst, buffer[:])
			}
			if err != nil {
				return
			}
		}
	})
}

// drain copies what is in the pipe now. It does not wait for end of file, since a daemon may keep the pipe open for ever.
func (o *output) drain(dst io.Writer, buffer []byte) {
	for range maxPipeSize / len(buffer) {
		n, err := unix.Read(o.readFD, buffer)
		if err != nil {
			return
		}
		o.deliver(dst, buffer[:n])
		if n < len(buffer) {
			return
		}
	}
}

func (o *output) deliver(dst io.Writer, data []byte) {
	if len(data) == 0 {
		return
	}
	o.delivering.Store(true)
	defer o.delivering.Store(false)
	// Write errors are ignored: if reading stopped, the pipe would fill up and block the task.
	_, _ = dst.Write(data)
}

// hasWriters reports whether some process may still hold the write end.
func (o *output) hasWriters() bool {
	fds := []unix.PollFd{{Fd: int32(o.readFD), Events: unix.POLLIN}}
	_, err := unix.Poll(fds, 0)
	return err != nil || fds[0].Revents&unix.POLLHUP == 0
}

// close returns once everything written so far has been delivered.
func (o *output) close() {
	o.writeEnd.Close()
	_ = o.readEnd.SetReadDeadline(time.Unix(0, 1)) // Fails only on a closed file.
	o.copying.Wait()
	o.readEnd.Close()
}
