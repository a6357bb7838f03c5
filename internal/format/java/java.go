// Package javanumber prints numbers as Java does, which the expressions of both Azkaban and Oozie show.
package java

import (
	"math"
	"strconv"
	"strings"
)

// FormatDouble is Double.toString, which gives 3.0 and 1.5E7.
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
