package coordinator

import (
	"cmp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// timed has a dataset d whose URIs are the times of its instances.
func timed(frequency, zone, initial, text string) app {
	return app{
		datasets: dataset("d", frequency, initial+"Z", zone, "${YEAR}-${MONTH}-${DAY}T${HOUR}:${MINUTE}", ""), inputs: in("d", text),
		properties: job.Properties{"delay": "2", "late": "true", "which": "${coord:current(-1)}"},
	}
}

func currents(numbers string) string {
	return "${coord:current(" + strings.ReplaceAll(numbers, " ", ")} ; ${coord:current(") + ")}"
}

func TestInstances(t *testing.T) {
	const days, months, hours = "${coord:days(1)}", "${coord:months(1)}", "${coord:hours(1)}"
	for _, c := range []struct{ name, frequency, zone, initial, nominal, text, want string }{
		// The numbered cases have values that Oozie's own tests assert.
		{"11", "${coord:days(7)}", "UTC", "2009-01-08T00:00", "2009-05-30T00:00", currents("0 1 -1 -3"), "05-28T00:00 06-04T00:00 05-21T00:00 05-07T00:00"},
		{"12", days, la, "2009-01-02T00:00", "2009-05-30T00:45", currents("0 1 -1 -3"), "05-29T23:00 05-30T23:00 05-28T23:00 05-26T23:00"},
		{"13", "${coord:minutes(30)}", la, "2009-01-08T00:00", "2009-05-30T00:45", currents("0 1 -1 -3"), "05-30T00:30 05-30T01:00 05-30T00:00 05-29T23:00"},
		{"14", days, la, "2009-03-06T10:00", "2009-03-08T10:45", currents("-1 0 1"), "03-07T10:00 03-08T09:00 03-09T09:00"},
		{"15", days, la, "2009-10-30T08:00", "2009-11-01T08:00", currents("-1 0 1"), "10-31T08:00 11-01T08:00 11-02T09:00"},
		{"16", "${coord:endOfDays(1)}", "UTC", "2009-01-02T09:00", "2009-05-30T12:00", currents("0 1"), "05-30T00:00 05-31T00:00"},
		{"17", "${coord:endOfDays(1)}", la, "2009-01-01T08:00", "2009-01-01T08:00", currents("0 1"), ""},
		{"18", "${coord:endOfMonths(1)}", la, "2009-02-02T08:00", "2009-03-02T08:00", currents("0 1"), "03-01T08:00 04-01T07:00"},
		{"19", "${coord:hours(4)}", la, "2010-01-02T00:01", "2015-01-02T00:45",
			"${coord:offset(5,'MINUTE')} ; ${coord:offset(7,'HOUR')} ; ${coord:offset(-2,'HOUR')} ; ${coord:offset(-43825,'HOUR')}", "01-02T00:01 01-02T04:01 01-01T20:01"},

		{name: "a range is newest first", text: "${coord:current(-1)} .. ${coord:current(1)}", want: "01-11T00:00 01-10T00:00 01-09T00:00"},
		{name: "a range in one call", text: "${coord:currentRange(-1, 0)}", want: "01-10T00:00 01-09T00:00"},
		{name: "a range is cut at the first", text: "${coord:current(-2000000000)} .. ${coord:current(-8)}", want: "01-02T00:00 01-01T00:00"},
		{name: "all before the first", text: "${coord:current(-20)} .. ${coord:current(-15)}"},
		{name: "an action before the first", nominal: "2019-12-31T00:00", text: "${coord:current(0)} .. ${coord:current(5)}"},
		{name: "offsets round inwards", text: "${coord:offset(-50, 'HOUR')} .. ${coord:offset(-1, 'MINUTE')}", want: "01-09T00:00 01-08T00:00"},
		{name: "offset in months", nominal: "2020-03-31T05:00", text: "${coord:offset(-1, 'MONTH')} ; ${coord:offset(-1, 'YEAR')}", want: "02-29T00:00"},
		{name: "absolute", text: "${coord:absolute('2020-01-08T00:00Z')} .. ${coord:current(-1)}", want: "01-09T00:00 01-08T00:00"},
		{name: "this month", nominal: "2020-02-02T00:00", text: "${coord:endOfMonths(-1)} .. ${coord:current(0)}", want: "02-02T00:00 02-01T00:00"},
		{name: "this week", nominal: "2020-01-13T09:00", text: "${coord:endOfWeeks(-1)} .. ${coord:current(0)}", want: "01-13T00:00 01-12T00:00"},
		{name: "this day", frequency: hours, zone: la, nominal: "2020-01-13T09:00", text: "${coord:endOfDays(-1)} .. ${coord:current(0)}", want: "01-13T09:00 01-13T08:00"},
		{name: "arithmetic", frequency: hours, nominal: "2020-02-01T00:00", text: "${coord:current(coord:daysInMonth(0) * 24 - 1)} ; ${coord:current(0 + delay)} ; ${coord:current(7 / 2)}",
			want: "02-29T23:00 02-01T02:00 02-01T03:00"},
		{name: "conditions over lines", text: "${late\n? coord:current(-1) : coord:current(0)} .. ${not late ? coord:current(5)\n : coord:current(0)}", want: "01-10T00:00 01-09T00:00"},
		{name: "a property holds the call", text: "${which}", want: "01-09T00:00"},
		{name: "plain times", text: "2020-01-03T04:05Z ; ${coord:dateOffset(coord:nominalTime(), -1, 'HOUR')}", want: "01-03T04:05 01-09T23:00"},
		{name: "far from the first", frequency: months, initial: "2020-01-31T00:00", nominal: "2999-03-30T00:00", text: currents("0 1"), want: "02-28T00:00 03-31T00:00"},
	} {
		nominal := cmp.Or(c.nominal, "2020-01-10T00:00")
		a := timed(cmp.Or(c.frequency, days), cmp.Or(c.zone, "UTC"), cmp.Or(c.initial, "2020-01-01T00:00"), c.text).action(t, nominal+"Z")
		got, err := el.Evaluate("${coord:dataIn('d')}", a.Env())
		require.NoError(t, err, c.name)
		var want []string
		for text := range strings.FieldsSeq(c.want) {
			want = append(want, nominal[:5]+text)
		}
		assert.Equal(t, strings.Join(want, ","), got, c.name)
	}
}

func TestCalendarFunctions(t *testing.T) {
	for _, c := range []struct{ name, frequency, zone, initial, nominal, text, want string }{
		{"20", "${coord:days(1)}", la, "2009-01-01T08:00", "2009-03-08T08:00Z", "${coord:hoursInDay(0)} ${coord:hoursInDay(1)}", "23 24"},
		{"20", "${coord:days(1)}", la, "2009-01-01T08:00", "2009-11-01T08:00Z", "${coord:hoursInDay(0)}", "25"},
		{"21", "${coord:months(1)}", "UTC", "2009-01-01T00:00", "2009-02-01T11:00Z", "${coord:daysInMonth(0)} ${coord:daysInMonth(-1)} ${coord:daysInMonth(2)}", "28 31 30"},
		{"22", "${coord:days(1)}", la, "2009-01-01T00:00", "2012-06-13T00:00Z", "${coord:tzOffset()}", "-420"},
		{"22", "${coord:days(1)}", la, "2009-01-01T00:00", "2012-12-13T00:00Z", "${coord:tzOffset()}", "-480"},
		{"periods are the dataset's", "${coord:days(1)}", la, "2009-01-01T08:00", "2009-03-02T08:00Z", "${coord:daysInMonth(-1)} ${coord:daysInMonth(-2)}", "31 28"},
		{"before the first", "60", "UTC", "2009-01-01T00:00", "2008-01-01T00:00Z", "${coord:hoursInDay(0)}", "-1"},
	} {
		a := timed(c.frequency, c.zone, c.initial, currents("0")).action(t, c.nominal)
		s, err := a.series(a.Coordinator.Inputs[0])
		require.NoError(t, err)
		got, err := el.Evaluate(c.text, s.env(func(instanceSpec) {}))
		require.NoError(t, err)
		assert.Equal(t, c.want, got, c.name)
	}
}
