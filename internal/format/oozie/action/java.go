package action

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func (a *action) java() (tool.Tool, error) {
	options, err := a.javaOptions()
	return tool.Java{
		Class: a.Body.TextOf("main-class"), Options: options, Args: a.Body.Texts("arg"),
		Classpath: []string{a.dir, a.dir + "/*"}, Hadoop: tool.WithHadoopIfInstalled,
		Properties: tool.Properties{
			"oozie.action.conf.xml": a.configurationFile(), "oozie.action.output.properties": a.outputFile(),
			"oozie.job.id": a.JobID, "oozie.action.id": a.JobID + "@" + a.Name,
		},
	}, err
}

// javaOptions reads both forms alike, since Oozie joins them into one line for a shell.
func (a *action) javaOptions() ([]string, error) {
	options, err := SplitWords(strings.Join(a.Body.Texts("java-opts", "java-opt"), " "))
	return options, coded(codeMainThrew, "java-opts", err)
}
