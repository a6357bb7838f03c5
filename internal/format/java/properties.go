package java

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/tideway-scheduler/tideway/internal/dag"
)

// Property is a value as written, and the position of its key.
type Property struct {
	Value string
	At    dag.Position
}

type Properties map[string]Property

// Values returns a copy without the positions.
func (p Properties) Values() map[string]string {
	values := make(map[string]string, len(p))
	for key, property := range p {
		values[key] = property.Value
	}
	return values
}

// blanks are the white space of a properties file.
const blanks = " \t\f"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// DecodeText strips a byte order mark and turns every line end into \n. Bytes that are not UTF-8 are kept, because
// they are harmless in a comment and only the caller knows where the comments are.
func DecodeText(content []byte) string {
	// The decoder replaces input that it cannot decode, so there is no error to handle.
	decoded, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), content)
	return lineEnds.Replace(string(decoded))
}

// ReadProperties parses a properties file as java.util.Properties does, and also records the line of each key for error
// messages. The file must be UTF-8, except in comments. An invalid value is kept as far as it can be read, so that its
// absence causes no second error.
//
// The library magiconair/properties is no substitute: it records no lines, and reads a continued line in a CRLF file
// differently from Java.
func ReadProperties(path string, content []byte) (properties Properties, errs []dag.Problem) {
	text := DecodeText(content)
	properties = Properties{}
	// entry collects the continued lines of one key, and start is the position of the first.
	var entry strings.Builder
	var start dag.Position
	at := dag.Position{File: path}
	// The added empty line ends an entry that the last line would continue.
	for line := range strings.SplitSeq(text+"\n", "\n") {
		at.Line++
		line = strings.TrimLeft(line, blanks)
		if entry.Len() == 0 {
			if line == "" || line[0] == '#' || line[0] == '!' {
				continue
			}
			start = at
		}
		if !utf8.ValidString(line) {
			errs = append(errs, dag.Problem{Position: at, Message: "this line is not UTF-8 text: save the file as UTF-8"})
			line = strings.ToValidUTF8(line, "\uFFFD")
		}
		if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
			entry.WriteString(line[:len(line)-1])
			continue
		}
		entry.WriteString(line)
		rawKey, rawValue := splitEntry(entry.String())
		entry.Reset()
		key, keyOK := Unescape(rawKey)
		value, valueOK := Unescape(rawValue)
		if !keyOK || !valueOK {
			errs = append(errs, dag.Problem{Position: start, Message: `\u is not followed by four hexadecimal digits: write \\ for a backslash, as in C:\\users`})
		}
		properties[key] = Property{Value: value, At: start}
	}
	return properties, errs
}

// splitEntry splits an entry at the first =, : or blank that is not escaped.
func splitEntry(entry string) (key, value string) {
	for i := 0; i < len(entry); i++ {
		switch entry[i] {
		case '\\':
			i++
		case '=', ':', ' ', '\t', '\f':
			value = strings.TrimLeft(entry[i:], blanks)
			if value != "" && (value[0] == '=' || value[0] == ':') {
				value = strings.TrimLeft(value[1:], blanks)
			}
			return entry[:i], value
		}
	}
	return entry, ""
}

var controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f'}

// Unescape resolves backslashes, and reports whether every \u was well formed.
func Unescape(text string) (unescaped string, ok bool) {
	if !strings.Contains(text, `\`) {
		return text, true
	}
	// A character beyond U+FFFF is written as two escapes, so the text is put together as UTF-16.
	units := make([]uint16, 0, len(text))
	ok = true
	runes := []rune(text)
	for i := 0; i < len(runes); i++ {
		r := runes[i]
		if r == '\\' && i+1 < len(runes) {
			i++
			r = runes[i]
			if control, found := controlEscapes[r]; found {
				r = control
			} else if r == 'u' {
				digits := string(runes[i+1 : min(i+5, len(runes))])
				if unit, err := strconv.ParseUint(digits, 16, 16); err == nil && len(digits) == 4 {
					units = append(units, uint16(unit))
					i += 4
					continue
				}
				ok = false
			}
		}
		units = utf16.AppendRune(units, r)
	}
	return string(utf16.Decode(units)), ok
}

// EncodeProperties returns a properties file in ASCII, sorted by key.
func EncodeProperties(values map[string]string) []byte {
	var out []byte
	for _, key := range slices.Sorted(maps.Keys(values)) {
		out = append(appendEscaped(out, key, true), '=')
		out = append(appendEscaped(out, values[key], false), '\n')
	}
	return out
}

func appendEscaped(out []byte, text string, isKey bool) []byte {
	for i, unit := range utf16.Encode([]rune(text)) {
		switch control := strings.IndexRune("\t\n\r\f", rune(unit)); {
		case control >= 0:
			out = append(out, '\\', "tnrf"[control])
		case unit < ' ' || unit > '~':
			out = fmt.Appendf(out, `\u%04X`, unit)
		case strings.ContainsRune(`\=:#!`, rune(unit)), unit == ' ' && (isKey || i == 0):
			out = append(out, '\\', byte(unit))
		default:
			out = append(out, byte(unit))
		}
	}
	return out
}
