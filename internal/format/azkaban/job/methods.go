package job

import (
	"errors"
	"math"
	"strings"
	"time"
	"unicode/utf16"
)

func call(receiver value, name string, args []value) (value, error) {
	if name == "toString" && len(args) == 0 && receiver != nil {
		return display(receiver), nil
	}
	switch receiver := receiver.(type) {
	case time.Time:
		return callDate(receiver, name, args)
	case dateProperty:
		return receiver.call(name, args)
	case string:
		return callString(receiver, name, args)
	default:
		return nil, unsupportedMethod(name)
	}
}

func unsupportedMethod(name string) error {
	return &tokenError{"a method is not supported, or not with these arguments", name}
}

func callString(s, name string, args []value) (value, error) {
	if len(args) == 0 {
		switch name {
		case "length":
			return int64(len(utf16.Encode([]rune(s)))), nil
		case "trim":
			return strings.TrimFunc(s, func(r rune) bool { return r <= ' ' }), nil
		case "toUpperCase":
			return strings.ToUpper(s), nil
		case "toLowerCase":
			return strings.ToLower(s), nil
		}
	}
	if n, ok := ints(args); ok && name == "substring" && (len(n) == 1 || len(n) == 2) {
		units := utf16.Encode([]rune(s)) // Java counts these.
		n = append(n, len(units))
		if n[0] < 0 || n[0] > n[1] || n[1] > len(units) {
			return nil, errors.New("substring reaches outside its string")
		}
		return string(utf16.Decode(units[n[0]:n[1]])), nil
	}
	if name == "replace" && len(args) == 2 {
		old, replacement := display(args[0]), display(args[1])
		if len(s)+strings.Count(s, old)*(len(replacement)-len(old)) > maxExpressionSize {
			return nil, errLongString
		}
		return strings.ReplaceAll(s, old, replacement), nil
	}
	return nil, unsupportedMethod(name)
}

// ints reads arguments that must all be Java ints.
func ints(args []value) ([]int, bool) {
	numbers := make([]int, len(args))
	for i, arg := range args {
		n, ok := arg.(int64)
		if !ok || n < math.MinInt32 || n > math.MaxInt32 {
			return nil, false
		}
		numbers[i] = int(n)
	}
	return numbers, true
}
