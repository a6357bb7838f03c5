package fromazkaban

import (
	"fmt"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/rogpeppe/go-internal/txtar"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/convert"
	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/jobplan"
	"github.com/tideway-scheduler/tideway/internal/format/azkaban/project"
	"github.com/tideway-scheduler/tideway/internal/format/yaml"
	"github.com/tideway-scheduler/tideway/internal/template"
	"github.com/tideway-scheduler/tideway/models"
)

// converted is the flow called a.
type converted struct {
	*dag.DAG
	text  string
	notes []string
}

// convertArchive converts a project that is written as a txtar archive. Its comment is the file a.job.
func convertArchive(t *testing.T, site azkaban.Site, archive string) converted {
	t.Helper()
	parsed := txtar.Parse([]byte(archive))
	if len(parsed.Comment) > 0 {
		parsed.Files = append(parsed.Files, txtar.File{Name: "a.job", Data: append([]byte("type=command\n"), parsed.Comment...)})
	}
	definitions, files := dag.FileSet{Name: "p"}, convert.Files{}
	for _, file := range parsed.Files {
		files[file.Name] = &fstest.MapFile{Data: file.Data}
		definitions.Files = append(definitions.Files, dag.File{Path: file.Name, Content: file.Data})
	}
	out, report := convert.Assemble(Translate(definitions, files, site), files)
	require.Empty(t, report.Errors)
	read := yaml.Parse("a.yaml", out["a.yaml"].Data, nil)
	require.Empty(t, read.Warnings)
	c := converted{DAG: read.Definitions[0].DAG, text: string(out["a.yaml"].Data)}
	for _, note := range report.Notes {
		c.notes = append(c.notes, fmt.Sprintf("%s:%d %s %s", note.File, note.Line, note.Kind, note.Message))
	}
	return c
}

const (
	flow20 = "-- p.project --\nazkaban-flow-version: 2.0\n-- a.flow --\n"
	writer = "-- w.job --\ntype=command\ncommand=sh w.sh\n-- w.sh --\necho '{\"n\": 1}' > $JOB_OUTPUT_PROP_FILE\n"
	common = "-- c.properties --\n"
)

func TestTranslations(t *testing.T) {
	for name, c := range map[string]struct {
		project string
		site    func(*azkaban.Site)
		// has and lacks are parts of the DAG file, and notes the beginnings of all notes.
		has, lacks, notes []string
	}{
		"a job's own key is written out":  {project: "command=echo ${x}\nx=1\n" + common + "x=2", has: []string{"run: echo 1"}, lacks: []string{"params"}},
		"an inherited key is a parameter": {project: "command=echo ${y}\n" + common + "x=007\ny=/${x}\nunused=${nothing}", has: []string{"x: '007'", "run: echo /{{ params.x }}"}, lacks: []string{"nothing"}},
		"several arguments are no parameter": {
			project: "command=echo ${x} ${y} ${z}\n-- param_override.properties --\nparam.override.x=a b\ny=\nz=c",
			has:     []string{"run: echo a b {{ params.z }}"}, notes: []string{"param_override.properties:1 changed the value of x is written out"},
		},
		"jobs that see different values share no parameter": {
			project: "dependencies=b\ncommand=echo ${x}\n" + common + "x=1\n-- d/b.job --\ntype=command\ncommand=echo ${x}\n-- d/d.properties --\nx=2",
			has:     []string{"run: echo 1", "run: echo 2", "cwd: d"}, lacks: []string{"params"},
		},
		"a computed default": {
			project: "command=echo ${dt}\n-- param_override.properties --\nparam.override.dt=${azkaban.flow.start.year}-${azkaban.flow.start.month}-${azkaban.flow.start.day}",
			has:     []string{"dt: ''", `echo {{ params.dt != "" ? params.dt : ds }}`},
		},
		"an undefined variable": {project: "command=echo ${my.dt}", has: []string{"my.dt: {type: string}", `echo {{ params["my.dt"] }}`}, notes: []string{"a.job:2 changed ${my.dt} is not defined"}},
		"an undefined variable under a schedule": {
			project: flow20 + "trigger: {schedule: {type: cron, value: 0 30 2 ? * *}}\nnodes: [{name: j, type: command, config: {command: 'echo ${dt}'}}]",
			has:     []string{"quartz: ", "0 30 2 ? * *", "overlap: skip", "test -n {{ params.dt }} ||"}, notes: []string{"a.flow:2 changed ${dt} is not defined, so it is a parameter, and scheduled"},
		},
		"outputs beat inherited keys, and not own ones": {
			project: "dependencies=w\nown=1\ncommand=echo ${n} ${x} ${own}\n" + writer + common + "x=2",
			has:     []string{"echo {{ tasks.w.outputs.n }} {{ tasks.w.outputs.x ?? params.x }} 1", `export JOB_OUTPUT_PROP_FILE="$TIDEWAY_OUTPUT"`},
		},
		"outputs enter and leave an embedded flow": {
			project: "dependencies=in\ncommand=echo ${n}\n-- in.job --\ntype=flow\nflow.name=b\ndependencies=w\n-- b.job --\ntype=command\ncommand=sh w.sh ${n}\n" + writer,
			has:     []string{"sh w.sh {{ tasks.w.outputs.n }}", `echo {{ tasks["in.b"].outputs.n }}`},
			notes:   []string{"b.job:2 changed ${n} is not defined, so each run"},
		},
		"a value in a program's code": {
			project: "command=hive -e \"use ${db}; -- ${azkaban.flow.start.year}\"\n" + common + "db=x",
			has:     []string{"VALUE_DB: '{{ params.db }}'", `hive -e "use ${VALUE_DB}; -- {{ strftime(logical_date, "%Y") }}"`}, notes: []string{"a.job:2 warning a program may read the value of ${db} as code"},
		},
		"a glob in bash -c stays one": {
			project: "command=bash -c \"ls ${g}\"\n" + common + "g=*.csv", has: []string{`bash -c "ls ${VALUE_G}"`}, notes: []string{"a.job:2 warning"},
		},
		"a command behind a gap":       {project: "command=true\ncommand.2=rm x", lacks: []string{"rm x"}, notes: []string{"a.job:3 warning"}},
		"arithmetic":                   {project: "command=echo $(2*3) $(${azkaban.flow.start.day} - 01)", has: []string{`echo 6 {{ int(strftime(logical_date, "%d")) - 1 }}`}},
		"a user":                       {project: "command=id\nuser.to.proxy=etl", has: []string{"run_as: etl"}},
		"a user that the site ignores": {project: "command=id\nuser.to.proxy=etl", site: func(s *azkaban.Site) { s.Proxying = azkaban.ProxyNone }, lacks: []string{"run_as"}},
		"a secret of the site": {
			project: "command=login ${pw_X}", site: func(s *azkaban.Site) { s.Properties = jobplan.Properties{"pw_X": "hunter2"} },
			has: []string{"login {{ secrets.pw_X }}"}, lacks: []string{"hunter2"}, notes: []string{"a.job:2 changed the site's pw_X"},
		},
		"java": {
			project: "type=javaprocess\njava.class=Main\nmain.args=${azkaban.flow.submituser}\n-- app.jar --\n",
			has:     []string{"-Dazkaban.execid={{ run_id }}", "-cp app.jar", "JOB_NAME: a"},
			notes:   []string{"a.job:1 changed azkaban.flow.execid", "a.job:1 changed job a runs a jar", "a.job:4 changed a DAG has nothing like azkaban.flow.submituser"},
		},
		"a callback for each failed attempt": {
			project: "command=true\nretries=1\njob.notification.failure.1.url=${base}/?{job}?s=?{status}&d=${dt}&e=?{executionId}\n" + common + "base=http://example.com\ndt=1",
			has:     []string{"when: [failure, retry]", "url: http://example.com/a?s=failed&d={{ params.dt }}&e={{ run_id }}", "method: GET", "dt: '1'"},
			notes:   []string{"a.job:1 changed azkaban.flow.execid", "a.job:4 changed this callback is now a webhook"},
		},
		"a callback for any end": {
			project: "command=true\njob.succeed.on.failure=true\njob.notification.completed.1.url=http://example.com:${port}\njob.notification.completed.1.method=POST\n" +
				"job.notification.completed.1.body=?{flow} ?{status}\njob.notification.completed.1.headers=X-Key:${key_X}\n" + common + "port=81\nkey_X=abc",
			has:   []string{"url: http://example.com:81", "body: a succeeded", "body: a failed_succeeded", "X-Key: abc"},
			notes: []string{"a.job:4 changed this callback", "c.properties:2 changed the value of key_X is written into the DAG"},
		},
		"what is no address is left out": {
			project: "command=true\nsuccess.emails=${team}@x.org, a@x.org\nnotify.emails=b@x.org;c@x.org",
			has:     []string{"email: [a@x.org]"}, lacks: []string{"failure]", "b@x.org"},
			notes: []string{"a.job:3 warning variables are not expanded in success.emails", `a.job:4 warning "b@x.org;c@x.org" in notify.emails is no address`},
		},
		"the callbacks of a noop": {
			project: "type=noop\njob.notification.started.1.url=http://example.com/s\njob.notification.completed.1.url=http://example.com/c",
			has:     []string{"when: [success]"}, lacks: []string{"example.com/s", "[failure]"}, notes: []string{"a.job:3 dropped", "a.job:4 changed"},
		},
		"a script gets no outputs as options": {
			project: "type=python\nscript=s.py\ndependencies=w\n" + writer, has: []string{"python s.py --"},
			notes: []string{"a.job:1 changed a DAG has nothing like", "a.job:1 changed azkaban.flow.execid", "a.job:1 changed azkaban.flow.uuid", "a.job:1 changed the script of job a gets the options"},
		},
		"the flow's settings": {
			project: flow20 + "config: {failure.action: cancel_all, retries: 3, success.emails: 'B@x.org, a@x.org'}\nnodes: [{name: j, type: command, config: {command: id}}]",
			has:     []string{"on_failure: cancel", "retries: 3\n    retry_delay: 0s", "when: [success]\n    email: [a@x.org, b@x.org]"},
		},
		"a macro that is a trigger rule": {
			project: flow20 + "nodes: [{name: j, type: noop}, {name: k, type: noop, dependsOn: [j], condition: all_done}]",
			has:     []string{"trigger_rule: all_done"}, lacks: []string{"if:"},
		},
		"an id that is taken": {
			project: flow20 + "nodes: [{name: f, type: flow, nodes: [{name: j, type: noop}]}, {name: f.j, type: noop}]", has: []string{"f.j: {}", "depends_on: [f.j_2]"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			site := azkaban.DefaultSite()
			if c.site != nil {
				c.site(&site)
			}
			got := convertArchive(t, site, c.project)
			for _, part := range c.has {
				assert.Contains(t, got.text, part)
			}
			for _, part := range c.lacks {
				assert.NotContains(t, got.text, part)
			}
			require.Len(t, got.notes, len(c.notes), strings.Join(got.notes, "\n"))
			for i, note := range c.notes {
				assert.True(t, strings.HasPrefix(got.notes[i], note), got.notes[i])
			}
		})
	}
}

func TestWhatCannotBeCarriedOverFails(t *testing.T) {
	for project, note := range map[string]string{
		"type=hadoopJava\njob.succeed.on.failure=true":                                             "a.job:2 fails .*Azkaban's own classes",
		"command=echo $(date +%F +)":                                                               "a.job:2 fails .*cannot evaluate",
		"command=echo ${d}\nd=$(new('org.joda.time.DateTime').withYear(2000))":                     "a.job:3 fails .*no template gives",
		"command=echo ${x${y}}":                                                                    "a.job:1 fails .*builds the name of a variable",
		"command=true\nx=${x}":                                                                     "a.job:3 fails .*circular",
		"command=true\nuser.to.proxy=root":                                                         "a.job:3 fails .*no job may run as root",
		"command=echo \\uFDD00\\uFDD1":                                                             "a.job:2 fails .*noncharacter",
		"type=spark\nexecution-jar=a.py\nflag.verbose=${v}":                                        "a.job:4 fails .*decides what the task is",
		"dependencies=w\ncommand=true\ncondition=${w:n} && true\n" + writer:                        "a.job:4 fails .*JavaScript's conversions",
		flow20 + "nodes: [{name: b, type: noop}, {name: j, type: noop, condition: '${b:n} == 1'}]": "a.flow:1 fails .*make it depend on b",
	} {
		got := convertArchive(t, azkaban.DefaultSite(), project)
		require.Len(t, got.notes, 1, project)
		assert.Regexp(t, "^"+note, got.notes[0])
		assert.Regexp(t, `Not converted: .* >&2\n +exit 1\n`, got.text)
		assert.NotContains(t, got.text, "allow_failure")
	}
}

func TestTooManyParentsFailOneJobOnly(t *testing.T) {
	var names, parents []string
	for i := range 400 {
		names = append(names, fmt.Sprint("w", i))
		parents = append(parents, fmt.Sprintf("-- w%d.job --\ntype=command\ncommand=sh w.sh\n", i))
	}
	for _, keys := range []string{"command=echo ${n}", "command=true\ncondition=one_failed"} {
		got := convertArchive(t, azkaban.DefaultSite(), keys+"\ndependencies="+strings.Join(names, ",")+"\n"+strings.Join(parents, "")+writer)
		require.Len(t, got.notes, 1)
		assert.Regexp(t, "fails job a: .*too many", got.notes[0])
	}
}

func TestDatesAreThoseOfTheJob(t *testing.T) {
	berlin, err := time.LoadLocation("Europe/Berlin")
	require.NoError(t, err)
	values := []string{
		"${azkaban.flow.start.timestamp} ${azkaban.flow.start.hour}h${azkaban.flow.start.minute}:${azkaban.flow.start.second}.${azkaban.flow.start.milliseconds}",
		`$(new("org.joda.time.DateTime", "${azkaban.flow.start.year}-03-01").minusDays(${azkaban.flow.start.day}).toString("yyyyMMdd"))`,
	}
	for _, calls := range []string{
		``, `.toString("yyyy-MM-dd")`, `.minusDays(1).toString("yyyy-MM-dd")`, `.plusWeeks(2).toString('yyyyMMdd')`,
		`.minusMonths(1).toString("yyyyMM")`, `.minusMonths(1).toString()`, `.plusYears(1).minusDays(1).toString("yyyy-MM-dd")`,
		`.minusHours(25).plusMinutes(5).minusSeconds(1).toString("yyyy-MM-dd HH:mm:ss")`, `.minusMonths(1).withDayOfMonth(1).toString()`,
		`.minusMonths(1).dayOfMonth().withMaximumValue()`, `.dayOfMonth().withMinimumValue()`, `.withDayOfWeek(1).withTimeAtStartOfDay().getMillis()`,
		`.getYear()`, `.getMonthOfYear()`, `.getDayOfMonth()`, `.getDayOfWeek()`, `.getDayOfYear()`, `.getHourOfDay()`, `.getMinuteOfHour()`,
		`.toString("'it''s' yy%MM")`,
	} {
		values = append(values, `$(new("org.joda.time.DateTime")`+calls+`)`)
	}
	for letters := range directives {
		values = append(values, `$(new("org.joda.time.DateTime").toString("`+letters+`"))`)
	}
	for _, value := range values {
		got := convertArchive(t, azkaban.DefaultSite(), "command=true\nenv.V="+value)
		require.Empty(t, got.notes, value)
		for _, at := range []time.Time{
			time.Date(2024, 2, 29, 0, 5, 7, 8e6, berlin), time.Date(2026, 3, 31, 13, 30, 0, 0, berlin),
			time.Date(2027, 1, 3, 23, 59, 59, 0, berlin), time.Date(2026, 10, 26, 12, 0, 0, 0, berlin),
		} {
			plan, err := jobplan.Prepare(jobplan.Layers{Job: jobplan.Properties{"type": "noop", "env.V": value}}, jobplan.RunInfo{Start: at, Root: "/p"}, jobplan.Site{}, at, nil)
			require.NoError(t, err)
			env, err := template.Languages().Env(got.DAG, &got.Tasks[0], &dag.Scope{LogicalDate: at})
			require.NoError(t, err, value)
			assert.Equal(t, plan.Env["V"], env["V"], "%s at %s", value, at)
		}
	}
}

func TestConditionsHoldWhenTheyDid(t *testing.T) {
	for _, source := range []string{
		"${w:n} == '10'", "${w:n} > 9", "${w:n} > '9'", "${w:n} != 010", "-1.5 <= ${w:n}", "!${w:n}", "${w:n} == 'null'", "1 > 2",
		"!(${w:n} < 9) && (${w:m} == 'x' || ${w:n} == 8)", "${w:m} == 'y' && ${w:n} == 8 || ${w:n} == 10", "all_success && ${w:n} < ${w:m}",
	} {
		condition, err := project.ParseCondition(source)
		require.NoError(t, err)
		got := convertArchive(t, azkaban.DefaultSite(), "dependencies=w\ncommand=true\ncondition="+source+"\n"+writer)
		for _, outputs := range []dag.Values{{}, {"n": "10", "m": "x"}, {"n": 10}, {"n": "8", "m": "y"}} {
			holds, err := template.Languages().Bool(dag.NewGraph(got.DAG).Task("a").If, &dag.Scope{
				Task: func(models.TaskID) (dag.TaskResult, bool, error) { return dag.TaskResult{Outputs: outputs}, true, nil },
			})
			require.NoError(t, err, source)
			assert.Equal(t, condition.Evaluate(func(_, key string) (string, bool) {
				value, found := outputs[key]
				return fmt.Sprint(value), found
			}), holds, "%s with %v", source, outputs)
		}
	}
}
