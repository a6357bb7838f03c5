//go:build linux

package e2e

import (
	"context"
	"net/http"
	"os/exec"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestACurlScriptDeploysRunsAndSchedulesThroughTheAjaxAPI(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip("curl is not installed")
	}
	inBothModes(t, func(t *testing.T, s *site) {
		const listen = "--azkaban-listen=127.0.0.1:0"
		var server *process
		if s.isCluster() {
			s.start()
			plain := s.spawn("server")
			plain.logged("link")
			assert.NotContains(t, plain.log(), "azkaban_url", "it is off by default")
			server = s.spawn("server", listen)
		} else {
			server = s.start(listen)
		}
		url := server.logged("azkaban_url")
		s.cli("users", "create", "ann", "--role", "write")
		s.feed(dummySecret, "users", "password", "ann")
		s.writeZip("sales.zip", map[string]string{
			"daily.job": "type=noop\ndependencies=inner\n",
			"inner.job": "type=flow\nflow.name=greet\n",
			"greet.job": "type=command\ncommand=echo hello ${who} from version ${azkaban.flow.projectversion}\n",
		})

		ctx, cancel := context.WithTimeout(t.Context(), waitTimeout)
		defer cancel()
		out, err := exec.CommandContext(ctx, "bash", "testdata/ajax.sh", url, dummySecret, s.path("sales.zip")).CombinedOutput()
		require.NoError(t, err, "%s", out)
		assert.Equal(t, []string{
			"create: success", "version: 1", "run: SUCCEEDED", `log: hello &lt;ann&gt; from version 1\n`,
			"version: 2", "cron: * * * ? * *", "sla: 90m", `log: hello cron from version 2\n`, "flow daily removed from Schedules.",
		}, strings.Split(strings.TrimSpace(string(out)), "\n"))

		audit := s.cli("audit")
		for _, action := range []string{"project.create", "project.deploy", "run.trigger", "schedule.set", "schedule.limits", "schedule.remove"} {
			assert.Regexp(t, `ann .*`+action, audit)
		}
		_, body := s.fetch(server.logged("url")+"manager?ajax=getProjectId&project=sales", "")
		assert.NotContains(t, body, `"session"`, "the main address does not serve it")
		status, _ := s.fetch(url+"/readyz", "")
		assert.Equal(t, http.StatusOK, status)
	})
}
