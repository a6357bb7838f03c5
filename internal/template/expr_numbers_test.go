package template

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/models"
)

// scopeWith returns a scope in which params.v holds an object. Its values, like outputs, have no declared type.
func scopeWith(t *testing.T, object models.JSON) *dag.Scope {
	t.Helper()
	values, err := dag.DecodeValues(object)
	require.NoError(t, err)
	scope := testScope()
	scope.Params["v"] = values
	return scope
}

func TestArithmeticIsExactOrFails(t *testing.T) {
	scope := scopeWith(t, `{"id": 18446744073709551615, "amount": 12345678901234567.89, "tiny": 1e-7, "huge": 1e9999}`)
	assertRenders(t, scope, map[string]string{
		"params.v.id":                                                   "18446744073709551615",
		"toJSON([params.v.id, params.v.amount])":                        "[18446744073709551615,12345678901234567.89]",
		"fromJSON('[0.10000000000000000001]')[0]":                       "0.10000000000000000001",
		"params.v.id + 1":                                               "18446744073709551616",
		"-params.v.id % 10":                                             "-5",
		"params.v.id / 5":                                               "3689348814741910323",
		"floor(params.v.id / 7)":                                        "2635249153387078802",
		"params.v.id / 7":                                               "error: never end",
		"params.v.id == 18446744073709551615":                           "true",
		"params.v.id > 18446744073709551614":                            "true",
		"params.v.id in [18446744073709551614, 1.5]":                    "false",
		"9007199254740993 == 9007199254740992.0":                        "false",
		"params.v.amount + 0.01":                                        "12345678901234567.9",
		"params.v.amount == 12345678901234567.88":                       "false",
		"9223372036854775807 + 1":                                       "9223372036854775808",
		"4294967296 * 4294967296":                                       "18446744073709551616",
		"abs(-9223372036854775808)":                                     "9223372036854775808",
		"sum([9223372036854775807, 1])":                                 "9223372036854775808",
		"sum([{n: 0.1}, {n: 0.2}], .n)":                                 "0.3",
		"[2 ** 64, bitshl(1, 64), 2 ** -2, 9 ** 0.5]":                   "[18446744073709551616,18446744073709551616,0.25,3]",
		"int('18446744073709551615') - 1":                               "18446744073709551614",
		"int(params.v.amount)":                                          "12345678901234567",
		"int(19.99 * 100)":                                              "1999",
		"float('0.12345678901234567890123')":                            "0.12345678901234567890123",
		"[1 / 3, 1 / 3 * 3]":                                            "[0.3333333333333333,1]",
		"[floor(-1.5), ceil(-1.5), round(-1.5), round(2.4), int(-1.5)]": "[-2,-1,-2,2,-1]",
		"[mean([1, 2]), median([9007199254740993, 1, 9007199254740995]), median(1..4)]": "[1.5,9007199254740993,2.5]",
		"[type(params.v.id), type(params.v.amount), type(4 / 2), type(1 + 1)]":          `["int","float","float","int"]`,
		"string(params.v.tiny) + ' ' + string(1e21) + ' ' + string(1 / 30000000)":       "0.0000001 1000000000000000000000 0.000000033333333333333334",
		"0 / (params.n - 3) > 1":         "error: division by zero",
		"int(float('NaN'))":              "error: not a finite number",
		"params.v.huge + 1":              "error: more than 1000 digits",
		"reduce(1..20, #acc * #acc, 10)": "error: more than 1000 digits",
		"10 ** 100000":                   "error: cannot be worked out",
	})
}

func TestTextThatHoldsNumbersIsOrderedByThem(t *testing.T) {
	scope := scopeWith(t, `{"new": "9", "old": "10", "padded": "  10", "cents": "10.00", "code": "010", "none": "",
		"list": ["10", "9", "-1.5", "1e2"], "names": ["b", "10", "a", "9"]}`)
	assertRenders(t, scope, map[string]string{
		"params.v.new > params.v.old":                                    "false",
		"params.v.new < params.v.padded":                                 "true",
		"params.v.cents <= params.v.old":                                 "true",
		"params.v.new >= '10'":                                           "false",
		"params.v.new > 5":                                               "true",
		"string(params.v.new) > params.v.old":                            "true",
		"'apple' < 'banana'":                                             "true",
		"params.v.new > params.v.none":                                   `error: cannot put the number 9 and the text "" in order`,
		"[max(params.v.list), min(params.v.new, params.v.old), max([])]": `["1e2","9",null]`,
		"max(params.v.names)":                                            "error: cannot put",
		"sort(params.v.list)":                                            `["-1.5","9","10","1e2"]`,
		"sort(params.v.names, 'desc')":                                   `["b","a","10","9"]`,
		"sortBy(params.v.list, string(#))":                               `["-1.5","10","1e2","9"]`,
		"map(sortBy([{n: '10'}, {n: '9'}], .n), .n)":                     `["9","10"]`,
		"sortBy([[3, 1], [2]], sortBy(#, -#)[0], 'desc')":                "[[3,1],[2]]",
		"sort(params.v.new)":                                             "error: is not a list",
		"[float('NaN') < 1, float('NaN') >= 1, float('NaN') != 1, float('Inf') > 1]": "[false,false,true,true]",

		"params.v.new + params.v.old":         "error: could be a sum or text",
		"string(params.v.new) + params.v.old": "910",
		"params.v.new + '/' + params.v.old":   "9/10",
		"params.v.new + '0' + params.v.old":   "9010",
		"sum(params.v.list)":                  "error: convert one side with int()",
		"params.v.old == params.v.cents":      "error: the same number but not the same text",
		"params.v.old == '10.00'":             "false",
		"params.v.old == params.v.code":       "false",
		"params.v.new in [8, 9]":              `error: cannot compare the text "9" with the number 8`,
		"9 not in params.v.list":              "error: cannot compare",
		"[params.v.new] == [9]":               "error: cannot compare",
		"[params.v.new in [8, '9'], {a: [1]} == {a: [1.0]}, params.v.new in {'9': 1}]": "[true,true,true]",
	})
}

func TestDatesInTextAreOrderedByTime(t *testing.T) {
	assertRenders(t, scopeWith(t, `{"day": "2026-03-28"}`), map[string]string{
		"ds > params.v.day":                                         "true",
		"logical_date > params.v.day":                               "true",
		"ds_nodash < '2026-04-01'":                                  "true",
		"ds >= '2026' && ds < '2026-04'":                            "true",
		"'2026-10-25T02:30:00+02:00' < '2026-10-25T02:15:00+01:00'": "true",
		"'2026-03-29 02:30' < '2026-03-29 03:15'":                   "true",
		"max(ds, params.v.day)":                                     "2026-03-29",
		"logical_date == params.v.day":                              "error: cannot compare",
	})
}
