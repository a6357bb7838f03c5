package tool

// Command is any program, by its name on PATH or by its path.
type Command struct {
	Program string
	Args    []string
}

// Invocation implements Tool.
func (c Command) Invocation() (Invocation, error) {
	return Invocation{Program: Program(c.Program), Args: c.Args, Passwords: passwordsIn(c.Args)}, operand("the program", c.Program)
}
