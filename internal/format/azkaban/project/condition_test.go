package project

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func sampleOutput(job, key string) (string, bool) {
	found, ok := pairs{"a:n": "10", "a:m": "9", "a:s": "it's", "a:empty": "", "a:t": "true", "a:hex": " 0x10 ", "作业:键": "值"}[job+":"+key]
	return found, ok
}

var comparisons = map[string]bool{
	"${a:n} > 9": true, "${a:n} > '9'": false, "${a:n} > ${a:m}": false, "${a:n}>=10": true, "${a:n} <= 9.5": false,
	"${a:n} == 10.0": true, "${a:n} == '10.0'": false, "${a:n} > -1": true, "${a:hex} == 16": true, "010 == 8": true, "09 == 9": true,
	`${a:s} == "it's"`: true, `${a:s} == 'it\'s'`: true, "${a:s} != 1": true, "${a:s} >= 1": false, "${a:s} < 1": false,
	"${a:gone} == 'null'": true, "${a:empty} == 0": true, "!${a:empty}": true, "${作业:键} == '值'": true,
	"${a:t} == true": false, "${a:t}": false, "true": true, "true && 'x'": false, "'x' && true": true, "0 || true": true,
	"true || false && false": true, "(true || false) && false": false, "3 > 2 > 1": false, "1 < 2 == true": true, "!1 == 0": true,
	"'😀' < '\uFF21'": true, "'all_failed' == 'all_failed'": true,
}

func TestConditionComparesLikeJavaScript(t *testing.T) {
	t.Parallel()
	for source, want := range comparisons {
		condition, err := ParseCondition(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, condition.Evaluate(sampleOutput), source)
	}
}

func TestMacroIsNamedAndCountsAsTrue(t *testing.T) {
	t.Parallel()
	for source, want := range map[string]Macro{
		"true": AllSuccess, "ALL_DONE": AllDone, "all_failed": AllFailed, "one_failed": OneFailed, "one_success || true": OneSuccess, "!one_success": OneSuccess,
	} {
		condition, err := ParseCondition(source)
		require.NoError(t, err, source)
		assert.Equal(t, want, condition.Macro, source)
		assert.Equal(t, source[0] != '!', condition.Evaluate(sampleOutput), source)
	}
}

func TestConditionListsItsJobs(t *testing.T) {
	t.Parallel()
	condition, err := ParseCondition(" ${b:x} == ${a:y} && one_failed && ${b:z} == 1 ")
	require.NoError(t, err)
	assert.Equal(t, []string{"a", "b"}, condition.Jobs)
	assert.Equal(t, OneFailed, condition.Macro)
}

var faultyConditions = map[string]string{
	"": "ends where a value should be", "1 ==": "ends where a value should be", "!() > 1": `no value at ") > 1"`,
	"${a:b} = 1": `no operator before "= 1"`, "(1 2)": `no operator before "2)"`, "(1": "( that is never closed", "1)": ") without a (",
	"'x": "quote that is never closed", "${a} == 1": "write ${job:key}", "allsuccess": `did you mean "all_success"?`,
	"all_done && one_failed": "keep one macro", "'${a:b}' == 'x'": "remove the quotes", `'\u1'`: "four hexadecimal digits",
	strings.Repeat("(", MaxConditionLength+1): "longer than 4096 bytes",
}

func TestConditionErrors(t *testing.T) {
	t.Parallel()
	for source, want := range faultyConditions {
		_, err := ParseCondition(source)
		assert.ErrorContains(t, err, want)
	}
}

func FuzzParseCondition(f *testing.F) {
	for source := range comparisons {
		f.Add(source)
	}
	for source := range faultyConditions {
		f.Add(source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		condition, err := ParseCondition(source)
		if err != nil {
			assert.Nil(t, condition)
			return
		}
		condition.Evaluate(func(job, key string) (string, bool) {
			assert.Contains(t, condition.Jobs, job)
			return sampleOutput(job, key)
		})
		assert.Contains(t, macros, condition.Macro)
	})
}
