package action

import (
	"strings"

	"github.com/tideway-scheduler/tideway/internal/tool"
)

func (a *action) ssh() (tool.Tool, error) {
	// In Oozie the remote shell takes the quotes away, and a script then cuts at every space.
	joined := strings.Join(a.Body.Texts("args"), " ")
	if words, err := SplitWords(joined); err == nil {
		joined = strings.Join(words, " ")
	}
	return tool.SSH{Host: a.Body.TextOf("host"), Command: a.Body.TextOf("command"), Args: append(strings.Fields(joined), a.Body.Texts("arg")...)}, nil
}
