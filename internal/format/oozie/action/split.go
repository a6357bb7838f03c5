package action

import (
	"errors"
	"strings"
	"unicode"
)

// SplitWords splits text into words, honouring quotes and backslashes as a shell does. It expands nothing.
func SplitWords(text string) (words []string, err error) {
	var word strings.Builder
	var quote rune
	var begun, escaped bool
	for _, c := range text + " " {
		switch {
		case escaped:
			if quote == '"' && !strings.ContainsRune("\"\\$`\n", c) {
				word.WriteByte('\\')
			}
			if escaped = false; c != '\n' {
				word.WriteRune(c)
				begun = true
			}
		case c == '\\' && quote != '\'':
			escaped = true
		case quote != 0 && c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote, begun = c, true
		case quote != 0 || !unicode.IsSpace(c):
			word.WriteRune(c)
			begun = true
		case begun:
			words, begun = append(words, word.String()), false
			word.Reset()
		}
	}
	if begun {
		return nil, errors.New("it ends inside a quote, or with a backslash: close the quote, or put a backslash before it")
	}
	return words, nil
}
