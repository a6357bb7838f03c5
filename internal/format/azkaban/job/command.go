package job

import (
	"cmp"
	"strconv"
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
