package tool

import (
	"fmt"
	"strings"
)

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
	// An argument with a password goes into a file of options. Sqoop reads that a line at a time, so an argument with a
	// line break has to stay on the command line.
	var args arguments
	for i, arg := range in.Args {
		if mask(arg, in.Passwords) != arg && !strings.ContainsAny(arg, "\r\n") && i > 0 {
			args.add("--options-file", in.inFile(fmt.Sprint("option-", i), `"`+arg+`"`))
		} else {
			args.add(arg)
		}
	}
	in.Args = args
	return in, checkOperand("the Sqoop command", s.Command)
}
