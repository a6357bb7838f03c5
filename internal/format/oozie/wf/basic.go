package wf

import (
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tideway-scheduler/tideway/internal/dag"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/conf"
	"github.com/tideway-scheduler/tideway/internal/format/oozie/el"
	"github.com/tideway-scheduler/tideway/internal/format/properties"
)

// TimeLayout is how Oozie writes a time, in UTC.
const TimeLayout = "2006-01-02T15:04Z"

// BasicFunctions returns those that have no prefix.
func BasicFunctions() el.Functions {
	texts := func(count int, call func(el.Args) (el.Value, error)) el.Function {
		return el.Function{Params: slices.Repeat([]el.Type{el.Text}, count), Call: call}
	}
	encoded := func(encode func(el.Map) []byte) el.Function {
		return el.Function{Params: []el.Type{el.Entries}, Call: func(args el.Args) (el.Value, error) { return string(encode(args.Entries(0))), nil }}
	}
	return el.Functions{
		"firstNotNull": {Params: []el.Type{el.Any, el.Any}, Call: func(args el.Args) (el.Value, error) {
			if args[0] != nil {
				return args[0], nil
			}
			return args[1], nil
		}},
		"concat":     texts(2, func(args el.Args) (el.Value, error) { return args.Text(0) + args.Text(1), nil }),
		"trim":       el.OfText(func(text string) (el.Value, error) { return strings.TrimSpace(text), nil }),
		"replaceAll": texts(3, replaceAll),
		"appendAll":  texts(3, appendAll),
		"urlEncode": el.OfText(func(text string) (el.Value, error) {
			return strings.NewReplacer("%2A", "*", "~", "%7E").Replace(url.QueryEscape(text)), nil
		}),
		"timestamp":          texts(0, func(el.Args) (el.Value, error) { return time.Now().UTC().Format(TimeLayout), nil }),
		"toJsonStr":          encoded(encodeJSON),
		"toPropertiesStr":    encoded(properties.Encode),
		"toConfigurationStr": encoded(func(entries el.Map) []byte { return conf.Properties(entries).XML() }),
	}
}

func encodeJSON(entries el.Map) []byte {
	if entries == nil {
		entries = el.Map{}
	}
	text, _ := dag.EncodeValue(entries) // Strings always encode.
	return []byte(text)
}

func compile(pattern string) (*regexp.Regexp, error) {
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return nil, fmt.Errorf("%w: write it without look-arounds, back-references and possessive quantifiers", err)
	}
	return compiled, nil
}

func replaceAll(args el.Args) (el.Value, error) {
	pattern, err := compile(args.Text(1))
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
		if result = pattern.ExpandString(append(result, text[done:match[0]]...), replacement, text, match); len(result) > el.MaxTextSize {
			break
		}
		done = match[1]
	}
	return string(result) + text[done:], nil
}

// goReplacement rewrites one of Java's, in which a group's number is as many digits as still name a group.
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

func appendAll(args el.Args) (el.Value, error) {
	suffix, delimiter := args.Text(1), args.Text(2)
	pattern, err := compile(delimiter)
	if err != nil {
		return nil, err
	}
	pieces := pattern.Split(args.Text(0), el.MaxTextSize/(len(suffix)+len(delimiter)+1)+2)
	for len(pieces) > 1 && pieces[len(pieces)-1] == "" {
		pieces = pieces[:len(pieces)-1]
	}
	return strings.Join(pieces, suffix+delimiter) + suffix, nil
}
