package tool

import (
	"fmt"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// DriverID names a Spark driver: driver-20260105023000-0042 on a standalone cluster, and NAMESPACE:POD on Kubernetes.
type DriverID string

// IsPod reports whether the driver runs on Kubernetes.
func (id DriverID) IsPod() bool { return strings.Contains(string(id), ":") }

// DriverState is a driver's state on a standalone master, or the phase of its pod. It is empty while unknown.
type DriverState string

// DriverGone is the state of a driver that no longer runs, and whose result the cluster does not tell.
const DriverGone DriverState = "gone"

func (s DriverState) Succeeded() bool { return s == "FINISHED" || s == "Succeeded" }

// Ended reports whether the driver has a result.
func (s DriverState) Ended() bool {
	return s.Succeeded() || s == "FAILED" || s == "KILLED" || s == "ERROR" || s == "Failed"
}

// Driver is what spark-submit has printed of a driver in cluster mode.
type Driver struct {
	ID    DriverID
	State DriverState
}

var (
	driverName  = lazy.Regexp(`(?:Driver successfully submitted as|Submission successfully created as) (\w[\w-]*)|submission ID (\w[\w-]*:\w[\w.-]*\w)`)
	driverState = lazy.Regexp(`State of (?:driver )?\S+ is (?:now )?([A-Z]+)\b|\bphase: (\w+)`)
	driverGone  = lazy.Regexp(`Application not found\.|has already finished or does not exist`)
)

func (d *Driver) Read(output string) {
	for line := range strings.Lines(output) {
		if match := driverName().FindStringSubmatch(line); match != nil && d.ID == "" {
			d.ID = DriverID(match[1] + match[2])
		}
		switch match := driverState().FindStringSubmatch(line); {
		case d.State.Ended():
		case match != nil:
			d.State = DriverState(match[1] + match[2])
		case strings.Contains(line, "Exception from cluster was:"):
			d.State = "ERROR"
		case driverGone().MatchString(line):
			d.State = DriverGone
		}
	}
}

// MasterReply is what the REST port of a standalone master answers to a request for a status or a kill.
type MasterReply struct {
	Action      string      `json:"action"`
	Success     bool        `json:"success"`
	DriverState DriverState `json:"driverState"`
	Message     string      `json:"message"`
}

// State returns the driver's state, or "" for an accepted kill. It fails if the master could not look up the driver.
func (r MasterReply) State() (DriverState, error) {
	switch {
	case r.Success:
		return r.DriverState, nil
	case r.Action == "SubmissionStatusResponse" && r.Message == "", driverGone().MatchString(r.Message):
		return DriverGone, nil
	default:
		return "", fmt.Errorf("the master answered %.200q", r.Message)
	}
}
