package timetable

import (
	"fmt"
	"path"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Zones must load on a machine that has none installed.

	"github.com/agnivade/levenshtein"
)

// maxZoneLength is twice the length of the longest IANA name.
const maxZoneLength = 64

// zones maps the names loaded so far to their *time.Location.
var zones sync.Map

// LoadZone returns the time zone with an IANA name or an offset such as GMT+08:00, or UTC for "".
func LoadZone(name string) (*time.Location, error) {
	if name == "" {
		return time.UTC, nil
	}
	if strings.EqualFold(name, "Local") || strings.EqualFold(name, "localtime") {
		return nil, fmt.Errorf("time zone %q differs from machine to machine: name the zone, such as Europe/Berlin or UTC", name)
	}
	if zone, ok := lookUpZone(name); ok {
		return zone, nil
	}
	if guess, ok := guessZone(name); ok {
		return nil, fmt.Errorf("unknown time zone %q: did you mean %q?", name, guess)
	}
	return nil, fmt.Errorf("unknown time zone %.64q: use an IANA name, such as Europe/Berlin, America/New_York or UTC", name)
}

func lookUpZone(name string) (*time.Location, bool) {
	if zone, ok := zones.Load(name); ok {
		return zone.(*time.Location), true
	}
	// IANA names begin with a capital. The other files of a machine's zone folder, and other paths
	// to the same file, would load on some machines only.
	if name == "" || name[0] < 'A' || name[0] > 'Z' || name != path.Clean(name) {
		return nil, false
	}
	zone, err := time.LoadLocation(name)
	if err != nil {
		offset, isOffset := strings.CutPrefix(name, "GMT")
		at, err := time.Parse("-07:00", offset)
		if !isOffset || err != nil || offsetOf(at).Abs() >= day {
			return nil, false
		}
		zone = time.FixedZone(name, int(offsetOf(at)/time.Second))
	}
	zones.Store(name, zone)
	return zone, true
}

var (
	regions = []string{"Europe", "America", "Asia", "Australia", "Africa", "Pacific", "Atlantic", "Indian"}

	// The standard library cannot list zones, so misspellings are looked for among these.
	commonZones = []string{
		"Africa/Cairo", "Africa/Johannesburg", "Africa/Lagos", "America/Chicago", "America/Denver",
		"America/Los_Angeles", "America/Mexico_City", "America/New_York", "America/Sao_Paulo", "America/Toronto",
		"Asia/Dubai", "Asia/Hong_Kong", "Asia/Jakarta", "Asia/Kolkata", "Asia/Seoul", "Asia/Shanghai",
		"Asia/Singapore", "Asia/Tokyo", "Australia/Melbourne", "Australia/Sydney", "Europe/Amsterdam",
		"Europe/Berlin", "Europe/Istanbul", "Europe/London", "Europe/Madrid", "Europe/Moscow", "Europe/Paris",
		"Europe/Stockholm", "Europe/Warsaw", "Europe/Zurich", "Pacific/Auckland",
	}

	// otherNames are what people write for a zone in place of its name, in lower case.
	otherNames = map[string]string{
		"utc": "UTC", "gmt": "UTC", "z": "UTC",
		"pst": "America/Los_Angeles", "pdt": "America/Los_Angeles", "mdt": "America/Denver",
		"cdt": "America/Chicago", "edt": "America/New_York", "bst": "Europe/London", "cest": "Europe/Berlin",
		"jst": "Asia/Tokyo", "beijing": "Asia/Shanghai", "delhi": "Asia/Kolkata", "mumbai": "Asia/Kolkata",
	}
)

// guessZone returns the zone that an unknown name most likely means.
func guessZone(name string) (string, bool) {
	if len(name) > maxZoneLength {
		return "", false
	}
	name = strings.ReplaceAll(strings.ToLower(strings.TrimSpace(name)), " ", "_")
	city := path.Base(name)
	if zone, ok := otherNames[city]; ok {
		return zone, true
	}
	words := strings.FieldsFunc(city, func(r rune) bool { return r == '_' })
	for i, word := range words {
		words[i] = strings.ToUpper(word[:1]) + word[1:]
	}
	for _, region := range regions {
		guess := region + "/" + strings.Join(words, "_")
		if _, ok := lookUpZone(guess); ok {
			return guess, true
		}
	}
	for _, zone := range commonZones {
		if levenshtein.ComputeDistance(name, strings.ToLower(zone)) <= 2 {
			return zone, true
		}
	}
	return "", false
}
