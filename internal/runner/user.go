package runner

import (
	"fmt"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// setUser has the commands in a workspace run as the named user. It changes nothing if that is the worker's own.
func (l *Local) setUser(space *Workspace, name string) error {
	found, err := user.Lookup(name)
	switch {
	case err != nil:
		return fmt.Errorf("the host of worker %s has no user %.100q: create it there, or send the task to another queue", l.worker, name)
	case found.Uid == strconv.Itoa(os.Geteuid()):
		return nil
	case os.Geteuid() != 0:
		return fmt.Errorf("worker %s does not run as root, and cannot become %s: send the task to the queue of one that does", l.worker, name)
	}
	groups, err := found.GroupIds()
	if err != nil {
		return err
	}
	var ids []uint32
	for _, text := range append([]string{found.Uid, found.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return err
		}
		ids = append(ids, uint32(id))
	}
	space.user = &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}
	space.Env = append(space.Env, "HOME="+found.HomeDir, "USER="+name, "LOGNAME="+name)
	return nil
}
