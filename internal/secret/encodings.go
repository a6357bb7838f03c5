package secret

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// encodingsOf returns the texts that give a secret away: the secret and the credentials in it, as programs commonly
// quote or encode them.
func encodingsOf(value string) []string {
	var encodings []string
	for _, part := range distinct(append(credentialsIn(value), value, strings.TrimSpace(value))) {
		// The JSON forms are also shell-quoted, since a traced script that sends JSON prints them that way.
		for _, text := range distinct(append(inJSON(part), part)) {
			encodings = append(append(encodings, text), inShell(text)...)
		}
		encodings = slices.Concat(encodings, inURL(part), inBase64(part), inOtherQuotes(part))
	}
	for line := range strings.Lines(value) {
		encodings = append(encodings, strings.TrimSpace(line))
	}
	return distinct(encodings)
}

// distinct drops the texts that are repeated or too short to mask.
func distinct(texts []string) []string {
	slices.Sort(texts)
	return slices.DeleteFunc(slices.Compact(texts), func(text string) bool { return len(text) < Shortest })
}

func unquoted[T ~string](quoted T) string { return string(quoted[1 : len(quoted)-1]) }

// escape replaces each character c of text by with(c), unless that returns "".
func escape(text string, with func(rune) string) string {
	var out strings.Builder
	for _, c := range text {
		if escaped := with(c); escaped != "" {
			out.WriteString(escaped)
		} else {
			out.WriteRune(c)
		}
	}
	return out.String()
}

func backslashed(text, special string) string {
	return escape(text, func(c rune) string {
		if strings.ContainsRune(special, c) {
			return `\` + string(c)
		}
		return ""
	})
}

// inJSON returns text as in a JSON string, also from the encoders that escape HTML, non-ASCII characters or slashes.
func inJSON(text string) []string {
	// A string always encodes.
	forHTML, _ := json.Marshal(text)
	plain, _ := dag.EncodeValue(text)
	ascii := escape(unquoted(plain), func(c rune) (escaped string) {
		if c >= utf8.RuneSelf {
			for _, unit := range utf16.AppendRune(nil, c) {
				escaped += fmt.Sprintf(`\u%04x`, unit)
			}
		}
		return escaped
	})
	return []string{unquoted(plain), unquoted(string(forHTML)), ascii, backslashed(ascii, "/")}
}

// inShell returns text as set -x, printf %q and export -p print it.
func inShell(text string) []string {
	return []string{
		strings.ReplaceAll(text, "'", `'\''`), strings.ReplaceAll(text, "'", `'"'"'`),
		backslashed(text, "\"$`\\"), backslashed(text, " !\"$&'()*,;<>?[\\]^`{|}"),
		inDollarQuotes(text, utf8.MaxRune), inDollarQuotes(text, '~'),
	}
}

// inDollarQuotes returns what bash writes between $' and '. Bash escapes the characters above lastPrinted, which
// depends on its locale.
func inDollarQuotes(text string, lastPrinted rune) string {
	const special, letters = "\a\b\t\n\v\f\r\x1b'\\", `abtnvfrE'\`
	return escape(text, func(c rune) (escaped string) {
		if at := strings.IndexRune(special, c); at >= 0 {
			return `\` + letters[at:at+1]
		}
		if c > lastPrinted || !strconv.IsGraphic(c) {
			for _, b := range []byte(string(c)) {
				escaped += fmt.Sprintf(`\%03o`, b)
			}
		}
		return escaped
	})
}

func inURL(text string) []string {
	strict := strings.ReplaceAll(url.QueryEscape(text), "+", "%20")
	return []string{
		url.QueryEscape(text), strict, strings.ReplaceAll(strict, "%2F", "/"),
		url.PathEscape(text), new(url.URL{Path: text}).EscapedPath(), url.User(text).String(),
	}
}

// inBase64 returns text as it appears within a longer encoded text, such as the "user:password" of a Basic header.
// Base64 takes three bytes at a time, so the encoding depends on whether 0, 1 or 2 bytes of a group come before text.
func inBase64(text string) (encodings []string) {
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), text...))
		// The first and the last character may share their six bits with a neighbour of the text.
		first, last := (8*before+5)/6, 8*(before+len(text))/6
		for _, encoding := range []string{encoded[first:last], encoded[first:]} {
			encodings = append(encodings, encoding, strings.NewReplacer("+", "-", "/", "_").Replace(encoding))
		}
		if before == 0 {
			// These are the lengths at which base64 and openssl break their lines.
			encodings = append(encodings, wrapped(encoded[:last], 76), wrapped(encoded[:last], 64))
		}
	}
	return encodings
}

func wrapped(text string, width int) string {
	return string(bytes.Join(slices.Collect(slices.Chunk([]byte(text), width)), []byte("\n")))
}

// inOtherQuotes returns text as in the strings of Go, Python and SQL, and as in HTML or XML.
func inOtherQuotes(text string) []string {
	return []string{
		unquoted(strconv.Quote(text)), backslashed(text, `\`), strings.ReplaceAll(text, "'", "''"),
		html.EscapeString(text), strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;").Replace(text),
	}
}
