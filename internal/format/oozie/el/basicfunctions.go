package el

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/java"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/job"
)

// TimeLayout is how Oozie writes a time, in UTC.
const TimeLayout = "2006-01-02T15:04Z"

// basicFunctions returns Oozie's EL functions whose names have no prefix such as wf: or coord:, for example concat.
func basicFunctions() Functions {
	texts := func(count int, call func(Args) (Value, error)) Function {
		return Function{Params: slices.Repeat([]Type{Text}, count), Call: call}
	}
	encoded := func(encode func(Map) []byte) Function {
		return Function{Params: []Type{Entries}, Call: func(args Args) (Value, error) { return string(encode(args.Entries(0))), nil }}
	}
	return Functions{
		"firstNotNull": {Params: []Type{Any, Any}, Call: func(args Args) (Value, error) {
			if args[0] != nil {
				return args[0], nil
			}
			return args[1], nil
		}},
		"concat":     texts(2, func(args Args) (Value, error) { return args.Text(0) + args.Text(1), nil }),
		"trim":       OfText(func(text string) (Value, error) { return strings.TrimSpace(text), nil }),
		"replaceAll": texts(3, replaceAll),
		"appendAll":  texts(3, appendAll),
		"urlEncode": OfText(func(text string) (Value, error) {
			return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(text)), nil
		}),
		"timestamp":          texts(0, func(Args) (Value, error) { return time.Now().UTC().Format(TimeLayout), nil }),
		"toJsonStr":          encoded(encodeJSON),
		"toPropertiesStr":    encoded(java.EncodeProperties),
		"toConfigurationStr": encoded(func(entries Map) []byte { return job.Properties(entries).XML() }),
	}
}

func encodeJSON(entries Map) []byte {
	if entries == nil {
		entries = Map{}
	}
	text, _ := dag.EncodeValue(entries) // Encoding strings cannot fail.
	return []byte(text)
}

func compileRegexp(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w: write it without look-arounds, back-references and possessive quantifiers", err)
	}
	return compiled, nil
}

func replaceAll(args Args) (Value, error) {
	pattern, err := compileRegexp(args.Text(1))
	if err != nil {
		return nil, err
	}
	replacement, err := goReplacement(args.Text(2), pattern.NumSubexp())
	if err != nil {
		return nil, err
	}
	var result []byte
	text, done := args.Text(0), 0
	for _, match := range pattern.FindAllStringSubmatchIndex(text, -1) {
		if result = pattern.ExpandString(append(result, text[done:match[0]]...), replacement, text, match); len(result) > MaxTextSize {
			break
		}
		done = match[1]
	}
	return string(result) + text[done:], nil
}

// goReplacement rewrites a Java replacement string for regexp.Expand. In Java, a group reference takes as many digits
// as still name a group.
func goReplacement(java string, groups int) (string, error) {
	var out strings.Builder
	for i := 0; i < len(java); i++ {
		switch next := java[min(i+1, len(java)):]; {
		case java[i] == '\\' && next != "":
			i++
			out.WriteString(strings.ReplaceAll(next[:1], "$", "$$"))
		case java[i] != '$' || strings.HasPrefix(next, "{"):
			out.WriteByte(java[i])
		default:
			digits := 0
			for digits < len(next) && isGroup(next[:digits+1], groups) {
				digits++
			}
			if digits == 0 {
				return "", fmt.Errorf(`a $ in %.60q names no group of the pattern: write \\$ for a plain one`, java)
			}
			i += digits
			out.WriteString("${" + next[:digits] + "}")
		}
	}
	return out.String(), nil
}

func isGroup(digits string, groups int) bool {
	number, err := strconv.ParseUint(digits, 10, 16)
	return err == nil && int(number) <= groups
}

func appendAll(args Args) (Value, error) {
	suffix, delimiter := args.Text(1), args.Text(2)
	pattern, err := compileRegexp(delimiter)
	if err != nil {
		return nil, err
	}
	pieces := pattern.Split(args.Text(0), MaxTextSize/(len(suffix)+len(delimiter)+1)+2)
	for len(pieces) > 1 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return strings.Join(pieces, suffix+delimiter) + suffix, nil
}
