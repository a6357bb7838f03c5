//go:build linux

package e2e

import (
	"encoding/json"
	"os"
	"os/user"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tideway-scheduler/tideway/models"
)

func TestTasksThatCannotStartFailWithTheirReasonAndOthersProceed(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("poison", `
tasks:
  no_dir: {cwd: /no/such/dir, run: started}
  bad_template: {run: "echo {{ vars.absent }}"}
  no_program: {run: [no-such-program]}
  bad_outputs: {run: echo nonsense > "$TIDEWAY_OUTPUT"}
  no_user: {run_as: no-such-user, run: started}
  no_pool: {pool: absent, run: started}
  healthy: {run: started; barrier shrunk}
  pool_shrunk: {depends_on: healthy, pool: {small: 4}, run: started}
`)
		s.start("--slots", "1")
		s.cli("pools", "set", "small", "4")
		r := s.trigger("poison")
		s.awaitEvents("healthy#1")
		s.cli("pools", "set", "small", "2")
		s.openBarrier("shrunk")

		reasons := map[models.TaskID]string{
			"no_dir": "/no/such/dir", "bad_template": "vars.absent", "no_program": "no-such-program", "bad_outputs": `line 1 is "nonsense"`,
			"no_user": `no user "no-such-user"`, "no_pool": `no pool "absent"`, "pool_shrunk": "4 slots of pool small",
		}
		for _, task := range r.ends(models.RunFailed).Tasks {
			assert.Contains(t, task.Reason, reasons[task.TaskID])
			assert.Equal(t, task.TaskID != "healthy", task.State == models.TaskFailed, task.TaskID)
		}
		assert.Contains(t, r.log("bad_template"), "vars.absent")
		assert.Equal(t, []string{"healthy#1"}, s.events())
	})
}

func TestParametersArriveByteForByte(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("echo", `
params: {text: {type: string}}
tasks:
  script:
    env: {TEXT: "{{ params.text }}"}
    run: |
      printf %s {{ params.text }} > "$STATE/bare"
      printf %s "{{ params.text }}" > "$STATE/double"
      printf %s '{{ params.text }}' > "$STATE/single"
      printf %s "$TEXT" > "$STATE/env"
      head -c -1 > "$STATE/heredoc" <<END
      {{ params.text }}
      END
      printf %s {{ toJSON({"text": params.text}) }} > "$TIDEWAY_OUTPUT"
  list:
    depends_on: script
    run: [sh, -c, 'printf %s "$0" > "$STATE/output"', "{{ tasks.script.outputs.text }}"]
`)
		s.start()
		marker := s.path("state", "marker")
		text := "it's \"a\" * \\n; touch " + marker + " $(touch " + marker + ") `touch " + marker + "`\nEND\n{{ ds }} é\t$HOME\n"
		s.trigger("echo", "--param", "text="+text).ends(models.RunSuccess)
		for _, way := range []string{"bare", "double", "single", "env", "heredoc", "output"} {
			assert.Equal(t, text, s.state(way), way)
		}
		assert.NoFileExists(t, marker)
	})
}

func TestTasksInheritTheEnvironmentLessTidewaysSettings(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		// The task has inherited the tracer's pipe, which proves that the check for leftover processes covers tasks.
		s.writeDag("env", "tasks: {env: {run: env; test -p /dev/fd/"+strconv.Itoa(tracerFD)+"}}")
		s.env = append(s.env, "REGION=eu", "TIDEWAY_SMTP=smtp://user:dummy-password@mail.invalid")
		s.start()
		r := s.trigger("env")
		r.ends(models.RunSuccess)
		log := r.log("env")
		for _, inherited := range []string{"REGION=eu\n", "TIDEWAY_TRY=1\n", "TIDEWAY_RUN_ID=" + r.id + "\n"} {
			assert.Contains(t, log, inherited)
		}
		for _, private := range []string{"postgres://", "redis://", "dummy-password", "TIDEWAY_HOME"} {
			assert.NotContains(t, log, private)
		}
	})
}

func TestHugeAndBinaryOutputKeepsHeadAndTail(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("loud", `
tasks:
  line: {run: printf HEAD; head -c 100000000 /dev/zero; printf TAIL}
  binary: {run: head -c 20000 /dev/urandom | tee "$STATE/binary"}
`)
		s.start("--log-limit", "64KiB")
		r := s.trigger("loud")
		r.ends(models.RunSuccess)

		log := r.log("line")
		assert.Equal(t, "HEAD\x00", log[:5])
		assert.Equal(t, "\x00TAIL", log[len(log)-5:])
		assert.Contains(t, log, "of output were left out here")
		assert.Less(t, len(log), 128<<10)
		assert.Equal(t, []byte(s.state("binary")), []byte(r.log("binary")))
	})
}

// A file that is open for writing cannot be executed, and a fork for another task briefly inherits the worker's open
// files.
func TestFreshlyCopiedScriptsStartWhileOtherTasksDo(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.write("dags/ok.sh", "#!/bin/sh\nexit 0\n"+strings.Repeat("# padding\n", 20000))
	s.writeDag("many", "tasks: {each: {for_each: '{{ 1..100 }}', run: ./ok.sh}}")
	s.start()
	assert.Len(t, s.trigger("many").ends(models.RunSuccess).Tasks, 100)
}

func TestStickyRunsStayInOneDirectoryWhichIsCollected(t *testing.T) {
	t.Parallel()
	inBothModes(t, func(t *testing.T, s *site) {
		s.writeDag("sticky", `
sticky: true
tasks:
  make: {run: echo "$TIDEWAY_RUN_ID" > made.txt}
  add: {depends_on: make, for_each: [1, 2, 3, 4, 5, 6], run: echo x >> made.txt}
  read: {depends_on: add, run: cat made.txt}
`)
		if s.start(); s.isCluster() {
			s.startWorker("second")
		}
		runs := []run{s.trigger("sticky"), s.trigger("sticky"), s.trigger("sticky")}
		for _, r := range runs {
			placed := r.ends(models.RunSuccess).Worker
			assert.Equal(t, r.id+"\n"+strings.Repeat("x\n", 6), r.log("read"))
			assert.Equal(t, placed, r.task("read").Attempts[0].Worker)
		}
		s.await("the directories to be collected", func() bool { return len(s.find("home", "/work")) == 0 })
	})
}

func TestRunAsAnotherUser(t *testing.T) {
	t.Parallel()
	nobody, err := user.Lookup("nobody")
	if os.Geteuid() != 0 || err != nil {
		t.Skip("run_as needs root, and the user nobody")
	}
	inBothModes(t, func(t *testing.T, s *site) {
		s.write("dags/who.sh", "#!/bin/sh\necho \"$(id -u) $USER\"\n")
		const tasks = `
env: {BASH_ENV: ""}
tasks:
  guest:
    run_as: nobody
    run: ./who.sh | tee mine.txt; echo "dir=$PWD" >> "$TIDEWAY_OUTPUT"
  host: {depends_on: guest, run: 'id -u; cat mine.txt 2>/dev/null || true'}
`
		s.writeDag("plain", tasks)
		s.writeDag("sticky", "sticky: true"+tasks)
		s.start()
		guest := nobody.Uid + " nobody\n"
		for dag, host := range map[string]string{"plain": "0\n", "sticky": "0\n" + guest} {
			r := s.trigger(dag)
			r.ends(models.RunSuccess)
			assert.Equal(t, guest, r.log("guest"))
			assert.Equal(t, host, r.log("host"))
			var outputs struct{ Dir string }
			require.NoError(t, json.Unmarshal(r.task("guest").Outputs, &outputs))
			require.NotEmpty(t, outputs.Dir)
			s.await("the user's directory to be removed", func() bool {
				_, err := os.Stat(outputs.Dir)
				return os.IsNotExist(err)
			})
		}
	})
}
