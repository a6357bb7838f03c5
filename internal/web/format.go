package web

import (
	"cmp"
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/timetable"
	"github.com/tideway-scheduler/tideway/models"
)

// glyphs holds a symbol for each state, so that states can be told apart without colour.
var glyphs = map[string]string{
	"success": "✓", "done": "✓", "sent": "✓", "active": "●", "failed": "✕", "lost": "?", "missing": "?", "upstream_failed": "↯",
	"running": "▶", "queued": "»", "scheduled": "›", "pending": "·", "waiting": "◔", "up_for_retry": "↻",
	"skipped": "↷", "cancelled": "⊘", "stopped": "■", "paused": "‖", "locked": "⊠", "draining": "▽", "overloaded": "!", allowedFailure: "≈",
}

const allowedFailure = "allowed_failure"

// displayState returns the state to show for a task. An allowed failure is shown as a state of its own.
func displayState(state models.TaskState, excused bool) string {
	if state == models.TaskFailed && excused {
		return allowedFailure
	}
	return string(state)
}

func glyph(state any) string { return glyphs[fmt.Sprint(state)] }

// optionalTime accepts a time.Time or a *time.Time, since templates pass both. Nil and zero count as not given.
func optionalTime(value any) (t time.Time, given bool) {
	switch v := value.(type) {
	case time.Time:
		t = v
	case *time.Time:
		t = *cmp.Or(v, &t)
	}
	return t, !t.IsZero()
}

// when returns a <time> element, which static/time.js rewrites in the viewer's zone.
func when(value any) template.HTML {
	t, given := optionalTime(value)
	if !given {
		return ""
	}
	return template.HTML(fmt.Sprintf(`<time datetime="%s">%s UTC</time>`, t.UTC().Format(time.RFC3339), t.UTC().Format(time.DateTime)))
}

// day returns the date of t in a DAG's time zone. For a logical date, that is the value of ds in the DAG's templates.
func day(t time.Time, zone string) (string, error) {
	location, err := timetable.LoadZone(zone)
	if err != nil {
		return "", err
	}
	return t.In(location).Format(time.DateOnly), nil
}

// until describes a time relative to now, as in "in 3 hours". It is coarse so that a live page seldom changes.
func until(value any) string {
	t, given := optionalTime(value)
	switch gap := time.Until(t); {
	case !given:
		return ""
	case 0 <= gap && gap < time.Minute:
		return "within a minute"
	case gap.Abs() < time.Minute:
		return "just now"
	case gap > 0:
		return "in " + strings.TrimSpace(humanize.RelTime(t, time.Now(), "", ""))
	default:
		return humanize.Time(t)
	}
}

// took returns the time from start to end, or to now if end is not given.
func took(start, end any) string {
	from, started := optionalTime(start)
	to, ended := optionalTime(end)
	switch {
	case !started:
		return ""
	case ended:
		return duration(to.Sub(from))
	default:
		return timetable.FormatDuration(max(0, time.Since(from)).Truncate(time.Second))
	}
}

func duration(d time.Duration) string {
	d = max(d, 0)
	switch {
	case d < time.Second:
		return strconv.FormatInt(d.Milliseconds(), 10) + "ms"
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	case d < time.Hour:
		return timetable.FormatDuration(d.Round(time.Second))
	default:
		return timetable.FormatDuration(d.Round(time.Minute))
	}
}

// timeOrCode matches the timestamps and the `commands` in a message, but not a timestamp within a run's id.
var timeOrCode = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile("`[^`]+`|\\b\\d{4}-\\d\\d-\\d\\dT\\d\\d:\\d\\d:\\d\\dZ")
})

// prose escapes a message as HTML, with its timestamps in the viewer's zone and its commands as code.
func prose(message string) template.HTML {
	return template.HTML(timeOrCode().ReplaceAllStringFunc(template.HTMLEscapeString(message), func(found string) string {
		if t, err := time.Parse(time.RFC3339, found); err == nil {
			return string(when(t))
		}
		return "<code>" + strings.Trim(found, "`") + "</code>"
	}))
}

func plural(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return humanize.Comma(int64(count)) + " " + noun + "s"
}

// maxValueLength limits the characters that a page shows of a parameter or an output.
const maxValueLength = 10_000

// pretty returns a value as indented JSON, or a string as it is.
func pretty(value any) string {
	text, isText := value.(string)
	if !isText {
		var out strings.Builder
		encoder := json.NewEncoder(&out)
		encoder.SetEscapeHTML(false)
		encoder.SetIndent("", "  ")
		_ = encoder.Encode(value) // It has come from JSON.
		text = strings.TrimSpace(out.String())
	}
	return truncate(text, maxValueLength)
}

func truncate(text string, most int) string {
	if utf8.RuneCountInString(text) <= most {
		return text
	}
	return fmt.Sprintf("%.*s…", most-1, text)
}

// field is one key of a JSON object.
type field struct {
	Name, Value string
	// IsLink is set if Value is an http or https URL.
	IsLink bool
}

func fieldsOf(object json.RawMessage) (fields []field) {
	const most = 200
	values, _ := dag.DecodeValues(models.JSON(object)) // It was checked when it was stored.
	for _, name := range slices.Sorted(maps.Keys(values))[:min(len(values), most)] {
		text := pretty(values[name])
		address, err := url.Parse(text)
		fields = append(fields, field{Name: name, Value: text, IsLink: err == nil && address.Host != "" && (address.Scheme == "http" || address.Scheme == "https")})
	}
	return fields
}

// describeCounts lists states as in "3 success, 1 failed".
func describeCounts(counts map[models.TaskState]int) string {
	var parts []string
	for _, state := range models.TaskStates() {
		if counts[state] > 0 {
			parts = append(parts, fmt.Sprint(humanize.Comma(int64(counts[state])), " ", state))
		}
	}
	return strings.Join(parts, ", ")
}
