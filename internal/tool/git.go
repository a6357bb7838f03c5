package tool

// Clone is a new copy of a git repository.
type Clone struct {
	URI, Branch, Folder string
	// Identity is the file of a private key for ssh.
	Identity string
}

// Invocation implements Tool.
func (c Clone) Invocation() (Invocation, error) {
	args := arguments{"clone"}
	args.option("-b", c.Branch)
	args.add("--", c.URI, c.Folder)
	in := Invocation{Program: GitProgram, Args: args, Passwords: passwordsIn(args), Env: map[string]string{"GIT_TERMINAL_PROMPT": "0"}}
	if c.Identity != "" {
		in.Env["GIT_SSH_COMMAND"] = Quote("ssh", "-o", "BatchMode=yes", "-o", "IdentitiesOnly=yes", "-i", c.Identity)
	}
	return in, operand("the repository", c.URI)
}
