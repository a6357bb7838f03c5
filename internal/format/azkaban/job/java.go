package job

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func (l launch) javaProcess() ([][]string, error) {
	class, err := l.props.required("java.class", "the class with the main method")
	if err != nil {
		return nil, err
	}
	classpath, err := l.classpath()
	if err != nil {
		return nil, err
	}
	args := slices.Concat(
		Split(l.props["global.jvm.args"]),
		[]string{
			"-Dazkaban.flowid=" + l.facts.Flow,
			"-Dazkaban.execid=" + strconv.FormatInt(l.facts.ExecutionID, 10),
			"-Dazkaban.jobid=" + l.facts.JobID,
		},
		Split(l.props["jvm.args"]),
		[]string{
			"-Xms" + cmp.Or(strings.TrimSpace(l.props["Xms"]), "64M"),
			"-Xmx" + cmp.Or(strings.TrimSpace(l.props["Xmx"]), "256M"),
			"-cp", classpath,
		},
		Split(class),
		Split(l.props["main.args"]),
	)
	return l.use(tool.Invocation{Program: tool.JavaProgram, Args: args}, args), nil
}

// classpath leaves lib/* as it is, since java expands that itself.
func (l launch) classpath() (string, error) {
	own := l.props.list("classpath")
	entries := append(l.props.list("global.classpaths"), own...)
	for i, entry := range entries {
		// Quotes go, as they do when Azkaban splits its line; a space does not end the path.
		entries[i] = strings.Join(Split(entry), " ")
	}
	if len(own) == 0 {
		jars, err := l.files.jars("classpath", "*.jar")
		if err != nil {
			return "", err
		}
		entries = append(entries, jars...)
	}
	if len(entries) == 0 {
		return "", errorf("classpath", "it is not set and the working directory has no jar; set it, for example to lib/*")
	}
	return strings.Join(entries, ":"), nil
}
