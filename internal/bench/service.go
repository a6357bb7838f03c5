package bench

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/shirou/gopsutil/v4/process"
)

// service is a scheduler, a worker or a standalone process.
type service struct {
	command *exec.Cmd
	logPath string
	exited  chan struct{}
}

func (r *rig) startService(args []string) (*service, error) {
	log, err := os.CreateTemp(r.dir, "log-")
	if err != nil {
		return nil, err
	}
	defer log.Close()
	s := &service{command: exec.Command(r.Binary, args...), logPath: log.Name(), exited: make(chan struct{})}
	s.command.Env = append(slices.Clone(r.Env),
		"TIDEWAY_DB="+r.url, "TIDEWAY_REDIS="+r.Redis, "TIDEWAY_HOME="+r.path("home"), "TIDEWAY_DAGS="+r.path("dags"), "STAMPS="+r.path(stampsFile))
	s.command.Stderr = log
	if err := s.command.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.exited)
		_ = s.command.Wait() // The service's log explains a failure better than this error.
	}()
	return s, nil
}

func (s *service) log() string {
	text, _ := os.ReadFile(s.logPath) // The file is removed only after the service has stopped.
	return strings.TrimSpace(string(text))
}

func (s *service) failure() error {
	select {
	case <-s.exited:
		log := s.log()
		return fmt.Errorf("the bench's %s has ended: %s", s.command.Args[1], log[strings.LastIndexByte(log, '\n')+1:])
	default:
		return nil
	}
}

// stop sends SIGHUP, on which a service ends without waiting for its tasks.
func (s *service) stop() {
	const patience = 15 * time.Second
	_ = s.command.Process.Signal(syscall.SIGHUP)
	defer time.AfterFunc(patience, func() { _ = s.command.Process.Kill() }).Stop()
	<-s.exited
}

// usage is the CPU time and the memory of a set of processes.
type usage struct {
	cpu time.Duration
	// resident counts the binary's pages once for each process, and private leaves them out. shared is the size of the
	// binary's pages in the process that has the most of them.
	resident, private, shared uint64
}

// sharedMemory returns how many resident bytes of a process are mapped from files. It is 0 except on Linux.
func sharedMemory(pid int32) uint64 {
	var size, resident, shared uint64
	statm, _ := os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid))
	_, _ = fmt.Sscan(string(statm), &size, &resident, &shared)
	return shared * uint64(os.Getpagesize())
}

// usageOf adds up the usage of the services. If children is set, it includes their children, such as a watcher.
func usageOf(ctx context.Context, children bool, services ...*service) (total usage, err error) {
	var all []*process.Process
	for _, s := range services {
		own, err := process.NewProcessWithContext(ctx, int32(s.command.Process.Pid))
		if err != nil {
			return total, err
		}
		if all = append(all, own); children {
			more, _ := own.ChildrenWithContext(ctx) // The library reports an error if there are none.
			all = append(all, more...)
		}
	}
	for _, p := range all {
		times, timesErr := p.TimesWithContext(ctx)
		memory, memoryErr := p.MemoryInfoWithContext(ctx)
		if err := cmp.Or(timesErr, memoryErr); err != nil {
			return total, err
		}
		shared := sharedMemory(p.Pid)
		total.cpu += time.Duration((times.User + times.System) * float64(time.Second))
		total.resident, total.private, total.shared = total.resident+memory.RSS, total.private+memory.RSS-shared, max(total.shared, shared)
	}
	return total, nil
}
