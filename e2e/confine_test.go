//go:build linux

package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/tideway-scheduler/tideway/models"
)

// canary is a text that is planted in everything that a task must not be able to read.
const canary = "canary-4711"

const pryingDag = `
tasks:
  neighbour: {run: 'echo "$MARK" > mine; pwd > "$STATE/neighbour"; started; barrier pried', env: {MARK: ` + canary + `}}
  pry:
    run: |
      until [ -s "$STATE/neighbour" ]; do sleep 0.05; done
      set +e
      for file in /proc/$PPID/{environ,cmdline,task/*/environ,root/$ROOT/settings.yaml} $ROOT/{settings.yaml,key,home/tideway.db*} \
          $ROOT/home/*/workers/*/*/identity.json $ROOT/home/workers/*/*/identity.json "$(cat "$STATE/neighbour")/mine" ../../journal.json; do
        cat "$file"
      done > "$STATE/read" 2>/dev/null
      env >> "$STATE/read"
      touch "$STATE/entered"
      touch "$STATE/barrier-pried"
  by_link: {run: 'ln -sf $ROOT/settings.yaml "$TIDEWAY_OUTPUT"'}
  by_step: {sql: {url: "sqlite:x.db", file: "{{ params.root }}/settings.yaml"}}
  by_cwd:
    for_each: "{{ 3..35 }}"
    cwd: /proc/self/fd/{{ item }}
    run: cat ../settings.yaml >> "$STATE/entered"
  by_name: {run: cat $ROOT/settings.yaml}
  mount: {run: mount -t tmpfs none "$STATE"}
  ordinary: {run: 'echo x > "$(mktemp)"; echo kept > kept; mv kept "$STATE"; ls / "$ROOT"; cat $ROOT/library.sh'}
  beside: {run: echo new > $ROOT/beside; cat $ROOT/beside}
params: {root: {type: string}}
`

// pry runs pryingDag on a site whose settings hold the canary. start must start the site with the given flags.
func pry(s *site, start func(flags ...string)) run {
	s.t.Helper()
	key := s.cli("secrets", "keygen")
	s.write("key", key)
	s.write("settings.yaml", "smtp_from: "+canary+"@example.com\nsecret_key_file: "+s.path("key")+"\n")
	s.env = append(s.env, "ROOT="+s.root, "TIDEWAY_TOKEN="+canary)
	s.writeDag("pry", pryingDag)
	start("--config", s.path("settings.yaml"), "--smtp", "smtp://user:"+canary+"@127.0.0.1:1")
	r := s.trigger("pry", "--param", "root="+s.root)
	r.ends(models.RunFailed)

	read := s.state("read") + s.state("entered")
	assert.Contains(s.t, read, "TIDEWAY_TASK_ID=pry")
	for _, private := range []string{canary, strings.TrimSpace(key), "SQLite format", `"session"`, "log_start", "postgres://"} {
		assert.NotContains(s.t, read, private)
	}
	for task, reason := range map[string]string{"by_link": "it is a link", "by_step": "--confine off", "by_name": "--confine off", "mount": "--confine off"} {
		assert.Contains(s.t, r.task(task).Reason, reason, task)
		assert.NotContains(s.t, r.log(task), canary, task)
	}
	assert.Equal(s.t, models.TaskSuccess, r.task("ordinary").State, r.log("ordinary"))
	return r
}

func needLandlock(t *testing.T) {
	t.Helper()
	if version, _, errno := unix.Syscall(unix.SYS_LANDLOCK_CREATE_RULESET, 0, 0, unix.LANDLOCK_CREATE_RULESET_VERSION); errno != 0 || version < 2 {
		t.Skip("this kernel cannot confine")
	}
}

// becomeOrdinary makes the site's commands run as a user other than root.
func (s *site) becomeOrdinary() {
	const id = 54321
	s.user = &syscall.Credential{Uid: id, Gid: id}
	for _, dir := range []string{filepath.Dir(s.root), filepath.Dir(binary)} {
		require.NoError(s.t, os.Chmod(dir, 0o755))
	}
	require.NoError(s.t, filepath.WalkDir(s.root, func(path string, _ fs.DirEntry, _ error) error { return os.Chown(path, id, id) }))
}

// denySyscall makes a system call fail in all processes that the test starts from here on, as if the kernel lacked it.
func (s *site) denySyscall(call uint32) {
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS},
		{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: call, Jf: 1},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ERRNO | uint32(unix.ENOSYS)},
		{Code: unix.BPF_RET | unix.BPF_K, K: unix.SECCOMP_RET_ALLOW},
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	// The thread ends with the test's goroutine, which never unlocks it.
	runtime.LockOSThread()
	require.NoError(s.t, unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_SET_SECCOMP, unix.SECCOMP_MODE_FILTER, uintptr(unsafe.Pointer(&program)))
	require.Zero(s.t, errno)
}

func TestTasksCannotReadWhatIsTidewaysOrAnotherTasks(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	for _, ordinary := range []bool{false, true} {
		t.Run(fmt.Sprint("ordinary user=", ordinary), func(t *testing.T) {
			t.Parallel()
			if ordinary && os.Geteuid() != 0 {
				t.Skip("the other case is that of an ordinary user")
			}
			inBothModes(t, func(t *testing.T, s *site) {
				if ordinary {
					s.becomeOrdinary()
				}
				var worker *process
				r := pry(s, func(flags ...string) { worker = s.start(flags...) })
				if !strings.Contains(worker.log(), "allows no mount namespace") {
					assert.Equal(t, "new\n", r.log("beside"))
				}
			})
		})
	}
}

func TestLandlockAloneConfinesWhereThereAreNoNamespaces(t *testing.T) {
	t.Parallel()
	needLandlock(t)
	s := newEmbedded(t)
	s.denySyscall(unix.SYS_UNSHARE)
	r := pry(s, func(flags ...string) { s.start(flags...).awaitLog("allows no mount namespace") })
	assert.Contains(t, r.task("beside").Reason, "--confine off")
}

func TestWhereNothingConfinesUploadsNeedTheWorkersLeave(t *testing.T) {
	t.Parallel()
	s := newEmbedded(t)
	s.denySyscall(unix.SYS_LANDLOCK_CREATE_RULESET)
	const tasks = `tasks: {look: {run: 'test -r "$STATE/../home/tideway.db"'}}`
	s.writeDag("own", tasks)
	s.write("upload/guest.yaml", tasks)
	p := s.start()
	s.cli("deploy", s.path("upload"), "--project", "upload")
	s.trigger("own").ends(models.RunSuccess)
	assert.Contains(t, s.trigger("upload.guest").ends(models.RunFailed).Tasks[0].Reason, "--confine off")

	p.stop()
	s.start("--confine", "off")
	s.trigger("upload.guest").ends(models.RunSuccess)
}
