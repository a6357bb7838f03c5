package job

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
