package proc

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestHelpersAreKnownByTheirCommandLine(t *testing.T) {
	for line, want := range map[string]bool{
		"gpg-agent --homedir /home/etl/.gnupg --use-standard-socket --daemon": true,
		"/usr/bin/ssh-agent":                                                             true,
		"ssh: /home/etl/.ssh/master [mux]":                                               true,
		"/usr/lib/git-core/git gc --auto --no-quiet":                                     true,
		"/usr/lib/git-core/git credential-cache--daemon /sock":                           true,
		"/opt/jdk/bin/java -Xmx1g org.gradle.launcher.daemon.bootstrap.GradleDaemon 8.5": true,
		"":                         false,
		"ssh -f host ./load.sh":    false,
		"git gc":                   false,
		"git push":                 false,
		"java -jar load.jar":       false,
		"bash ./load.sh ssh-agent": false,
		"./ssh-agent-report":       false,
	} {
		assert.Equal(t, want, isHelperCommand(strings.Fields(line)), line)
	}
}
