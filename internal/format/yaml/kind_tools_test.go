package yaml

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

func TestOnlyToolsThatMayLeaveAJobOnAClusterAreFollowed(t *testing.T) {
	for line, want := range map[string]time.Duration{
		"spark: a.py":                                      10 * time.Second,
		"spark: {app: a.py, master: '{{ ds }}'}":           10 * time.Second,
		"pig: a.pig\n    every: 1m":                        time.Minute,
		"spark: {app: a.py, master: 'local[*]'}":           0,
		"hive: {script: a, url: 'jdbc:hive2://'}":          0,
		"spark: {app: a, master: 'k8s://h'}":               10 * time.Second,
		"ssh: {host: h, command: ls}\n    leftovers: wait": 0,
		"java: {class: A$B, classpath: ['*', 'a:lib/*'], args: ['a and $CONDITIONS', '$1', '${hivevar:x}']}": 0,
		"java: {jar: a.jar}":          0,
		"ssh: {host: h, command: ls}": 0,
	} {
		compiled := valid(t, inTask(line)).DAG.Tasks[0]
		if want == 0 {
			assert.Equal(t, dag.RunTask, compiled.Kind(), line)
		} else if assert.NotNil(t, compiled.External, line) {
			assert.Equal(t, want, compiled.External.Every, line)
		}
	}
}

func TestFaultyTools(t *testing.T) {
	for line, want := range map[string]string{
		"spark: {app: a, deploy_mode: yarn}":                         "3:34 cluster",
		"spark: {app: a, master: yarn-client, deploy_mode: cluster}": "3:29 contradicts",
		"spark: {app: a, options: [--master, yarn]}":                 "3:31 give it as the key master",
		"spark: {app: a, application_args: [x]}":                     `3:21 calls it "args"`,
		"spark: {app: a, args: ['{{ dss }}']}":                       "3:32 dss",
		"hive: {vars: {a: b}}":                                       "3:11 nothing to run",
		"hive: {script: a, user: u}":                                 `3:29 without "url"`,
		"sqoop: {command: import --table t}":                         `3:22 under "args"`,
		"mapreduce: {mapper: cat, input: i}":                         `3:16 "input" and "output"`,
		"mapreduce: {jar: a, reducer: r}":                            `3:34 without "mapper"`,
		"java: {jar: a, classpath: b}":                               `3:31 without "class"`,
		"distcp: {from: a, to: /backup/$USER}":                       "3:27 $USER is not expanded",
		"distcp: {from: a, to: /backup/*}":                           "3:27 cannot be a glob",
		"mapreduce: {mapper: m, input: ~/i, output: o}":              "3:35 ~ is not expanded",
		"spark: {app: a, jars: [$LIB/a.jar]}":                        "3:28 $LIB is not expanded",
		"spark: {app: a, args: [--out=$OUT/x]}":                      "3:28 $OUT is not expanded",
		"java: {class: A, classpath: lib/*.jar}":                     "3:33 write it like lib/*",
		"ssh: {host: h, command: [rm, -rf, $DIR]}":                   "3:39 $DIR is not expanded",
		"ssh: {host: -v, command: ls}":                               "3:17 taken for an option",
	} {
		t.Run(line, func(t *testing.T) { assertProblems(t, parse(inTask(line)).Errors, want) })
	}
}
