package worker

// This file decides whether the task or the worker's host is to blame for a failure:
//
//   - If no process has run and the host is short of something, the attempt is handed back.
//   - If a process has run and failed while the host was short, the attempt fails with models.CauseHostFault. The
//     planner repeats such an attempt a few times without using up a retry, since the task may be the cause after all.
//   - If the task has plainly used up the resource by itself, the failure is an ordinary one.

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"syscall"

	"github.com/tideway-scheduler/tideway/internal/claim"
	"github.com/tideway-scheduler/tideway/internal/host"
	"github.com/tideway-scheduler/tideway/internal/outage"
	"github.com/tideway-scheduler/tideway/models"
)

var errFilesDoNotFit = errors.New("the DAG's files do not fit on its disk: ship fewer files, or give the worker more room")

// explainNoRoom decides who is to blame when a DAG's files did not fit, given the disk as it was at that moment. The
// files have been removed since. If they alone have filled a disk that is half empty or has ample room, they are too many
// or too large. Otherwise the error stays as it is, and another worker may take the attempt.
func (w *worker) explainNoRoom(err error, full host.Disk) error {
	const ampleBytes, ampleInodes = 1 << 30, 100_000
	disk, _ := w.host.Disk(w.home.dir)
	tooLarge := routine.lacks(full.Bytes, reserveBytes) && !disk.Bytes.Below(min(disk.Bytes.Size/2, ampleBytes))
	tooMany := full.Inodes.Below(1) && !disk.Inodes.Below(min(disk.Inodes.Size/2, ampleInodes))
	if tooLarge || tooMany {
		return errFilesDoNotFit
	}
	return err
}

// presentShortage returns the shortage for which the worker has stepped aside, or else any that it finds now.
func (w *worker) presentShortage(level checkLevel) *outage.Error {
	if aside := w.aside.Load(); aside != nil {
		return aside.shortage
	}
	return w.findShortage(level)
}

// stepsAsideFor reports whether the host is surely the reason for an error. If so, the worker steps aside.
func (a *attempt) stepsAsideFor(err error) bool {
	var shortage *outage.Error
	switch {
	case isOutOfDescriptors(err) || isOneOf(err, syscall.EAGAIN):
		// These shortages come and go within moments, so the error counts even if the shortage is over already.
		shortage = cmp.Or(a.presentShortage(thorough), homeFolder.shortage(err))
	case !a.ran && !errors.Is(err, errFilesDoNotFit):
		shortage = a.presentShortage(thorough)
	}
	if shortage != nil {
		a.stepAside(shortage)
	}
	return shortage != nil
}

// handBack is the result of a claim that has done nothing, and that any worker may take up at once.
func (a *attempt) handBack() claim.Result {
	if a.Phase == models.PhaseRun || a.Phase == models.PhaseSubmit {
		return a.result(models.AttemptQueued, nil)
	}
	result := a.result(models.AttemptWaiting, a.Cause)
	result.Due = true
	return result
}

// mayBeRefusal reports whether an error at the start could be the fault of either the host or the task, such as a
// script that is larger than the quota leaves room for.
func mayBeRefusal(err error) bool {
	return isOutOfSpace(err) || isOneOf(err, syscall.ENOMEM, syscall.EIO)
}

// blame adds to the cause of a failed process whether the host was short of something, or the task itself used it up.
func (a *attempt) blame(cause *models.Cause) *models.Cause {
	switch shortage, taskFault := a.shortageBehindFailure(); {
	case taskFault != "":
		return cause.And(models.Causef("%s", taskFault))
	case shortage != nil:
		return models.Cause{Kind: models.CauseHostFault, Text: shortage.Cause}.Because(cause)
	default:
		return cause
	}
}

// hostIsAtFault reports whether a shortage may be why the attempt's last command failed.
func (a *attempt) hostIsAtFault() bool {
	shortage, _ := a.shortageBehindFailure()
	return shortage != nil
}

// shortageBehindFailure returns the shortage that a failed command has met. If the task has caused the shortage, it
// returns a sentence that says so instead.
func (a *attempt) shortageBehindFailure() (shortage *outage.Error, taskFault string) {
	refusals := a.host.Refusals()
	a.refusals.Store(&refusals)
	killed, refused := refusals.Memory > a.refusalsBefore.Memory, refusals.Processes > a.refusalsBefore.Processes
	// The task's processes are gone, so a shortage of memory or processes that lasts is not of their making.
	lasting, alone := a.findShortage(thorough), !a.shared.Load()
	switch aside := a.aside.Load(); {
	case lasting != nil && a.fillsDisk():
		return nil, "its own files fill the worker's disk"
	case lasting != nil:
		a.stepAside(lasting)
		return lasting, ""
	case killed && alone:
		return nil, "it used up the worker's memory by itself"
	case killed:
		return errNoMemory, ""
	case refused && alone:
		return nil, "it reached the worker's limit on processes by itself"
	case refused:
		return errNoProcesses, ""
	case a.outputsInDoubt.Load():
		return homeFolder.full(), ""
	case aside != nil:
		return aside.shortage, ""
	}
	if _, err := os.Stat(a.log.dir); errors.Is(err, fs.ErrNotExist) {
		return homeFolder.shortage(err), ""
	}
	return nil, ""
}

// fillsDisk reports whether the task's disk is full, and most of what it holds lies in the task's own folders.
func (a *attempt) fillsDisk() bool {
	disk, err := a.host.Disk(a.space.Scratch)
	fills := func(supply host.Supply, reserve, own uint64) bool {
		return routine.lacks(supply, reserve) && own > (supply.Size-supply.Free)/2
	}
	if err != nil || !routine.lacks(disk.Bytes, reserveBytes) && !routine.lacks(disk.Inodes, reserveInodes) {
		return false
	}
	bytes, files := a.space.Usage()
	return fills(disk.Bytes, reserveBytes, bytes) || fills(disk.Inodes, reserveInodes, files)
}

var errOutputsInDoubt = errors.New("its outputs may be missing or cut short, since the disk refused writes while it ran")

// refusesWrites reports whether a small write in a folder fails at present, or the disk has almost no room.
func (w *worker) refusesWrites(dir string) bool {
	const small = 16 << 10
	disk, err := w.host.Disk(dir)
	return err != nil || disk.Bytes.Below(small) || !disk.Inodes.Below(1) && isOutOfSpace(w.host.TryWrite(dir, small))
}

// doubtOutputs is called while the disk refuses writes. If the task has begun to write its outputs, some may be lost.
func (c *activeClaim) doubtOutputs() {
	if space := c.workspace.Load(); space != nil && space.OutputsTouched() {
		c.outputsInDoubt.Store(true)
	}
}

// checkOutputsAreWhole fails if a write to $TIDEWAY_OUTPUT may have failed, since many programs exit with 0 all the same.
func (a *attempt) checkOutputsAreWhole() error {
	if a.workspace.Load() == nil {
		return nil
	}
	// A write to a folder that is read-only or gone leaves no trace in the file.
	_, unusable := a.host.Disk(a.space.Scratch)
	if isOneOf(unusable, syscall.EROFS, syscall.ENOENT, syscall.EIO) || a.outputsInDoubt.Load() || a.space.OutputsTouched() && a.refusesWrites(a.space.Scratch) {
		a.outputsInDoubt.Store(true)
		return errOutputsInDoubt
	}
	return nil
}
