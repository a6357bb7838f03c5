package dagbag

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

// inspected returns the warnings about a DAG file of the project p, among some other files.
func inspected(t *testing.T) func(text string) string {
	t.Helper()
	dir := folderOf(t, files{
		"p/ok.sh": "#!/bin/sh\n", "p/plain.sh": "#!/bin/sh\n", "p/crlf.sh": "#!/bin/sh\r\ndate\r\n", "p/sub/in.sh": "", "p/.conf/x.sh": "", "p/.env": "", "lib/x.sh": "",
		"p/ok.sql": "SELECT {{ ds }}", "p/jinja.sql": "SELECT 1\n{% if x %}", "p/typo.sql": "\uFEFFSELECT\r\n\r\n{{ params.nope }}", "p/secret.sql": "SELECT {{ secrets.nope }}",
		".gitignore": ".env\n",
	})
	for _, file := range []string{"ok.sh", "crlf.sh", "sub/in.sh"} {
		require.NoError(t, os.Chmod(filepath.Join(dir, "p", file), 0o755))
	}
	return func(text string) string {
		writeFiles(t, dir, startTime(), files{"p/a.yaml": text})
		report, err := Load(filepath.Join(dir, "p/a.yaml"), dir, formats()...)
		require.NoError(t, err)
		require.Empty(t, report.Errors, text)
		report.CheckLookups(report.Inspect(), Defined{
			Secrets:   []models.Secret{{Name: "global"}, {Project: "p", Name: "ours"}, {Project: "q", Name: "theirs"}},
			Variables: []models.Variable{{Name: "region"}},
		})
		var lines []string
		for _, warning := range report.Warnings {
			lines = append(lines, strings.TrimPrefix(warning.String(), dir+"/p/a.yaml:"))
		}
		return strings.Join(lines, "\n")
	}
}

func TestInspectNamesWhatWouldFail(t *testing.T) {
	warningsOf := inspected(t)
	for task, expected := range map[string]string{
		"run: ./missing.sh {{ ds }}":                                      "3:10: ./missing.sh is not among",
		"run: |\n      set -x\n      echo {{ ds }} && sub/no.sh":          "5:24: sub/no.sh is not among",
		"run: echo \"n=$(./missing.sh)\" >> $TIDEWAY_OUTPUT":              "./missing.sh is not among",
		"run: cd sub && ./ok.sh":                                          "sub/ok.sh is not among",
		"run: python3 -u load.py":                                         "load.py is not among",
		"run: [./missing.sh, a]":                                          "3:11: ./missing.sh is not among",
		"run: ./plain.sh":                                                 "./plain.sh is not executable",
		"run: ./crlf.sh":                                                  "./crlf.sh has Windows line ends",
		"run: ./ok.sh\nfiles: [sub]":                                      "./ok.sh is left out by files",
		"run: sh .conf/x.sh":                                              ".conf is a hidden folder",
		"run: sh ../lib/x.sh":                                             "lies outside the folder that is shipped",
		"run: source .env":                                                ".env is not shipped, since it is hidden and git ignores it",
		"run: date\n    cwd: nope":                                        "4:10: nope is not among",
		"run: ./ok.sh\n    cwd: sub":                                      "./ok.sh is not among",
		"wait: {command: ./missing.sh}":                                   "./missing.sh is not among",
		"external: {submit: ./ok.sh, poll: ./missing.sh}":                 "./missing.sh is not among",
		"spark: {app: job.py}":                                            "job.py is not among",
		"java: {jar: 'x.jar'}":                                            "x.jar is not among",
		"hive: {script: x.hql}":                                           "x.hql is not among",
		"sql: {url: 'sqlite:x', file: nope.sql}":                          "3:34: nope.sql is not among",
		"sql: {url: 'sqlite:x', file: jinja.sql}":                         "3:34: jinja.sql:2: ",
		"sql: {url: 'sqlite:x', file: typo.sql}":                          `typo.sql:3: unknown parameter "nope"`,
		"sql: {url: 'sqlite:x', file: secret.sql}":                        `there is no secret "nope"`,
		"sql: {url: 'oracle://u:{{ secrets.ours }}@h/d', query: x}":       "3:16: url names no known database",
		"wait: {sql: {url: warehouse, query: x}}":                         "url names no known database",
		"http: 'ftp://h/{{ ds }}'":                                        "no request can be sent to a ftp: URL",
		"run: date\nnotify: {slack: 'slack://{{ ds }}'}":                  "no request can be sent to a slack: URL",
		"wait: {file: 's3://b/{{ ds }}'}":                                 "s3:// paths are not supported",
		"fs: [{mkdir: a}, {move: {from: a, to: 'gs://b/c'}}]":             "gs:// paths are not supported",
		"fs: {delete: '/data/{{ ds }}/'}":                                 "has an empty name after a /",
		"fs: {chmod: {path: /data, mode: 755, recursive: true}}":          "/data is the root or directly in it",
		"run: echo {{ secrets.theirs }}":                                  `3:18: there is no secret "theirs"`,
		"run: date\n    env: {A: '{{ secrets.nope }}'}":                   `4:18: there is no secret "nope"`,
		"run: date\n    if: vars.regoin == 'eu'":                          `4:9: there is no variable "regoin": did you mean "region"?`,
		"http: {url: 'http://h', json: {a: ['{{ vars.nope }}']}}":         `there is no variable "nope"`,
		"run: date\nnotify: {webhook: {url: \"{{ secrets['no-pe'] }}\"}}": `there is no secret "no-pe"`,
	} {
		warnings := warningsOf("tasks:\n  a:\n    " + task + "\n")
		assert.Contains(t, warnings, expected, task)
		assert.NotContains(t, warnings, "\n", task)
	}
}

func TestInspectRaisesNoFalseAlarm(t *testing.T) {
	warningsOf := inspected(t)
	for _, task := range []string{
		"run: ./ok.sh | cat", "run: bash plain.sh", "run: cd sub && ./in.sh", "run: ./in.sh\n    cwd: sub", "run: ./in.sh\n    cwd: sub\nfiles: [sub/*.sh]",
		"run: make && ./built", "run: ./ok.sh; ./made.sh", "run: chmod +x plain.sh; ./plain.sh", "run: echo date > x.sh; sh x.sh", "run: ./optional.sh || true",
		"run: if [ -e x.sh ]; then ./x.sh; fi", "run: '[ -e x.sh ] && ./x.sh; date'", "run: test -f .x && source .x; date", "run: ./{{ ds }}.sh", "run: $HOME/x.sh", "run: ~/x.sh", "run: /opt/x.sh",
		"run: python3 -m a.b", "run: bash -c ./x.sh", "run: ./x.sh\n    cwd: /opt", "run: ./x.sh\n    cwd: '{{ ds }}'", "run: a/b\n    shell: python3",
		"run: source .env\nfiles: [., .env]", "run: sh .conf/x.sh\nfiles: [.conf/**]",
		"run: date\n  b: {depends_on: a, run: ./made.sh, cwd: out}\nsticky: true",
		"spark: {app: 'hdfs:///x.jar', archives: 'ok.sh#env', jars: 'lib/*.jar'}", "sql: {url: 'postgresql://h/d', file: ok.sql}",
		"sql: {url: '{{ secrets.ours }}', file: ok.sql}", "sql: {url: 'sqlite:x', file: jinja.sql}\n    template: false",
		"http: '{{ secrets.global }}/x'", "wait: {file: 'hdfs://{{ vars.region }}'}", "fs: {delete: '/{{ ds }}'}", "fs: {delete: '{{ ds }}://h/a/b'}",
		"run: echo {{ secrets.nope ?? '' }} {{ vars.region ?? vars.nope }} {{ vars[ds] }}",
	} {
		assert.Empty(t, warningsOf("tasks:\n  a:\n    "+task+"\n"), task)
	}
}
