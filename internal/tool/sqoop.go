package tool

import (
	"fmt"
	"strings"
)

// Sqoop is one run of a Sqoop tool.
type Sqoop struct {
	// Command is the tool, such as import.
	Command string
	Generic
	Args []string
}

// Invocation keeps the passwords off the command line.
func (s Sqoop) Invocation() (Invocation, error) {
	in := s.invocation(SqoopProgram, []string{s.Command}, s.Args)
	in.Relation = Driven
	// Sqoop reads any argument from a file of options as it does from the command line, but a line at a time.
	var args arguments
	for i, arg := range in.Args {
		if mask(arg, in.Passwords) != arg && !strings.ContainsAny(arg, "\r\n") && i > 0 {
			args.add("--options-file", in.inFile(fmt.Sprint("option-", i), `"`+arg+`"`))
		} else {
			args.add(arg)
		}
	}
	in.Args = args
	return in, operand("the Sqoop command", s.Command)
}
