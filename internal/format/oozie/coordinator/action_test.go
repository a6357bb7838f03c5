package coordinator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

func TestFunctions(t *testing.T) {
	partitioned := func(name string) string {
		return dataset(name, "${coord:days(1)}", "2020-01-01T00:00Z", "UTC", "hcat://h:9083/db/"+name+"/day=${DAY};region=eu", "")
	}
	a := app{
		datasets: partitioned("i") + partitioned("one") + partitioned("o") + daily("plain"),
		inputs:   in("i", "${coord:current(-1)} .. ${coord:current(0)}") + in("one", currents("0")) + in("plain", currents("0")),
		outputs:  out("o", currents("1")), properties: job.Properties{job.UserName: "ann", "a.b": "${user.name}!"},
	}.action(t, "2020-01-10T02:00Z")
	a.Actual = at("2021-02-03T04:05Z")

	for text, want := range map[string]string{
		// Oozie's own tests assert the first three.
		"coord:dateTzOffset('2012-06-13T00:00Z', '" + la + "')":    "2012-06-12T17:00Z",
		"coord:dateOffset('2009-09-08T23:59Z', 2, 'DAY')":          "2009-09-10T23:59Z",
		"coord:formatTime('2009-09-08T23:59Z', 'yyyyMMdd_HHmmss')": "20090908_235900",
		`coord:formatTime(coord:nominalTime(), "y/M/d'T'H")`:       "2020/1/10T2",
		"coord:dateOffset('2020-02-29T00:00Z', 1, 'YEAR')":         "2021-02-28T00:00Z",
		"coord:epochTime('1970-01-01T00:01Z', 'false')":            "60",
		"coord:epochTime('1970-01-01T00:01Z', 'true')":             "60000",

		"coord:actualTime()": "2021-02-03T04:05Z", "coord:actionId()": "job-C@3", "coord:name()": "c", "coord:user()": "ann",
		"coord:conf('a.b')": "ann!", "empty coord:conf('none')": "true", "DAYS + 2 * HOURS + MINUTES": "1561", "concat('a', 1)": "a1",

		"coord:databaseIn('i')": "db", "coord:databaseOut('o')": "db", "coord:tableIn('i')": "i", "coord:tableOut('o')": "o",
		"coord:dataInPartitionMin('i', 'day')": "09", "coord:dataInPartitionMax('i', 'day')": "10",
		"coord:dataOutPartitions('o')": "'day=11,region=eu'", "coord:dataOutPartitionValue('o', 'day')": "11",
		"coord:dataInPartitionFilter('i', 'pig')":      "(day=='10' AND region=='eu') OR (day=='09' AND region=='eu')",
		"coord:dataInPartitionFilter('one', 'hive')":   "(day='10' AND region='eu')",
		"coord:dataInPartitions('one', 'hive-export')": "day='10',region='eu'",
	} {
		got, err := el.Evaluate("${"+text+"}", a.Env())
		require.NoError(t, err)
		assert.Equal(t, want, got, text)
	}
	for text, want := range map[string]string{
		"coord:formatTime('2020-01-01', 'y')":                         "is not a time",
		"coord:formatTime(coord:nominalTime(), 'dTH')":                "single quotes",
		"coord:dateOffset(coord:nominalTime(), 1, 'DAYS')":            "is not a unit",
		"coord:dateOffset(coord:nominalTime(), 999999999999, 'YEAR')": "outside the years",
		"coord:dateTzOffset(coord:nominalTime(), 'Berlin')":           "Europe/Berlin",
		"coord:dataInPartitions('i', 'hive-export')":                  "takes one partition",
		"coord:dataInPartitions('one', 'pig')":                        "use hive-export",
		"coord:dataInPartitionMin('i', 'hour')":                       "day, region",
		"coord:tableIn('plain')":                                      "is not a partition",
	} {
		_, err := el.Evaluate("${"+text+"}", a.Env())
		assert.ErrorContains(t, err, want, text)
	}
}

func TestAnActionTakesItsOwnProperties(t *testing.T) {
	a := app{
		parameters: property("root", "/default") + property("back", "0"),
		datasets:   dataset("d", "60", "2020-01-01T00:00Z", la, `${root}/${layout}/day=${"$"}{DAY + 0}/${HOUR}`, ""),
		inputs:     in("d", "${coord:current(-back)}"), outputs: out("d", currents("1")),
		configuration: property("in", "${coord:dataIn('d')}") + property("out", "${coord:dataOut('d')}"),
		properties:    job.Properties{"layout": "${YEAR}"},
	}.action(t, "2020-02-03T04:00Z")
	got, err := a.Configuration()
	require.NoError(t, err)
	assert.Equal(t, job.Properties{"in": "/default/2020/day=3/04", "out": "/default/2020/day=3/05"}, got)

	a.Properties = job.Properties{"root": "/mine", "layout": "x", "back": "2"}
	got, err = a.Configuration()
	require.NoError(t, err)
	assert.Equal(t, "/mine/x/day=3/02", got["in"])
	outputs, err := a.dataOut("d")
	require.NoError(t, err)
	assert.Equal(t, []string{"/mine/x/day=3/05"}, outputs)

	a.Properties = nil
	_, err = a.Configuration()
	assert.ErrorContains(t, err, "there is no property layout")
}

func TestDataInWithoutACheck(t *testing.T) {
	a := app{
		datasets: daily("a") + daily("b"), inputs: in("a", currents("0")) + in("b", "${coord:latest(0)}"),
		logic: `<or name="any"><data-in dataset="a"/><data-in dataset="b"/></or>`,
	}.action(t, "2020-01-10T00:00Z")
	got, err := el.Evaluate("${coord:dataIn('any')}", a.Env())
	require.NoError(t, err)
	assert.Equal(t, "/a/10", got)
	_, err = el.Evaluate("${coord:dataIn('b')}", a.Env())
	assert.ErrorIs(t, err, errUnchecked)

	a.Inputs = stored(t, URIs{"b": {"/x", "/y"}, "any": nil})
	got, err = el.Evaluate("${coord:dataIn('b')}|${coord:dataIn('any')}", a.Env())
	require.NoError(t, err)
	assert.Equal(t, "/x,/y|", got)
}
