package tool

import (
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Mask is shown in place of a password.
const Mask = "***"

var embeddedPassword = lazy.Regexp(`(?i)password=([^;&]+)|://[^/:@]*:([^/@]+)@`)

// passwordsIn finds the passwords that follow --password or one of ownOptions, and those within properties and URLs.
func passwordsIn(args []string, ownOptions ...string) (passwords []string) {
	options := append([]string{"--password", "-password"}, ownOptions...)
	for i, arg := range args {
		if i > 0 && arg != "" && slices.Contains(options, args[i-1]) {
			passwords = append(passwords, arg)
		}
		for _, match := range embeddedPassword().FindAllStringSubmatch(arg, -1) {
			passwords = append(passwords, match[1]+match[2])
		}
	}
	return passwords
}

// mask hides the passwords in one argument. It replaces them only where a password can stand, since a short password
// may also occur as ordinary text.
func mask(arg string, passwords []string) string {
	for _, password := range passwords {
		if arg == password || arg == `"`+password+`"` {
			return Mask
		} else if password != "" {
			arg = strings.NewReplacer("="+password, "="+Mask, ":"+password+"@", ":"+Mask+"@").Replace(arg)
		}
	}
	return arg
}

// Shown returns the command line for people to read, with passwords masked. An argument that stands for a private file
// is shown as <file: CONTENT>, and the script that ssh gets on standard input is shown as the last argument.
func (in Invocation) Shown() []string {
	shown := []string{string(in.Program)}
	for _, arg := range in.Args {
		if content, isFile := in.Files[arg]; isFile {
			arg = "<file: " + strings.TrimSpace(mask(content, in.Passwords)) + ">"
		} else if url, isURL := in.Env[beelineURLPrefix+arg]; isURL {
			arg = "<variable: " + mask(url, in.Passwords) + ">"
		} else {
			arg = mask(arg, in.Passwords)
		}
		shown = append(shown, arg)
	}
	if in.Remote != nil {
		shown = append(shown, in.Remote.shown(in.Passwords))
	}
	return shown
}
