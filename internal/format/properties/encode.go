package properties

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf16"
)

// Encode returns a file in ASCII, sorted by key.
func Encode(values map[string]string) []byte {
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
