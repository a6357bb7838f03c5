package tool

// Command is any program, by its name on PATH or by its path.
type Command struct {
	Program string
	Args    []string
}

func (c Command) Invocation() (Invocation, error) {
	return Invocation{Program: Program(c.Program), Args: c.Args, Passwords: passwordsIn(c.Args)}, checkOperand("the program", c.Program)
}

// Clone is a new copy of a git repository.
type Clone struct {
	URI, Branch, Folder string
	// Identity is the file of a private key for ssh.
	Identity string
}

func (c Clone) Invocation() (Invocation, error) {
	args := arguments{"clone"}
	args.option("-b", c.Branch)
	args.add("--", c.URI, c.Folder)
	in := Invocation{Program: GitProgram, Args: args, Passwords: passwordsIn(args), Env: map[string]string{"GIT_TERMINAL_PROMPT": "0"}}
	if c.Identity != "" {
		in.Env["GIT_SSH_COMMAND"] = Quote("ssh", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", c.Identity)
	}
	return in, checkOperand("the repository", c.URI)
}
