package coordinator

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/timetable"
)

func formatTime(t time.Time) string { return t.UTC().Format(el.TimeLayout) }

func parseTime(text string) (time.Time, error) {
	const unpadded = "2006-1-2T15:4Z"
	text = strings.TrimSpace(text)
	if date, endsDay := strings.CutSuffix(text, "T24:00Z"); endsDay {
		if t, err := time.Parse(unpadded, date+"T00:00Z"); err == nil {
			return t.AddDate(0, 0, 1), nil
		}
	}
	t, err := time.Parse(unpadded, text)
	if err != nil || t.Year() < 2 {
		return time.Time{}, fmt.Errorf("%.40q is not a time: write it in UTC and without seconds, as in 2026-01-31T14:30Z", text)
	}
	return t, nil
}

// addUnits adds n units to t. name is the unit as coord:offset and coord:dateOffset spell it.
func addUnits(t time.Time, n int, name string, zone *time.Location) (time.Time, error) {
	length, known := offsetUnits[name]
	if !known {
		return t, fmt.Errorf("%.20q is not a unit: use MINUTE, HOUR, DAY, WEEK, MONTH or YEAR", name)
	}
	return length.unit.Add(t, length.count*clamp(n), zone), nil
}

var offsetUnits = map[string]struct {
	count int
	unit  timetable.Unit
}{
	"MINUTE": {1, timetable.Minute}, "HOUR": {60, timetable.Minute}, "DAY": {1, timetable.Day},
	"WEEK": {1, timetable.Week}, "MONTH": {1, timetable.Month}, "YEAR": {12, timetable.Month},
}

// clamp limits a number to the range of Java's int, so that arithmetic on it cannot overflow.
func clamp(n int) int { return max(-1<<31, min(n, 1<<31-1)) }

// shortZones are the zone ids that Java accepts in addition to IANA's.
var shortZones = map[string]string{
	"ACT": "Australia/Darwin", "AET": "Australia/Sydney", "AGT": "America/Argentina/Buenos_Aires", "ART": "Africa/Cairo",
	"AST": "America/Anchorage", "BET": "America/Sao_Paulo", "BST": "Asia/Dhaka", "CAT": "Africa/Harare",
	"CNT": "America/St_Johns", "CST": "America/Chicago", "CTT": "Asia/Shanghai", "EAT": "Africa/Addis_Ababa",
	"ECT": "Europe/Paris", "IET": "America/Indiana/Indianapolis", "IST": "Asia/Kolkata", "JST": "Asia/Tokyo", //nolint:misspell // It is an id.
	"MIT": "Pacific/Apia", "NET": "Asia/Yerevan", "NST": "Pacific/Auckland", "PLT": "Asia/Karachi",
	"PNT": "America/Phoenix", "PRT": "America/Puerto_Rico", "PST": "America/Los_Angeles", "SST": "Pacific/Guadalcanal",
	"VST": "Asia/Ho_Chi_Minh",
}

var offsetZone = regexp.MustCompile(`^GMT([+-])(\d\d?)(?::?(\d\d))?$`)

// LoadZone returns the zone for a Java zone id. The zone's name is one that timetable.LoadZone accepts.
func LoadZone(id string) (*time.Location, error) {
	if parts := offsetZone.FindStringSubmatch(id); parts != nil {
		id = fmt.Sprintf("GMT%s%02s:%02s", parts[1], parts[2], parts[3])
	}
	return timetable.LoadZone(cmp.Or(shortZones[id], id))
}
