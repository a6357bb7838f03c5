package yaml

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// assertProblems checks every problem against "LINE:COLUMN part of its message".
func assertProblems(t *testing.T, problems []dag.Problem, want ...string) {
	t.Helper()
	require.Len(t, problems, len(want), "%v", problems)
	for i, problem := range problems {
		place, words, _ := strings.Cut(want[i], " ")
		assert.Equal(t, place, fmt.Sprintf("%d:%d", problem.Line, problem.Column), problem.Message)
		assert.Contains(t, problem.Message, words)
	}
}

// inTask puts lines into a task, so that the first is line 3 and all start in column 5.
func inTask(lines ...string) string {
	return "tasks:\n  t:\n    " + strings.Join(lines, "\n    ") + "\n"
}

type problemCase struct {
	text string
	want []string
}

func gives(text string, want ...string) problemCase { return problemCase{text, want} }

var faultyFiles = []problemCase{
	gives("tasks:\n\ta: {run: x}", "2:1 indented with a tab"),
	gives("tasks:\n  a:\n\u00a0\u00a0run: x", "3:1 no-break spaces"),
	gives("owner:\u00a0me"+oneTask, "1:7 no-break space follows"),
	gives("```yaml"+oneTask+"```", "1:1 Markdown"),
	gives("schedule: */5 * * * *"+oneTask, "1:11 put it in quotes"),
	gives("schedule: @daily"+oneTask, `1:11 "@daily"`),
	gives("owner: \xff"+oneTask, "1:8 save the file as UTF-8"),
	gives("<<<<<<< HEAD\nowner: a\n=======\nowner: b\n>>>>>>> x"+oneTask, "1:1 merge conflict"),
	gives(inTask("run: echo a: b"), "3:16 put the whole value in quotes"),
	gives(inTask(`run: "echo`), "3:10 never closed"),
	gives(inTask(`run: "grep \d"`), "3:16 backslash"),
	gives(inTask("run: [a, b"), "3:10 not closed"),
	gives(inTask("run: {{ ds }}"), "3:10 starts with {{"),
	gives(inTask("run: {{ ds }}/x.sh"), "3:10 starts with {{"),
	gives(inTask("run: [echo, {{ ds }}]"), "3:17 starts with {{"),
	gives(inTask("if: !params.x"), "3:9 put the whole value in quotes"),
	gives(inTask("run: ! grep x f"), "3:10 put the whole value in quotes"),
	gives("tasks: &a {t: *a}", "1:15 used inside"),

	gives("schedule_interval: 1h\ndefault_args: {}\ncatchpu: true\nretries: 1"+oneTask,
		`1:1 calls it "schedule"`, `2:1 calls it "defaults"`, `3:1 did you mean "catchup"?`, `4:1 under "defaults"`),
	gives(inTask("bash_command: x", "retries: 1", "colour: a", "docker: {}"), `3:5 calls it "run"`, "5:5 unknown key", "6:5 unknown key"),
	gives(inTask("wait: {file: f, timeout: 1h}"), "3:21 key of the task"),
	gives("schedule: 1h", "1:1 no tasks"),
	gives("tasks: [a]", "1:8 a mapping of ids to tasks"),
	gives("tasks:\n  a: echo\n  b c:\n  a:", "2:6 a mapping of task keys", "3:3 the task id", "4:3 first written on line 2"),
	gives(oneTask+"---"+oneTask, "4:1 give this one an id"),
	gives("id: a"+oneTask+"---\nid: a"+oneTask, `4:5 has the id "a" too`),

	gives("schedule: 61 * * * *\ntimezone: Europe/Berln\nstart_date: 05.01.2026"+oneTask,
		"1:11 61", `2:11 did you mean "Europe/Berlin"`, "3:13 not a date"),
	gives("schedule: [0 0 * * *, 0 0 30 2 *]"+oneTask, "1:23 never fires"),
	gives("schedule: daily"+oneTask, `1:11 write "@daily"`),
	gives("schedule: 0s"+oneTask, "1:11 1s or more"),
	gives("schedule: 1 month"+oneTask, "1:11 @monthly"),
	gives("schedule: {quartz: 0 0 0 * * ?, assets: a}"+oneTask, "1:33 cannot stand together"),
	gives("start_date: 2026-02-01\nend_date: 2026-01-01"+oneTask, "2:11 before start_date"),
	gives("skip_dates: [2026-01-01 10:00]\nfiles: [/etc, 'a[']\ntimeout: 0"+oneTask, "1:14 remove the time", "2:9 absolute", "2:15 not a glob", "3:10 1ms or more"),

	gives("schedule: {assets: a}\nparams: {p: {type: string}}"+oneTask, "2:10 has no default"),
	gives("params:\n  a: {default: x, enum: [y]}\n  b: {type: integer, default: x}\n  c: {defaultt: 1}\n  d: {pattern: (}\n  e: {default: 1, pattern: x}"+oneTask,
		`2:16 must be one of "y"`, "3:31 whole number", `4:7 did you mean "default"`, "5:16 RE2", "6:28 only applies to text"),
	gives("defaults: {run: x, retrys: 1, every: soon}"+oneTask, "1:12 cannot be a default", `1:20 did you mean "retries"`, "1:38 not a duration"),

	gives(inTask("run: x", "dag: y"), "4:5 cannot stand together"),
	gives(inTask("run: ' '"), "3:10 is empty"),
	gives(inTask("run: []"), "3:10 names no program"),
	gives(inTask("run: [x]", "shell: zsh", "every: 1m", "max_parallel: 2", "message: m", "on_timeout: skip"),
		"4:5 no script", "5:5 neither a wait", "6:5 for_each", `7:5 no "end"`, "8:5 not a wait"),
	gives(inTask("dag: d", "pool: p"), "4:5 starts no process"),
	gives(inTask("end: failed", "for_each: [1]"), "4:5 happens once"),
	gives(inTask("teardown: true", "trigger_rule: all_done"), "4:5 a teardown"),
	gives(inTask("run: x", "retries: -1", "retry_backoff: 0.5", "pool: {a: 0}", "trigger_rule: all-success", "env: {A=b: c}"),
		"4:14 from 0", "5:20 factor", "6:15 from 1", `7:19 did you mean "all_success"`, "8:11 cannot name a variable"),
	gives(inTask("for_each: params.list"), `3:15 write "{{ params.list }}"`),
	gives(inTask("wait: {}"), "3:11 what to wait for"),
	gives(inTask("wait: {file: f, delay: 1m, offset: 1h}"), "3:21 one thing", `3:32 wait for a "dag"`),
	gives(inTask("wait: {until: '25:00'}"), "3:19 not a time of day"),
	gives(inTask("wait: {delay: -1m}"), "3:19 0s or more"),
	gives(inTask("wait: {sql: {url: u, query: q, check: true}}"), "3:36 unknown key"),
	gives(inTask("external: {submit: s}"), `3:15 has no "poll"`),
	gives(inTask("sql: {url: u, check: true}"), "3:10 nothing to run"),
	gives(inTask("sql: {url: u, query: q, file: f}"), "3:29 cannot stand together"),
	gives(inTask("http: example.com"), "3:11 starts with http://"),
	gives(inTask("http: {url: 'http://h', body: b, json: j}"), "3:38 one body"),
	gives(inTask("http: {url: 'http://h', expect: 2, headers: {a b: c}}"), "3:37 from 100", "3:50 cannot name a header"),
	gives(inTask("email: {subject: s}"), "3:12 no recipient"),
	gives(inTask("email: {to: [a@x, ops], cc: 'a@x; b@x', bcc: '{{ ds }}', from: me}"),
		"3:23 write name@example.com", "3:33 write name@example.com", "3:68 write name@example.com"),
	gives(inTask(`wait: {file: "~/in/{{ ds }}"}`), "3:18 ~ is not expanded"),
	gives(inTask("wait: {delay: 1m, settle: 1s}"), `3:23 wait for a "file"`),
	gives(inTask("fs: {delete: /data/$DAY/x}"), "3:18 $DAY is not expanded"),
	gives(inTask("fs: {delete: 'x/{{ ds }}*[a'}"), "3:18 not a valid glob"),
	gives(inTask("fs: {mkdir: 'x/{a,b}', move: {from: '*.csv', to: 'y/*'}}"), "3:17 cannot be a glob", "3:54 cannot be a glob"),
	gives(inTask("fs: {mkdir: $HOME/out}"), "3:17 $HOME is not expanded"),
	gives(inTask("fs: [{chmod: {path: p, mode: rwx}}, {move: {from: a}}, {delete: ''}]"), "3:34 octal", `3:48 has no "to"`, "3:69 is empty"),

	gives("tasks:\n  extract:\n  b: {depends_on: [extrct, 'a, b']}", `3:20 did you mean "extract"`, "3:28 write [a, b]"),
	gives("tasks:\n  a:\n  b: {depends_on: [a, {task: a, when: failure}]}", "3:23 listed twice"),
	gives("tasks:\n  a: {depends_on: c}\n  b: {depends_on: a}\n  c: {depends_on: b}\n  d: {teardown: d}", "2:19 a -> c -> b -> a", "5:17 itself"),
	gives("tasks:\n  s: {switch: [{if: true, then: a}]}\n  a:", `2:33 add "s" to the depends_on of "a"`),
	gives(inTask("switch: [{else: []}, {if: true, then: []}]"), "3:14 move it to the end"),
	gives(inTask("switch: [{if: true}, {then: []}]"), `3:14 no "then"`, `3:26 no "if"`),

	gives(inTask("run: |", "  echo é", "", "  echo é {{ dss }}"), "6:17 dss"),
	gives(inTask("run: >-", "  echo", "  {{ dss }}"), "5:10 dss"),
	gives(inTask(`run: "echo \"\u00e9\"\t{{ dss }}"`), "3:31 dss"),
	gives(inTask(`if: "{{ dss > 1 }}"`), "3:13 dss"),
	gives(inTask("http:", "  url: http://h", "  json: {a: [x, '{{ dss }}']}"), "5:25 dss"),
	gives(inTask("run: echo {{ item }}"), "3:18 item"),
	gives(inTask("for_each: '{{ item }}'"), "3:19 item"),
	gives(inTask("external: {submit: 'a {{ outputs.id }}', poll: p}"), "3:30 outputs"),
	gives(inTask("if: file('x') == ''"), "3:9 file"),
	gives("defaults: {cwd: '{{ dss }}'}\ntasks: {a: {run: x}, b: {run: x}}", "1:21 dss"),
	gives("tasks:\n  a: {run: x}\n  b: {run: 'echo {{ tasks.a.outputs.n }}'}", `3:21 add "a" to its depends_on`),
}

func TestErrors(t *testing.T) {
	for _, c := range faultyFiles {
		t.Run(c.want[0], func(t *testing.T) { assertProblems(t, parse(c.text).Errors, c.want...) })
	}
}

func TestWarnings(t *testing.T) {
	for _, c := range []problemCase{
		gives("schedule: 1h\ncatchup: true\noverlap: skip"+oneTask, "3:10 no effect"),
		gives("schedule: '@yearly'\nstart_date: 2026-02-01\nend_date: 2026-03-01"+oneTask, "3:11 never fires"),
		gives("params: {v: 1.10, day: '{{ ds }}'}"+oneTask, "1:13 taken as text", "1:24 not a template"),
		gives("task:\n  a: {run: x}", `1:1 rename "task"`),
		gives(inTask("run:"), "3:5 does nothing"),
		gives(inTask(`run: echo "issue #4"`), "3:10 comment"),
		gives(inTask("run:", "  cd x", "  make"), "4:7 joins the lines"),
		gives(inTask("run: [echo hello]"), "3:10 name of a program"),
		gives("tasks:\n  a:\n  b: {if: tasks.a.state == 'failed'}", "3:11 not upstream"),
	} {
		t.Run(c.want[0], func(t *testing.T) {
			parsed := parse(c.text)
			assert.Empty(t, parsed.Errors)
			assertProblems(t, parsed.Warnings, c.want...)
		})
	}
}

func TestBrokenFileKeepsItsID(t *testing.T) {
	for _, text := range []string{"tasks:\n\ta:", "tasks: {a: {nonsense: 1}}"} {
		parsed := parse(text)
		assert.NotEmpty(t, parsed.Errors)
		require.Len(t, parsed.Definitions, 1)
		assert.EqualValues(t, "d", parsed.Definitions[0].DAG.ID)
	}
}

func TestLimits(t *testing.T) {
	var laughs strings.Builder
	laughs.WriteString("x-0: &a0 [x, x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 30; i++ {
		fmt.Fprintf(&laughs, "x-%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 9))
	}
	hundred := "x-a: &a [" + strings.Repeat("x,", 100) + "]\n"
	var tasks strings.Builder
	for i := range maxTasks + 1 {
		fmt.Fprintf(&tasks, " %d:\n", i)
	}
	for want, text := range map[string]string{
		"larger than 16 MiB":    oneTask + strings.Repeat("#", dag.MaxFileSize),
		"100 levels":            "tasks: " + strings.Repeat("[", 10_000),
		"5000000 values":        laughs.String() + oneTask,
		"defaults written out":  hundred + "defaults: {for_each: [" + strings.Repeat("*a,", 1000) + "]}\ntasks:\n" + strings.Split(tasks.String(), " 100:")[0],
		"has 100001 tasks":      "tasks:\n" + tasks.String(),
		"for_each lists 100001": inTask("for_each: [" + strings.Repeat("1,", dag.MaxItems+1) + "]"),
	} {
		errors := parse(text).Errors
		require.Len(t, errors, 1, want)
		assert.Contains(t, errors[0].Message, want)
	}

	errors := parse(generate(500, func(int) string { return "depends_on: nobody" })).Errors
	require.Len(t, errors, maxProblems+1)
	assert.Contains(t, errors[maxProblems].Message, "only 100 problems")
}
