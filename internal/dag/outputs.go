package dag

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/tideway-scheduler/tideway/models"
)

const severalLinesFix = "for a value of several lines, write KEY<<END, then its lines, then END"

// ParseOutputs reads key=value lines and KEY<<END blocks, or one JSON object. It returns "" for no outputs.
func ParseOutputs(text string) (_ models.JSON, err error) {
	text = strings.TrimPrefix(text, "\uFEFF")
	if !utf8.ValidString(text) {
		return "", errors.New("is not UTF-8 text: encode binary values, as with base64")
	}
	var values Values
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		if values, err = DecodeValues(models.JSON(trimmed)); err != nil {
			return "", fmt.Errorf("is not one JSON object (%w): write key=value lines, or one JSON object", err)
		}
	} else if values, err = parseOutputLines(strings.Split(text, "\n")); err != nil {
		return "", err
	}
	if len(values) == 0 {
		return "", nil
	}
	return EncodeOutputs(values)
}

// EncodeOutputs is EncodeValue for the outputs of a task. A whole float keeps its decimal point, since SQL gives
// different results for 7 / 2.0 and 7 / 2.
func EncodeOutputs(outputs Value) (models.JSON, error) { return EncodeValue(withPoints(outputs)) }

func withPoints(value Value) Value {
	switch v := value.(type) {
	case float64:
		if v == math.Trunc(v) && !needsExponent(v) {
			return json.Number(strconv.FormatFloat(v, 'f', -1, 64) + ".0")
		}
	case []Value:
		list := slices.Clone(v)
		for i := range list {
			list[i] = withPoints(list[i])
		}
		return list
	case Values:
		object := maps.Clone(v)
		for key := range object {
			object[key] = withPoints(object[key])
		}
		return object
	}
	return value
}

// outputLine is a key=value line.
type outputLine struct{ key, value string }

func parseOutputLines(lines []string) (Values, error) {
	values := Values{}
	var previous outputLine
	for i := 0; i < len(lines); i++ {
		line := strings.TrimSuffix(lines[i], "\r")
		beforeEquals, value, found := strings.Cut(line, "=")
		key := strings.TrimSpace(beforeEquals)
		switch current := (outputLine{key, value}); {
		case key == "" && !found:
		case strings.Contains(key, "<<"):
			key, block, err := parseOutputBlock(lines[i:])
			if err != nil {
				return nil, fmt.Errorf("line %d is %.60q, %w", i+1, line, err)
			}
			values[key], previous = strings.Join(block, "\n"), outputLine{}
			i += len(block) + 1
		case !found:
			return nil, fmt.Errorf("line %d is %.60q, and not key=value: %s", i+1, line, severalLinesFix)
		case key == previous.key && key != "":
			return nil, fmt.Errorf("line %d sets %.60q again, right after the line before: set it once, or %s", i+1, key, severalLinesFix)
		case current.continues(previous):
			return nil, fmt.Errorf("line %d is %.60q, which looks like more of the value of %.60q: %s", i+1, line, previous.key, severalLinesFix)
		case !isOutputKey(key):
			return nil, fmt.Errorf("line %d is %.60q, but a key before = has only letters, digits, _, - and .: %s", i+1, line, severalLinesFix)
		default:
			values[key], previous = value, current
		}
	}
	return values, nil
}

// isOutputKey reports whether the text before an = is a valid key. The start of a path, a URL or a line of SQL is not,
// since that line is probably the rest of the previous value.
func isOutputKey(key string) bool {
	return key != "" && !strings.ContainsFunc(key, func(c rune) bool { return !IsNameRune(c) })
}

// continues reports whether a line looks like the rest of the previous value. It may be the second element of a list,
// as "dt=2" is after "parts=dt=1", or the padded last line of base64.
func (l outputLine) continues(previous outputLine) bool {
	const base64Width = 76
	if strings.HasPrefix(previous.value, l.key+"=") {
		// "dt=1" after "partition=dt=1" or "partition=dt=1/hour=2" is a new output, since a list would not repeat an element.
		return !strings.HasPrefix(previous.value+"/", l.key+"="+l.value+"/")
	}
	isPadding := (l.value == "" || l.value == "=") && len(l.key+"="+l.value)%4 == 0
	return isPadding && len(previous.value) == base64Width && !strings.ContainsAny(previous.value, " _-.:=")
}

// parseOutputBlock reads the KEY<<END on the first line, and returns the lines before END.
func parseOutputBlock(lines []string) (key string, block []string, err error) {
	key, end, _ := strings.Cut(lines[0], "<<")
	if key, end = strings.TrimSpace(key), strings.TrimSpace(end); key == "" || end == "" {
		return "", nil, errors.New("and not KEY<<END: give both a key, and the line that ends its value")
	}
	length := slices.IndexFunc(lines[1:], func(line string) bool { return strings.TrimSuffix(line, "\r") == end })
	if length < 0 {
		return "", nil, fmt.Errorf("but no later line is just %.60q: write that after the value, with a line break before it", end)
	}
	block = lines[1 : 1+length]
	// A carriage return is part of the value, unless the KEY<<END line ends in one too.
	if strings.HasSuffix(lines[0], "\r") {
		for i := range block {
			block[i] = strings.TrimSuffix(block[i], "\r")
		}
	}
	return key, block, nil
}
