package fromoozie

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/coordinator"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
)

// function translates the coord: functions.
func (t *coordinatorTranslator) function(c el.Call) value {
	switch signature(c) {
	case "coord:name/0":
		return constant(t.Coordinator.Name)
	case "coord:actionId/0":
		t.notef(convert.Changed, "coord:actionId() is now the id of the run, which has another form")
		return codef(textKind, "run_id")
	case "coord:actualTime/0":
		t.notef(convert.Changed, "coord:actualTime() is now the nominal time")
		return nominal
	case "coord:nominalTime/0":
		return nominal
	case "coord:dataIn/1":
		return t.data(t.Coordinator.Inputs, t.staticArgument(c.Args[0]))
	case "coord:dataOut/1":
		return t.data(t.Coordinator.Outputs, t.staticArgument(c.Args[0]))
	case "coord:dateOffset/3":
		return t.offset(t.time(c.Args[0]), t.staticArgument(c.Args[1]), t.staticArgument(c.Args[2]))
	case "coord:dateTzOffset/2":
		zone, err := coordinator.LoadZone(t.staticArgument(c.Args[1]))
		if err != nil {
			return t.cannotConvert("%v", err)
		}
		return codef(timeKind, `date(strftime(%s, %q, %q)).UTC()`, t.time(c.Args[0]), "%Y-%m-%dT%H:%M:00Z", zone)
	case "coord:formatTime/2":
		at, format := t.time(c.Args[0]), t.format(t.staticArgument(c.Args[1]))
		if !strings.Contains(format, "%") { // strftime refuses a format without a directive.
			return textOf(convert.Literal(format))
		}
		return codef(textKind, "strftime(%s, %q)", at, format)
	case "coord:epochTime/2":
		if strings.EqualFold(t.staticArgument(c.Args[1]), "true") {
			return codef(textKind, "string(%s.UnixMilli())", t.time(c.Args[0]))
		}
		return codef(textKind, "string(%s.Unix())", t.time(c.Args[0]))
	default:
		return t.unknownFunction(c)
	}
}

func (t *coordinatorTranslator) data(events []coordinator.Event, name string) value {
	at := slices.IndexFunc(events, func(event coordinator.Event) bool { return event.Name == name })
	if at < 0 {
		return t.cannotConvert("%s is the name of no event", name)
	}
	return textOf(convert.Join(t.uris(events[at]), ","))
}

func (t *coordinatorTranslator) time(node el.Node) string {
	v := t.value(node)
	if v.kind == timeKind {
		return v.code
	}
	return "date(" + t.coerce(textKind, v) + ").UTC()"
}

// offset translates coord:dateOffset.
func (t *coordinatorTranslator) offset(from, count, unit string) value {
	if n, err := strconv.Atoi(count); err == nil {
		switch unit {
		case "MINUTE":
			return codef(timeKind, "%s", shifted(from, time.Duration(n)*time.Minute))
		case "HOUR":
			return codef(timeKind, "%s", shifted(from, time.Duration(n)*time.Hour))
		case "DAY":
			return codef(timeKind, "%s.AddDate(0, 0, %d)", from, n)
		case "MONTH":
			return codef(timeKind, "%s.AddDate(0, %d, 0)", from, n)
		case "YEAR":
			return codef(timeKind, "%s.AddDate(0, %d, 0)", from, 12*n)
		}
	}
	return t.cannotConvert("coord:dateOffset cannot move by %s of %s", count, unit)
}

func shifted(code string, by time.Duration) string {
	switch {
	case by == 0:
		return code
	case by%day == 0: // code gives a time in UTC, where every day has 24 hours.
		return fmt.Sprintf("%s.AddDate(0, 0, %d)", code, by/day)
	case by%time.Hour == 0:
		return fmt.Sprintf(`%s.Add(duration("%dh"))`, code, by/time.Hour)
	default:
		return fmt.Sprintf(`%s.Add(duration("%dm"))`, code, by/time.Minute)
	}
}

var directives = map[string]string{
	"y": "%Y", "yy": "%y", "yyy": "%Y", "yyyy": "%Y", "M": "%-m", "MM": "%m", "MMM": "%b", "MMMM": "%B", "d": "%-d", "dd": "%d",
	"H": "%-H", "HH": "%H", "hh": "%I", "m": "%-M", "mm": "%M", "s": "%-S", "ss": "%S", "SSS": "000", "DDD": "%j",
	"E": "%a", "EEE": "%a", "EEEE": "%A", "a": "%p", "u": "%u", "Z": "+0000", "X": "Z",
}

// format translates a pattern of Java's SimpleDateFormat to a strftime format.
func (t *coordinatorTranslator) format(pattern string) string {
	format, err := java.ReplaceFields(strings.ReplaceAll(pattern, "%", "%%"), func(field string) (string, bool) {
		directive, known := directives[field]
		return directive, known
	})
	if unknown, ok := errors.AsType[*java.PatternError](err); ok {
		t.cannotConvert("strftime has nothing for the %s of a date pattern: work it out in a script", unknown.Letters)
	}
	return format
}
