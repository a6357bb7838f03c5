package coordinator

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/xmltree"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

// minFrequency is the shortest frequency of a coordinator, in minutes. It does not apply to a cron or to a dataset.
const minFrequency = 5

// frequency is an evaluated frequency attribute.
type frequency struct {
	text string
	unit timetable.Unit
	// atEnds moves the start to the end of its day, week or month.
	atEnds bool
}

// lengthFunction returns an EL function such as coord:hours, which multiplies its positive argument by factor. The
// function runs the callback called on each use, so that the caller can record the unit.
func lengthFunction(factor int, called func()) el.Function {
	return el.Function{Params: []el.Type{el.Int}, Call: func(args el.Args) (el.Value, error) {
		if args.Int(0) < 1 {
			return nil, fmt.Errorf("a length of %d is too short: use 1 or more", args.Int(0))
		}
		called()
		return int64(clamp(args.Int(0)) * factor), nil
	}}
}

// frequency evaluates the frequency attribute. As in Oozie, its functions return plain numbers and the last one called
// sets the unit.
func (r *reader) frequency(e *xmltree.Element) (f frequency, ok bool) {
	f.unit = timetable.Minute
	in := func(factor int, unit timetable.Unit, atEnds bool) el.Function {
		return lengthFunction(factor, func() { f.unit, f.atEnds = unit, atEnds })
	}
	f.text, ok = r.text(attribute(e, "frequency"), r.env.With(nil, el.Functions{
		"coord:minutes": in(1, timetable.Minute, false), "coord:hours": in(60, timetable.Minute, false),
		"coord:days": in(1, timetable.Day, false), "coord:months": in(1, timetable.Month, false),
		"coord:endOfDays": in(1, timetable.Day, true), "coord:endOfWeeks": in(1, timetable.Week, true),
		"coord:endOfMonths": in(1, timetable.Month, true),
	}))
	return f, ok
}

func (f frequency) stride(start time.Time, zone *time.Location) (timetable.Stride, error) {
	count, err := strconv.Atoi(f.text)
	if err != nil || count < 1 || count > timetable.MaxStride {
		return timetable.Stride{}, fmt.Errorf("%.40q is not a length: write 1 to %d minutes, or a call such as ${coord:days(1)}", f.text, timetable.MaxStride)
	}
	if f.atEnds {
		start = f.unit.Start(start, 1, zone)
	}
	return timetable.Stride{From: start, Count: count, Unit: f.unit}, nil
}

func (r *reader) schedule(root *xmltree.Element) timetable.Spec {
	f, hasFrequency := r.frequency(root)
	start, hasStart := r.time(attribute(root, "start"), codeValue)
	end, hasEnd := r.time(attribute(root, "end"), codeValue)
	zone, hasZone := r.zone(attribute(root, "timezone"))
	if !hasFrequency || !hasStart || !hasEnd || !hasZone {
		return timetable.Spec{}
	}
	if !start.Before(end) {
		r.report.Errorf(root.At, codeValue, "start %s is not before end %s: move one of them", formatTime(start), formatTime(end))
		return timetable.Spec{}
	}
	// Oozie's end is exclusive, and that of a Spec is inclusive.
	spec := timetable.Spec{Zone: zone.String(), Start: start, End: end.Add(-time.Second)}
	r.reportError(attribute(root, "frequency"), codeValue, f.addTo(&spec, zone))
	return spec
}

func (f frequency) addTo(spec *timetable.Spec, zone *time.Location) (err error) {
	if words := strings.Fields(f.text); len(words) > 1 {
		spec.UTCCron = timetable.UTCCron{Expr: strings.Join(words, " "), From: spec.Start}
		table, err := timetable.New(*spec)
		if err != nil {
			return err
		}
		if _, fires := table.Next(time.Time{}); !fires {
			return fmt.Errorf("cron %q matches no time from start to end: change it, or move the end", f.text)
		}
		return nil
	}
	if spec.Stride, err = f.stride(spec.Start, zone); err == nil && f.unit == timetable.Minute && spec.Stride.Count < minFrequency {
		return fmt.Errorf(`it is under %d minutes: use a longer one, or a cron such as "* * * * *"`, minFrequency)
	}
	return err
}
