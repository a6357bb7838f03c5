package tool

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

type arguments []string

func (a *arguments) add(args ...string) { *a = append(*a, args...) }

// option adds a name and its value, unless the value is empty.
func (a *arguments) option(name, value string) {
	if value != "" {
		a.add(name, value)
	}
}

func (a *arguments) list(name string, values []string) { a.option(name, strings.Join(values, ",")) }

func (a *arguments) each(name string, values []string) {
	for _, value := range values {
		a.add(name, value)
	}
}

// checkOperand checks a value that stands alone on a command line, where a leading - would make an option of it.
func checkOperand(what, value string) error {
	switch {
	case strings.TrimSpace(value) == "":
		return fmt.Errorf("%s is empty: give it a value", what)
	case strings.HasPrefix(value, "-"):
		return fmt.Errorf("%s is %.60q, which would be taken for an option: it may not begin with -", what, value)
	default:
		return nil
	}
}

func checkPairs(what string, pairs []string) error {
	for _, pair := range pairs {
		if strings.Index(pair, "=") < 1 {
			return fmt.Errorf("%s %.60q has no name and value: write NAME=VALUE", what, pair)
		}
	}
	return nil
}

var plainWord = lazy.Regexp(`^[\w%+,./:@-][\w%+,./:=@-]*$`)

// Quote returns a command line that a POSIX shell splits into exactly these words.
func Quote(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		// A first word with = would be an assignment.
		if !plainWord().MatchString(word) || i == 0 && strings.Contains(word, "=") {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
