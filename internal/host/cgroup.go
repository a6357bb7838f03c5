package host

import (
	"math"
	"path"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	cgroupRoot = "sys/fs/cgroup"
	// limitsLife is how long the limits of the cgroups are cached. An operator may change them at any time.
	limitsLife = time.Second
	// noLimit is the size from which a limit counts as absent. Version 1 of cgroups reports no limit as a larger number.
	noLimit = math.MaxInt64 / 2
)

// controller names the files in which one version of cgroups keeps one resource.
type controller struct {
	// name is the controller's name in /proc/self/cgroup. Version 2 has one hierarchy for all, whose name is empty.
	name         string
	limit, usage string
	// usageKeys lists the keys of the file usage that add up to what is used. It is nil if the file holds one number.
	usageKeys []string
	// events is the file that counts how often the resource was refused, and refusal is the key of that count.
	events, refusal string
}

// Each list has version 1 first, since a system that mounts both versions gives a controller to version 1.
var (
	memoryControllers = []controller{
		{"memory", "memory.limit_in_bytes", "memory.stat", []string{"total_active_anon", "total_inactive_anon", "total_unevictable"}, "memory.oom_control", "oom_kill"},
		{"", "memory.max", "memory.stat", []string{"active_anon", "inactive_anon", "unevictable"}, "memory.events", "oom_kill"},
	}
	processControllers = []controller{
		{"pids", "pids.max", "pids.current", nil, "pids.events", "max"},
		{"", "pids.max", "pids.current", nil, "pids.events", "max"},
	}
)

// cgroup is the cgroup of this process or one above it. Its size is 0 if it sets no limit.
type cgroup struct {
	controller
	dir  string
	size uint64
}

// cgroups caches the cgroups that limit this process.
type cgroups struct {
	mu                sync.Mutex
	readAt            time.Time
	memory, processes []cgroup
}

func (l *Local) limitingCgroups() (memory, processes []cgroup) {
	c := &l.cgroups
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.readAt) >= limitsLife {
		membership := l.read("proc/self/cgroup")
		c.readAt, c.memory, c.processes = time.Now(), l.findCgroups(membership, memoryControllers), l.findCgroups(membership, processControllers)
	}
	return c.memory, c.processes
}

// findCgroups returns the innermost cgroup of this process, followed by the cgroups above it that set a limit.
func (l *Local) findCgroups(membership string, versions []controller) (found []cgroup) {
	for _, c := range versions {
		for line := range strings.Lines(membership) {
			fields := strings.SplitN(strings.TrimSpace(line), ":", 3)
			if len(fields) < 3 || !slices.Contains(strings.Split(fields[1], ","), c.name) {
				continue
			}
			// A container may see its own cgroup at the top of the mount, so the folders that are missing are skipped.
			for own, last := path.Join("/", fields[2]), false; !last; own, last = path.Dir(own), own == "/" {
				dir := path.Join(cgroupRoot, fields[1], own)
				limit := l.read(path.Join(dir, c.limit))
				if size := number(limit); size > 0 && size < noLimit {
					found = append(found, cgroup{c, dir, size})
				} else if limit != "" && len(found) == 0 {
					found = append(found, cgroup{c, dir, 0})
				}
			}
			return found
		}
	}
	return nil
}

// Memory measures the memory that the cgroups allow, as those of a container do. Only the memory of processes and of
// tmpfs counts as used. The kernel fills the rest with cached files and directory entries, and frees those on demand.
func (l *Local) Memory() Supply {
	memory, _ := l.limitingCgroups()
	return l.tightest(memory)
}

func (l *Local) cgroupProcesses() Supply {
	_, processes := l.limitingCgroups()
	return l.tightest(processes)
}

func (l *Local) tightest(groups []cgroup) (supply Supply) {
	for _, g := range groups {
		if g.size == 0 {
			continue
		}
		var used uint64
		if file := path.Join(g.dir, g.usage); g.usageKeys == nil {
			used = number(l.read(file))
		} else {
			used = l.sum(file, g.usageKeys...)
		}
		supply = supply.Tighter(supplyOf(used, g.size))
	}
	return supply
}

// Refusals counts how often the kernel has killed a process for lack of memory, and how often a cgroup has refused a
// new process. The counts cover this process's cgroup, and only their changes mean anything.
type Refusals struct{ Memory, Processes uint64 }

func (l *Local) Refusals() (counts Refusals) {
	memory, processes := l.limitingCgroups()
	// A kill counts in the victim's own cgroup. A refused process may count in the cgroup whose limit was reached.
	if len(memory) > 0 {
		counts.Memory = l.sum(path.Join(memory[0].dir, memory[0].events), memory[0].refusal)
	}
	for _, g := range processes {
		counts.Processes += l.sum(path.Join(g.dir, g.events), g.refusal)
	}
	return counts
}

// sum adds up the values of some keys in a file that has a key and a number on each line.
func (l *Local) sum(file string, keys ...string) (total uint64) {
	for line := range strings.Lines(l.read(file)) {
		if key, value, _ := strings.Cut(line, " "); slices.Contains(keys, key) {
			total += number(value)
		}
	}
	return total
}
