package jobplan

import (
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const dateTime = `new("org.joda.time.DateTime")`

// sunday is the last day of a month that follows a leap February.
func sunday() time.Time {
	return time.Date(2024, time.March, 31, 15, 4, 5, 60_700_000, time.FixedZone("Asia/Shanghai", 8*3600))
}

func TestResolve(t *testing.T) {
	for written, want := range map[string]string{
		`${a}/${deep}`:             "1/<1>",
		`${a-b} ${a:-b} $HOME ${}`: "${a-b} ${a:-b} $HOME ${}",
		`\${a}`:                    `\1`,
		`${db${a}}`:                "生产",
		`“${db1}”${empty}`:         "“生产”",
		`$(${a} + 1)`:              "2",
		`$(1+10)*2`:                "11*2",
		`$($(1 + 3)*10)`:           "40",
		`$("a" + 1)`:               "a1",
		`$(1 + unknown)`:           "1",
		`$(hostname -f)`:           "0", // null minus null
		`$(pwd)`:                   "$(pwd)",
		`$(a.b.c)`:                 "$(a.b.c)",
		`$(1+1) $(pwd) $(2+2)`:     "$(1+1) $(pwd) 4",
		`$(2 +) $(pwd)`:            "$(2 +) $(pwd)",
		`$(2 + 3 * 4 - 1)`:         "13",
		`$((2 + 3) * -4)`:          "-20",
		`$(10 - 3 - 2)`:            "5",
		`$(7 / 2) $(-7 / 2)`:       "3 -3",
		`$(7 % 4) $(-1 % 12)`:      "3 11",
		`$(7 / 2.0) $(1.5 * 2)`:    "3.5 3.0",
		`$(1.5 * 10000000)`:        "1.5E7",
		`$(1.0 / 10000)`:           "1.0E-4",
		`$(5.5 % 2 - 1 + 0.25)`:    "0.75",
		`$(2147483647 + 1L)`:       "2147483648",
		`$(08 - 1)`:                "7",
		`$("1" + "2")`:             "3",
		`$("1_0.5" + 1)`:           "1_0.51",
		`$("a" + unknown)`:         "a",
		`$(true)`:                  "true",
		`$('it\'s' + "\u4e2d\d")`:  `it's中\d`,
		`$("日期ab".length())`:       "4",
		`$("日期ab".substring(1))`:   "期ab",

		`$("2024-03".substring(0, 4))`:                  "2024",
		`$(" a-B ".trim().replace("-", "") + "!")`:      "aB!",
		`$("é".toUpperCase() + "É".toLowerCase())`:      "Éé",
		`$(` + dateTime + `.minusDays(${a}).getYear())`: "2024",
	} {
		t.Run(written, func(t *testing.T) {
			got, err := newResolver(Properties{"x": written, "a": "1", "deep": "<${a}>", "db1": "生产", "empty": ""}, sunday()).resolveAll()
			require.NoError(t, err)
			assert.Equal(t, want, got["x"])
		})
	}
}

func TestDates(t *testing.T) {
	for calls, want := range map[string]string{
		``: "2024-03-31T15:04:05.060+08:00",

		`.minusDays(1).toString("yyyy-MM-dd")`:      "2024-03-30",
		`.toString("yyyyMMdd")`:                     "20240331",
		`.toString('yyyy-MM-dd HH:mm:ss')`:          "2024-03-31 15:04:05",
		`.toString("yyyy年M月d日")`:                    "2024年3月31日",
		`.toString("'dt='yy'T'h 'o''clock' a''")`:   "dt=24T3 o'clock PM'",
		`.toString("E EEEE MMM MMMM e D G C")`:      "Sun Sunday Mar March 7 91 AD 20",
		`.toString("S SS SSS SSSSS")`:               "0 06 060 06000",
		`.toString("Z ZZ ZZZ")`:                     "+0800 +08:00 Asia/Shanghai",
		`.withHourOfDay(0).toString("H k K h")`:     "0 24 0 12",
		`.withDate(2024,12,30).toString("Y x ww")`:  "2024 2025 01",
		`.minusMonths(1).toString()`:                "2024-02-29T15:04:05.060+08:00",
		`.plusMonths(-13)`:                          "2023-02-28T15:04:05.060+08:00",
		`.minusMonths(1).plusYears(1)`:              "2025-02-28T15:04:05.060+08:00",
		`.minusYears(1).plusWeeks(2)`:               "2023-04-14T15:04:05.060+08:00",
		`.plusHours(9).minusMinutes(5)`:             "2024-03-31T23:59:05.060+08:00",
		`.plusSeconds(55).minusMillis(60)`:          "2024-03-31T15:05:00.000+08:00",
		`.withDayOfMonth(1).withTimeAtStartOfDay()`: "2024-03-01T00:00:00.000+08:00",
		`.withMonthOfYear(2).withYear(2023)`:        "2023-02-28T15:04:05.060+08:00",
		`.withDayOfWeek(1).withTime(1, 2, 3, 4)`:    "2024-03-25T01:02:03.004+08:00",
		`.withDayOfYear(366)`:                       "2024-12-31T15:04:05.060+08:00",
		`.withWeekOfWeekyear(1)`:                    "2024-01-07T15:04:05.060+08:00",
		`.getMillis()`:                              "1711868645060",
		`.millis / 1000`:                            "1711868645",
		`.getDayOfWeek()`:                           "7",

		`.minusDays(45).dayOfMonth().withMaximumValue()`: "2024-02-29T15:04:05.060+08:00",
		`.monthOfYear().withMinimumValue()`:              "2024-01-31T15:04:05.060+08:00",
	} {
		t.Run(calls, func(t *testing.T) {
			got, err := evaluate(dateTime+calls, sunday())
			require.NoError(t, err)
			assert.Equal(t, want, toString(got))
		})
	}
}

func TestDatesAcrossClockChanges(t *testing.T) {
	for _, c := range []struct{ zone, from, calls, want string }{
		{"America/Los_Angeles", `"2024-03-09T12:00:00"`, ".plusDays(1)", "2024-03-10T12:00:00.000-07:00"},
		{"America/Los_Angeles", `"2024-03-09T12:00:00"`, ".plusHours(24)", "2024-03-10T13:00:00.000-07:00"},
		{"America/Los_Angeles", `"2024-03-09T02:30:00"`, ".plusDays(1)", "2024-03-10T03:30:00.000-07:00"},
		{"America/Los_Angeles", `"2024-11-03T01:30:00-08:00"`, ".withMinuteOfHour(0)", "2024-11-03T01:00:00.000-08:00"},
		{"Europe/Berlin", `"2024-10-28T02:30:00"`, ".minusDays(1)", "2024-10-27T02:30:00.000+02:00"},
		{"America/Sao_Paulo", `"2018-11-04T12:00:00"`, ".withTimeAtStartOfDay()", "2018-11-04T01:00:00.000-02:00"},
		{"UTC", `"2024-01-31"`, ".plusMonths(1)", "2024-02-29T00:00:00.000Z"},
		{"UTC", `86400000`, "", "1970-01-02T00:00:00.000Z"},
	} {
		t.Run(c.from+c.calls, func(t *testing.T) {
			zone, err := time.LoadLocation(c.zone)
			require.NoError(t, err)
			got, err := evaluate(`new("org.joda.time.DateTime", `+c.from+`)`+c.calls, sunday().In(zone))
			require.NoError(t, err)
			assert.Equal(t, c.want, toString(got))
		})
	}
}

func TestResolveErrors(t *testing.T) {
	for written, want := range map[string]string{
		`${dt}`:                       `${dt} is not defined; define dt in the project or pass it as a flow parameter`,
		`${HOME}`:                     `not the environment: define HOME, or let a shell read it, as in bash -c "echo $HOME"`,
		`${x}/y`:                      `circular (x -> x)`,
		`${db${password}}`:            `builds as in ${a${b}}`,
		`echo $(date +%F) now`:        `cannot evaluate $(date +%F): it has text that is malformed or not supported ("%F"). $(...) is a JEXL expression`,
		`$(2 +)`:                      `cannot evaluate $(2 +): it ends too early`,
		`$(1 + (2)`:                   `not balanced`,
		`$("a)`:                       `a string is not closed`,
		`$("\u12")`:                   `escape is malformed`,
		`$(1 > 2 ? 3 : 4)`:            `Supported are numbers`,
		`$(ls --all)`:                 `- needs a number`,
		`$(1 / 0)`:                    `divides by zero`,
		`$(1.5 % 0)`:                  `divides by zero`,
		`$("a" * 2)`:                  `* needs numbers`,
		`$(9223372036854775807 + 1)`:  `does not fit`,
		`$(99999999999999999999)`:     `does not fit`,
		`$("ab".substring(3))`:        `outside its string`,
		`$(new("java.util.Date"))`:    `no class but org.joda.time.DateTime`,
		`${password} $(cat 文件)`:       `cannot evaluate $(cat 文件)`,
		`$(login ${password}) later`:  `cannot evaluate $(login ${password}): it has text that is malformed or not supported. `,
		`$("a".${password}())`:        `a method is not supported, or not with these arguments. `,
		`$(a ${password} $(1)) $(2) `: `cannot evaluate $(a ${password} $(1))`,

		`$(` + dateTime + `.toDate())`:              `not with these arguments ("toDate")`,
		`$(` + dateTime + `.plusDays("x"))`:         `not with these arguments ("plusDays")`,
		`$(` + dateTime + `.dayOfMonth())`:          `needs withMaximumValue()`,
		`$(` + dateTime + `.withDayOfMonth(32))`:    `DayOfMonth must be from 1 to 31`,
		`$(` + dateTime + `.plusYears(2147483647))`: `outside the years 1 to 9999`,
		`$(` + dateTime + `.toString("ddTHH"))`:     `put plain text in single quotes ("T")`,
	} {
		t.Run(written, func(t *testing.T) {
			_, err := newResolver(Properties{"a": "${x}", "x": written, "password": "hunter2"}, sunday()).resolveAll()
			require.ErrorContains(t, err, want)
			assert.ErrorContains(t, err, `property "x": `)
			assert.NotContains(t, err.Error(), "hunter2")
		})
	}
}

func TestErrorsQuoteNoSecret(t *testing.T) {
	for _, written := range []Properties{
		{"password_X": "a$(hunter2 b"},
		{"password_X": "a${hunter2}"},
		{"a": "$(1) ${password}", "password": "$(hunter2 b)"},
		{"a": "${dollar}${rest}", "dollar": "$", "rest": "(b hunter2)"},
	} {
		_, err := newResolver(written, sunday()).resolveAll()
		if e := new(PropertyError); assert.ErrorAs(t, err, &e) {
			assert.NotContains(t, e.Problem, "hunter2")
		}
	}
}

func TestResolveIsBounded(t *testing.T) {
	chain := func(n int, link, last string) Properties {
		p := Properties{fmt.Sprint("k", n): last}
		for i := range n {
			p[fmt.Sprint("k", i)] = fmt.Sprintf(link, i+1)
		}
		return p
	}
	for want, written := range map[string]Properties{
		"grows past 1 MiB":        chain(60, "${k%[1]d}${k%[1]d}", "ha"),
		"nest more than 100 deep": chain(500, "${k%d}", ""),
		"more than 32 MiB":        chain(40, "${k%d}", strings.Repeat("x", 1<<20)),
		"nests more than 64 deep": {"x": "$(" + strings.Repeat("-(", 100) + "1" + strings.Repeat(")", 101)},
		"longer than 4096 bytes":  {"x": "$(" + strings.Repeat("1+", 3000) + "1)"},
		"string that is too long": {"x": `$("a"` + strings.Repeat(`.replace("a", "aaaa")`, 30) + ")"},
		"more than 512 KiB":       chain(140, "$(%d"+strings.Repeat(" ", 4000)+")", ""),
	} {
		t.Run(want, func(t *testing.T) {
			_, err := newResolver(written, sunday()).resolveAll()
			assert.ErrorContains(t, err, want)
		})
	}
	t.Run("doubling nothing takes no time", func(t *testing.T) {
		got, err := newResolver(chain(90, "${k%[1]d}${k%[1]d}", ""), sunday()).resolveAll()
		require.NoError(t, err)
		assert.Empty(t, got["k0"])
	})
}

func FuzzResolve(f *testing.F) {
	f.Add("${b}${b}", "$(1 + 2)")
	f.Add("${a${b}}", "")
	f.Add("${b}", "${a}")
	f.Add("$($(${b})", "中文)")
	f.Add(`$("$" + "(1)")`, "$(pwd)")
	f.Fuzz(func(t *testing.T, a, b string) {
		got, err := newResolver(Properties{"a": a, "b": b}, sunday()).resolveAll()
		if err != nil {
			require.ErrorAs(t, err, new(*PropertyError))
			return
		}
		assert.LessOrEqual(t, len(got["a"]), maxValueSize)
		if !strings.Contains(a, "$") {
			assert.Equal(t, a, got["a"])
		}
	})
}

func FuzzEvaluate(f *testing.F) {
	for _, seed := range []string{
		"1 + 2 * (3 - -4.5) % 6", `'中\'' + "\u6587".substring(0, 1)`, "date +%F", "a.b.", "new(", `"\`,
		dateTime + `.minusMonths(1).dayOfMonth().withMaximumValue().toString("yyyy'年'MM")`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, source string) {
		got, err := evaluate(source, sunday())
		if err != nil {
			assert.NotEmpty(t, err.Error())
		} else if utf8.ValidString(source) {
			assert.True(t, utf8.ValidString(toString(got)))
		}
	})
}
