package tool

// Sqoop is one run of a Sqoop tool.
type Sqoop struct {
	// Command is the tool, such as import.
	Command string
	Generic
	Args []string
}

// Invocation implements Tool.
func (s Sqoop) Invocation() (Invocation, error) {
	in := s.invocation(SqoopProgram, []string{s.Command}, s.Args)
	in.Relation = Driven
	return in, operand("the Sqoop command", s.Command)
}
