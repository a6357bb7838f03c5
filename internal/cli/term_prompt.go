package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/term"

	"github.com/tideway-scheduler/tideway/internal/auth"
	"github.com/tideway-scheduler/tideway/internal/ops"
)

// readHidden reads a password or a secret. On a terminal it prompts without echo. Otherwise it reads all of standard
// input, and drops one final line break.
func (a *app) readHidden(prompt string) (string, error) {
	var content []byte
	var err error
	if isTerminal(a.stdin) {
		fmt.Fprint(a.stderr, prompt+": ")
		content, err = term.ReadPassword(int(a.stdin.Fd()))
		fmt.Fprintln(a.stderr)
	} else {
		// One byte past the limit is enough for the server to refuse the value.
		content, err = io.ReadAll(io.LimitReader(a.stdin, ops.MaxSecretSize+int64(len("\uFEFF\r\n"))+1))
	}
	text := strings.TrimPrefix(string(content), "\uFEFF")
	if line, ends := strings.CutSuffix(text, "\n"); ends {
		text = strings.TrimSuffix(line, "\r")
	}
	return text, cmp.Or(err, checkText("standard input", text))
}

// readNewPassword asks for the password twice on a terminal.
func (a *app) readNewPassword() (string, error) {
	password, err := a.readHidden("New password")
	if err = cmp.Or(err, auth.CheckPassword(password)); err != nil || !isTerminal(a.stdin) {
		return password, err
	}
	if again, err := a.readHidden("The same again"); err != nil || again != password {
		return "", cmp.Or(err, errors.New("the two passwords differ, so none is set"))
	}
	return password, nil
}
