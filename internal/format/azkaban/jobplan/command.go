package jobplan

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/tool"
)

// CommandKey returns the key of a job's command: command for number 0, then command.1 and so on.
func CommandKey(number int) string {
	if number == 0 {
		return "command"
	}
	return "command." + strconv.Itoa(number)
}

// commands splits the properties command, command.1 and so on. Like Azkaban, it stops at the first missing number.
func (b commandBuilder) commands() ([][]string, error) {
	var commands [][]string
	for {
		key := CommandKey(len(commands))
		line, ok := b.props[key]
		if !ok && len(commands) > 0 {
			return commands, nil
		}
		args := SplitCommand(line)
		if len(args) == 0 {
			return nil, errorf(key, "it is missing or empty; set it to the program to run and its arguments")
		}
		commands = append(commands, args)
	}
}

// interpreter returns the command builder for the job type python or ruby. The program is the type's name, unless the
// job sets a property of that name, as in python=/usr/bin/python3.
func interpreter(name string) func(commandBuilder) ([][]string, error) {
	return func(b commandBuilder) ([][]string, error) { return b.interpreted(name, cmp.Or(b.props[name], name)) }
}

func (b commandBuilder) script() ([][]string, error) {
	program, err := b.props.required("executable", "the program that runs the script")
	if err != nil {
		return nil, err
	}
	return b.interpreted("executable", program)
}

// interpreted returns the command of a python, ruby or script job, which gets every other property as --key value.
func (b commandBuilder) interpreted(programKey, program string) ([][]string, error) {
	script, err := b.props.required("script", "the file to run")
	if err != nil {
		return nil, err
	}
	args := []string{program, script}
	for key, value := range b.props.withPrefix("") {
		if key != "type" && key != "script" && key != programKey {
			args = append(args, "--"+key, value)
		}
	}
	return [][]string{args}, nil
}

func (b commandBuilder) javaProcess() ([][]string, error) {
	class, err := b.props.required("java.class", "the class with the main method")
	if err != nil {
		return nil, err
	}
	classpath, err := b.classpath()
	if err != nil {
		return nil, err
	}
	args := slices.Concat(
		SplitCommand(b.props["global.jvm.args"]),
		[]string{
			"-Dazkaban.flowid=" + b.info.Flow,
			"-Dazkaban.execid=" + strconv.FormatInt(b.info.ExecutionID, 10),
			"-Dazkaban.jobid=" + b.info.JobID,
		},
		SplitCommand(b.props["jvm.args"]),
		[]string{
			"-Xms" + cmp.Or(strings.TrimSpace(b.props["Xms"]), "64M"),
			"-Xmx" + cmp.Or(strings.TrimSpace(b.props["Xmx"]), "256M"),
			"-cp", classpath,
		},
		SplitCommand(class),
		SplitCommand(b.props["main.args"]),
	)
	return b.useTool(tool.Invocation{Program: tool.JavaProgram, Args: args}, args), nil
}

// classpath builds the value of -cp. It leaves lib/* as it is, since java expands that itself.
func (b commandBuilder) classpath() (string, error) {
	own := java.SplitList(b.props["classpath"])
	entries := append(java.SplitList(b.props["global.classpaths"]), own...)
	for i, entry := range entries {
		// Quotes are removed, as when Azkaban splits its command line, but a space does not end the path.
		entries[i] = strings.Join(SplitCommand(entry), " ")
	}
	if len(own) == 0 {
		jars, err := b.files.jars("classpath", "*.jar")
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

// SplitCommand cuts a command line into arguments exactly as Azkaban does, which is not
// as a shell does. Only spaces separate. Quotes of either kind group and are
// removed, an unclosed one runs to the end, empty arguments are dropped and a
// backslash is an ordinary character.
func SplitCommand(command string) (args []string) {
	var arg []byte
	var quote byte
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
