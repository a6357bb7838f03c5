package coordinator

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNominalTimes(t *testing.T) {
	for _, c := range []struct {
		name        string
		frequencies []string
		start, end  string
		// want leaves out the year, which is that of start.
		want string
	}{
		// The numbered cases have values that Oozie's own tests assert.
		{"1", []string{"20"}, "2013-07-18T00:00Z", "2013-07-18T01:00Z", "07-18T00:00 07-18T00:20 07-18T00:40"},
		{"2", []string{"10,20 * * * *"}, "2013-07-18T00:00Z", "2013-07-18T01:00Z", "07-18T00:10 07-18T00:20"},
		{"3", []string{"0/15 * * 5-7 4,5"}, "2013-07-18T00:00Z", "2013-07-18T01:00Z", "07-18T00:00 07-18T00:15 07-18T00:30 07-18T00:45"},
		{"4", []string{"20/15 * * 7,10 THU"}, "2013-07-18T00:00Z", "2013-07-18T01:00Z", "07-18T00:20 07-18T00:35 07-18T00:50"},
		{"5", []string{"${coord:days(1)}", "10 23 * * *"}, "2016-03-11T23:10Z", "2016-03-15T02:00Z", "03-11T23:10 03-12T23:10 03-13T22:10 03-14T22:10"},
		{"6", []string{"${coord:hours(24)}", "1440"}, "2016-03-11T23:10Z", "2016-03-15T02:00Z", "03-11T23:10 03-12T23:10 03-13T23:10 03-14T23:10"},
		{"7", []string{"${coord:months(1)}", "10 23 1 1-12 *"}, "2016-03-01T23:10Z", "2016-12-03T00:00Z",
			"03-01T23:10 04-01T22:10 05-01T22:10 06-01T22:10 07-01T22:10 08-01T22:10 09-01T22:10 10-01T22:10 11-01T22:10 12-01T23:10"},
		{"8", []string{"${coord:hours(1)}", "10 * * * *"}, "2017-11-05T07:10Z", "2017-11-05T10:30Z", "11-05T07:10 11-05T08:10 11-05T09:10 11-05T10:10"},
		{"9", []string{"10 13 */20 2-3,11,12 *"}, "2016-02-01T13:10Z", "2016-12-03T00:00Z",
			"02-01T13:10 02-21T13:10 03-01T13:10 03-21T12:10 11-01T12:10 11-21T13:10 12-01T13:10"},
		{"10", []string{"10 */20 5-7 11 *"}, "2016-01-01T13:10Z", "2016-12-03T00:00Z",
			"11-04T23:10 11-05T20:10 11-06T00:10 11-06T20:10 11-07T00:10 11-07T20:10"},
		{"the day comes back after a short month", []string{"${coord:months(1)}"}, "2021-01-31T20:00Z", "2021-05-01T00:00Z", "01-31T20:00 02-28T20:00 03-31T19:00 04-30T19:00"},
		{"midnight moves to the next", []string{"${coord:endOfDays(2)}"}, "2021-01-01T08:00Z", "2021-01-06T08:00Z", "01-02T08:00 01-04T08:00"},
		{"weeks end on Saturday night", []string{"${coord:endOfWeeks(1)}"}, "2021-03-09T00:00Z", "2021-03-22T00:00Z", "03-14T08:00 03-21T07:00"},
		{"months end", []string{"${coord:endOfMonths(1)}"}, "2021-02-01T00:00Z", "2021-04-02T00:00Z", "02-01T08:00 03-01T08:00 04-01T07:00"},
		{"arithmetic", []string{"${2 * coord:days(1)}"}, "2021-01-01T00:00Z", "2021-01-04T00:00Z", "01-01T00:00 01-03T00:00"},
		{"1 is Sunday", []string{"0 0 * * 1", "0 0 ? * sun"}, "2021-01-01T00:00Z", "2021-01-11T00:00Z", "01-03T00:00 01-10T00:00"},
		{"either day", []string{"0 0 5 * 1"}, "2021-01-01T00:00Z", "2021-01-10T00:00Z", "01-03T00:00 01-05T00:00"},
		{"last Friday", []string{"0 0 ? * 6L", "0 0 * * 6#5", "0 0 LW * ?"}, "2021-01-01T00:00Z", "2021-02-01T00:00Z", "01-29T00:00"},
		{"a cron may be dense", []string{"* * * * *"}, "2021-1-1T0:00Z", "2021-01-01T00:02Z", "01-01T00:00 01-01T00:01"},
		{"24:00", []string{"720"}, "2021-01-01T00:00Z", "2021-01-01T24:00Z", "01-01T00:00 01-01T12:00"},
	} {
		var want []string
		for text := range strings.FieldsSeq(c.want) {
			want = append(want, c.start[:5]+text+"Z")
		}
		for _, frequency := range c.frequencies {
			loaded := app{frequency: frequency, start: c.start, end: c.end, zone: la}.load(t)
			assert.Equal(t, want, nominalTimes(t, loaded), "%s: %s", c.name, frequency)
		}
	}
}

func TestZones(t *testing.T) {
	for id, want := range map[string]string{
		"PST": la, "GMT+08:00": "GMT+08:00", "GMT+0800": "GMT+08:00", "GMT-8": "GMT-08:00", "GMT+530": "GMT+05:30", "GMT": "GMT", "EST": "EST",
	} {
		assert.Equal(t, want, app{zone: id}.load(t).Schedule.Zone)
	}
	for id := range shortZones {
		_, err := LoadZone(id)
		assert.NoError(t, err, id)
	}
	c := app{frequency: "${coord:endOfDays(1)}", zone: "GMT+08:00", end: "2020-01-11T00:00Z"}.load(t)
	assert.Equal(t, []string{"2020-01-10T16:00Z"}, nominalTimes(t, c))
}
