package job

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

// commands stops at the first gap: a command.2 without a command.1 has never run.
func (l launch) commands() ([][]string, error) {
	var commands [][]string
	for key := "command"; ; key = "command." + strconv.Itoa(len(commands)) {
		line, ok := l.props[key]
		if !ok && len(commands) > 0 {
			return commands, nil
		}
		args := Split(line)
		if len(args) == 0 {
			return nil, errorf(key, "it is missing or empty; set it to the program to run and its arguments")
		}
		commands = append(commands, args)
	}
}

func (l launch) python() ([][]string, error) {
	return l.interpreted("python", cmp.Or(l.props["python"], "python"))
}

func (l launch) ruby() ([][]string, error) {
	return l.interpreted("ruby", cmp.Or(l.props["ruby"], "ruby"))
}

func (l launch) script() ([][]string, error) {
	program, err := l.props.required("executable", "the program that runs the script")
	if err != nil {
		return nil, err
	}
	return l.interpreted("executable", program)
}

// interpreted passes the script every other property as --key value.
func (l launch) interpreted(programKey, program string) ([][]string, error) {
	script, err := l.props.required("script", "the file to run")
	if err != nil {
		return nil, err
	}
	args := []string{program, script}
	for key, value := range l.props.under("") {
		if key != "type" && key != "script" && key != programKey {
			args = append(args, "--"+key, value)
		}
	}
	return [][]string{args}, nil
}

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

// Split cuts a command line into arguments exactly as Azkaban does, which is not
// as a shell does. Only spaces separate. Quotes of either kind group and are
// removed, an unclosed one runs to the end, empty arguments are dropped and a
// backslash is an ordinary character.
func Split(command string) []string {
	var (
		args  []string
		arg   []byte
		quote byte
	)
	finish := func() {
		if len(arg) > 0 {
			args = append(args, string(arg))
			arg = arg[:0]
		}
	}
	for _, c := range []byte(command) {
		switch {
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c == ' ':
			finish()
		default:
			arg = append(arg, c)
		}
	}
	finish()
	return args
}
