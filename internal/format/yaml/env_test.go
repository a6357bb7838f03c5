package yaml

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/template"
)

func scopeOnAWorker() *dag.Scope {
	return &dag.Scope{Getenv: func(name string) (string, bool, error) {
		value, found := map[string]string{"PATH": "/bin", "HOME": "/home/etl"}[name]
		return value, found, nil
	}}
}

func TestEnvIsExpandedInWrittenOrder(t *testing.T) {
	root, problems := parseDefaults(dag.DefaultsFile, []byte(`
env: {PATH: "/a:$PATH", BASE: /data, OUT: "${BASE}/out", GONE: x, REPLACED: "{{ params.of_another_dag }}"}
defaults: {env: {PATH: "/c:$PATH"}}`))
	require.Empty(t, problems)
	d := valid(t, `
env: {PATH: "/b:$PATH", BASE: /other, GONE: null, REPLACED: own, UNREAD: $UNSET}
defaults: {env: {PATH: "~/d:$PATH"}}
tasks:
  t:
    template: false
    env: {Z: $BASE, A: "$Z {{ x }}", PATH: "$PATH:~/e", UNREAD: $$5, TARGET: "host:~/f"}
    run: "true"`, root).DAG
	env, err := template.Languages().Env(d, &d.Tasks[0], scopeOnAWorker())
	require.NoError(t, err)
	assert.Equal(t, map[string]string{
		"PATH": "/home/etl/d:/c:/b:/a:/bin:/home/etl/e", "BASE": "/other", "OUT": "/data/out", "REPLACED": "own",
		"Z": "/other", "A": "/other {{ x }}", "UNREAD": "$5", "TARGET": "host:~/f",
	}, env)

	d = valid(t, "tasks: {t: {env: {OUT: $BASE/out, BASE: /data}, run: ls}}").DAG
	_, err = template.Languages().Env(d, &d.Tasks[0], scopeOnAWorker())
	assert.ErrorContains(t, err, "env OUT: $BASE is not set")
}

func TestAListExpandsWordsAndLeavesScripts(t *testing.T) {
	for list, want := range map[string]string{
		`[~/bin/x, $HOME, "--in=${HOME}/{{ 1 }}.csv", $$HOME, "${NO:-a b}"]`: "/home/etl/bin/x|/home/etl|--in=/home/etl/1.csv|$HOME|a b",
		`[sh, -c, "echo $X", $HOME]`:                                         "sh|-c|echo $X|/home/etl",
		`[/bin/bash, -ec, $X]`:                                               "/bin/bash|-ec|$X",
		`[bash, x.sh, $HOME]`:                                                "bash|x.sh|/home/etl",
		`[ssh, host, ~/x.sh, $HOME]`:                                         "ssh|host|~/x.sh|$HOME",
		`[awk, "{print $1}", "{print $NF}", "$NF>1"]`:                        "awk|{print $1}|{print $NF}|$NF>1",
		`[x, Outer$Inner, $x, pa$$word, a$, "~", "${y}"]`:                    "x|Outer$Inner|$x|pa$$word|a$|~|${y}",
		`[x, "{{ '$HOME' }}"]`:                                               "x|$HOME",
	} {
		rendered, err := template.Languages().Command(&task(t, "run: "+list).Commands[0], scopeOnAWorker())
		require.NoError(t, err, list)
		assert.Equal(t, want, strings.Join(rendered.Args, "|"), list)
	}
}
