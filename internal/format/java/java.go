// Package java holds the Java behaviour that Azkaban and Oozie both expose to their users: properties files
// (properties.go), date patterns (date.go), and the way that lists, booleans and doubles are read and printed.
package java

import (
	"math"
	"strconv"
	"strings"
)

// FormatDouble is Java's Double.toString, which gives 3.0 and 1.5E7.
func FormatDouble(f float64) string {
	withPoint := func(digits string) string {
		if strings.Contains(digits, ".") {
			return digits
		}
		return digits + ".0"
	}
	switch size := math.Abs(f); {
	case math.IsNaN(f):
		return "NaN"
	case math.IsInf(f, 1):
		return "Infinity"
	case math.IsInf(f, -1):
		return "-Infinity"
	case size == 0 || size >= 1e-3 && size < 1e7:
		return withPoint(strconv.FormatFloat(f, 'f', -1, 64))
	default:
		digits, exponent, _ := strings.Cut(strconv.FormatFloat(f, 'E', -1, 64), "E")
		power, _ := strconv.Atoi(exponent)
		return withPoint(digits) + "E" + strconv.Itoa(power)
	}
}

// SplitList splits a comma-separated value, trims each item and drops the empty ones.
func SplitList(text string) (items []string) {
	for item := range strings.SplitSeq(text, ",") {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// IsTrue reads a boolean value: only "true", in any case and with any blanks around it, is true.
func IsTrue(text string) bool { return strings.EqualFold(strings.TrimSpace(text), "true") }
