package dag

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxNameLength bounds, in characters, the ids of DAGs and tasks and the names of pools and queues.
const MaxNameLength = 250

// CheckName returns why name cannot be an id, or nil.
func CheckName(name string) error {
	if strings.Trim(name, ".") == "" {
		return fmt.Errorf("%q is not a name: use letters, digits, _, - and ., with more than dots", name)
	}
	if length := utf8.RuneCountInString(name); length > MaxNameLength {
		return fmt.Errorf("%.20q... has %d characters: use at most %d", name, length, MaxNameLength)
	}
	for _, r := range name {
		if !IsNameRune(r) {
			return fmt.Errorf("%q holds %q: use only letters, digits, _, - and .", name, r) //nolint:revive,staticcheck // The dot is one of the characters.
		}
	}
	return nil
}

// IsNameRune reports whether an id may hold r. Combining marks are allowed, since many scripts write letters with them.
func IsNameRune(r rune) bool {
	return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) || strings.ContainsRune("_-.", r)
}

// SanitizeName puts _ in place of each character that an id cannot hold.
func SanitizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if IsNameRune(r) {
			return r
		}
		return '_'
	}, name)
}
