package secret

import (
	"cmp"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/tideway-scheduler/tideway/internal/lazy"
)

// Patterns are used in place of url.Parse, which rejects many URLs that programs accept, such as one with several hosts
// or a bare % in a password. Each is compiled when it is first needed, since every built-in step starts this binary.
var (
	// loginPattern matches "user:password" alone, or before the @ of a URL or of a MySQL address.
	loginPattern = lazy.Regexp(`^(?:[\w+.:-]+://[^\s:/]*:(\S+)@|[\w.@-]+:([^\s/]\S*)@|[\w.@-]+:([^\s/@:]*[^\s/@:\d][^\s/@:]*)$)`)
	// settingPattern matches a credential by its name, in a query, a connection string, a file of settings or JSON.
	settingPattern = lazy.Regexp(`(?i)(?:pass|passwd|password|passphrase|pwd|secret|token|key|sig|signature)"?\s*[=:]\s*(?:"((?:[^"\\]|\\.)*)"|'([^']*)'|([^\s&;,"'{[]+))`)
	// headerPattern matches the value of an Authorization header.
	headerPattern = lazy.Regexp(`(?i)^(?:authorization: *)?(?:bearer|basic|token) +(\S+)$`)

	// passwordPattern matches the password of a URL within a text, but not the port of a URL with an @ in its path.
	passwordPattern = lazy.Regexp(`(://[^\s:/?#"[]*:)(?:\d*[^\s\d/]\S*|\d+|/\S*)(@)|((?i:[?&;](?:password|pwd))=)[^\s&;"']+`)
)

// HidePasswords masks the password of every URL in a message, whether or not that is a known secret.
func HidePasswords(message string) string {
	if !strings.Contains(message, "://") {
		return message
	}
	return passwordPattern().ReplaceAllStringFunc(message, func(match string) string {
		// Error messages use this literal text to show the form of a URL, so it is not masked.
		if strings.EqualFold(match, "://user:password@") {
			return match
		}
		return passwordPattern().ReplaceAllString(match, "${1}${3}"+Mask+"${2}")
	})
}

// credentialsIn returns the credentials within a secret, since a program that takes the secret apart prints those alone.
func credentialsIn(value string) []string {
	value = strings.TrimSpace(value)
	parts := credentialsInURL(value)
	for _, pattern := range []*regexp.Regexp{loginPattern(), settingPattern(), headerPattern()} {
		for _, groups := range pattern.FindAllStringSubmatch(value, -1) {
			parts = append(parts, cmp.Or(groups[1:]...))
		}
	}
	for _, part := range parts {
		if decoded, err := url.PathUnescape(part); err == nil {
			parts = append(parts, decoded)
		}
	}
	return parts
}

// credentialsInURL treats everything in an HTTP URL but its host as a credential, since a webhook's token may be anywhere.
func credentialsInURL(value string) []string {
	address, err := url.Parse(value)
	if err != nil || address.Scheme != "http" && address.Scheme != "https" {
		return nil
	}
	password, _ := address.User.Password()
	path := strings.TrimRight(address.EscapedPath(), "/")
	parts := []string{password, address.RawQuery}
	if len(path) >= shortestToken {
		parts = append(parts, path)
	} else if path != "" {
		// On its own, a path such as /api would be masked in every other URL too.
		parts = append(parts, address.Host+path)
	}
	words := strings.Join([]string{address.User.Username(), path, address.RawQuery, address.Fragment}, "/")
	for word := range strings.FieldsFuncSeq(words, func(c rune) bool { return strings.ContainsRune("/&=", c) }) {
		if looksRandom(word) {
			parts = append(parts, word)
		}
	}
	return parts
}

const shortestToken = 8

// looksRandom tells a token from a word such as "services", which must stay readable in a log.
func looksRandom(word string) bool {
	const longestWord = 15
	return len(word) > longestWord || len(word) >= shortestToken && strings.ContainsFunc(word[1:], func(c rune) bool {
		return unicode.IsDigit(c) || unicode.IsUpper(c)
	})
}
