package azkabanapi

import (
	"bytes"
	"encoding/json"
	"strings"
)

// prettyJSON formats JSON as Azkaban's library, Jackson, does, because scripts parse it with grep. Each key has its own
// line and a space before its colon, and lists stay on one line.
func prettyJSON(value object) string {
	var compact bytes.Buffer
	encoder := json.NewEncoder(&compact)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // It holds only text, numbers, lists and objects.

	var out strings.Builder
	var open []byte
	depth, inString, text := 0, false, bytes.TrimSpace(compact.Bytes())
	newLine := func() { out.WriteString("\n" + strings.Repeat("  ", depth)) }
	for i := 0; i < len(text); i++ {
		switch char := text[i]; {
		case inString && char == '\\':
			out.Write(text[i : i+2])
			i++
		case inString || char == '"':
			out.WriteByte(char)
			inString = inString != (char == '"')
		case bytes.HasPrefix(text[i:], []byte("{}")), bytes.HasPrefix(text[i:], []byte("[]")):
			out.Write([]byte{char, ' ', text[i+1]})
			i++
		case char == '{':
			open, depth = append(open, char), depth+1
			out.WriteByte(char)
			newLine()
		case char == '}':
			open, depth = open[:len(open)-1], depth-1
			newLine()
			out.WriteByte(char)
		case char == '[':
			open = append(open, char)
			out.WriteString("[ ")
		case char == ']':
			open = open[:len(open)-1]
			out.WriteString(" ]")
		case char == ',' && open[len(open)-1] == '{':
			out.WriteByte(char)
			newLine()
		case char == ',':
			out.WriteString(", ")
		case char == ':':
			out.WriteString(" : ")
		default:
			out.WriteByte(char)
		}
	}
	return out.String()
}
