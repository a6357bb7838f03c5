package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// CurrentFormat is the highest format number that this binary reads. A stored DAG carries the lowest number that
// expresses it, and a process refuses a DAG with a number that it does not know. So during an upgrade the old workers
// go on with the DAGs that use nothing new.
//
// When a release adds a field or a value that the release before would ignore or misread, raise CurrentFormat and add a
// case to formatOf. A JSON key never changes its name or its type, because old workers still read it.
// The keys env, offset, deadline and promises are retired: versions from the first release hold them, in other shapes.
const CurrentFormat = 2

// formatOf returns the format that one part of a DAG needs. It is called for every field and element that is not zero,
// at any depth. A newer format must be tested for before an older one.
func formatOf(part any) int {
	if needsFormat2(part) {
		return 2
	}
	return 1
}

func needsFormat2(part any) bool {
	switch part := part.(type) {
	case Command:
		// A worker of format 1 gives wrong results for commands of any kind. For example, it rounds long numbers in
		// outputs, loses the outputs that hold a secret, and reports success after killing a script's background jobs.
		return true
	case Language:
		// Format 1 has other rules for the dates and numbers in expressions.
		return true
	case Param:
		// A server of format 1 rounds long numbers.
		return part.Type != StringParam && part.Type != BooleanParam
	case TimeLimit, EnvEntry, IfSkipped, timetable.CalendarDuration:
		// Format 1 lacks the JSON keys of these types, and the keys that the next two cases test.
		return true
	case DAG:
		return part.SharesFiles || part.Schedule.InDays
	case Notify:
		return part.LogLines > 0
	default:
		return false
	}
}

// raiseFormat returns the highest of format, and of the formats that part and everything within it need.
func raiseFormat(format int, part reflect.Value) int {
	if format == CurrentFormat || part.IsZero() || !part.CanInterface() {
		return format
	}
	format = max(format, formatOf(part.Interface()))
	switch part.Kind() {
	case reflect.Pointer:
		format = raiseFormat(format, part.Elem())
	case reflect.Struct:
		for i := range part.NumField() { //nolint:modernize // Value.Fields allocates for each field, and is much slower.
			format = raiseFormat(format, part.Field(i))
		}
	case reflect.Slice:
		for i := range part.Len() {
			format = raiseFormat(format, part.Index(i))
		}
	case reflect.Map:
		for entry := part.MapRange(); entry.Next(); {
			format = raiseFormat(format, entry.Value())
		}
	default:
	}
	return format
}

// Encode returns the text in which d is stored, which is the same for equal DAGs. If d has no Format yet, Encode sets
// it to the lowest that expresses d.
func (d *DAG) Encode() (models.JSON, error) {
	if d.Format == 0 {
		d.Format = raiseFormat(1, reflect.ValueOf(d))
	}
	text, err := json.Marshal(d)
	if err != nil {
		return "", fmt.Errorf("encode DAG %s: %w", d.ID, err)
	}
	return models.JSON(text), nil
}

// NewerFormatError says that a DAG needs a later release.
type NewerFormatError struct{ Format int }

func (e NewerFormatError) Error() string {
	return fmt.Sprintf("the DAG is stored in format %d and this binary reads up to %d: upgrade tideway", e.Format, CurrentFormat)
}

// Decode reads what Encode returned.
func Decode(text models.JSON) (*DAG, error) {
	var d DAG
	err := json.Unmarshal([]byte(text), &d)
	// A newer format may not fit our types, and is then the cause of err.
	if d.Format > CurrentFormat {
		return nil, NewerFormatError{d.Format}
	}
	if err != nil {
		return nil, fmt.Errorf("decode DAG: %w", err)
	}
	// The decoder may leave half of the slice's capacity unused, and a DAG stays in memory for long.
	d.Tasks = slices.Clone(d.Tasks)
	return &d, nil
}

// DecodeOrStandIn is Decode for a stored version of the DAG with this id. If the text cannot be read, it returns a
// stand-in whose Unreadable field says why.
func DecodeOrStandIn(id models.DagID, text models.JSON) *DAG {
	d, err := Decode(text)
	if _, newer := errors.AsType[NewerFormatError](err); !newer && (err != nil || d.ID == "") {
		err = errDamaged
	}
	if err != nil {
		return &DAG{ID: id, MaxActiveRuns: 1, Unreadable: err}
	}
	return d
}

var errDamaged = errors.New("the DAG's stored version is damaged: save its file again, or deploy its project again")
