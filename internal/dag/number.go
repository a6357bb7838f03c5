package dag

import (
	"encoding/json"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// MaxDigits bounds the digits and the exponent of a number in arithmetic. A longer number can only be passed on.
const MaxDigits = 1000

// NumberValue returns a JSON number as an int or a float64 if that loses no digit, and otherwise returns it unchanged.
func NumberValue(number json.Number) Value {
	text := string(number)
	if whole, err := strconv.Atoi(text); err == nil {
		return whole
	}
	float, err := number.Float64()
	if err != nil || isWhole(number) || needsExponent(float) || significantDigits(text) != significantDigits(strconv.FormatFloat(float, 'e', -1, 64)) {
		return number
	}
	return float
}

// needsExponent reports whether encoding/json writes number with an exponent.
func needsExponent(number float64) bool {
	size := math.Abs(number)
	return size != 0 && size < 1e-6 || size >= 1e21
}

func isWhole(number json.Number) bool { return !strings.ContainsAny(string(number), ".eE") }

// significantDigits returns the digits of a number without its leading and trailing zeros.
func significantDigits(number string) string {
	digits, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(digits, ".", "", 1), "-0")
}

// ParseDecimal reads a decimal number exactly. It may have a sign, leading zeros and an exponent.
func ParseDecimal(text string) (*big.Rat, bool) {
	digits, exponent, hasExponent := strings.Cut(strings.ToLower(text), "e")
	// big.Rat would also read 0x10, 1_0 and 1/2.
	if len(digits) > MaxDigits || strings.Trim(digits, "+-.0123456789") != "" {
		return nil, false
	}
	if n, err := strconv.Atoi(exponent); hasExponent && (err != nil || n < -MaxDigits || n > MaxDigits) {
		return nil, false
	}
	return new(big.Rat).SetString(text)
}

// withoutExponent writes a number in plain digits, since few programs that a script calls read 1e+21 or 1e-07.
func withoutExponent(number json.Number) string {
	if !strings.ContainsAny(string(number), "eE") {
		return string(number)
	}
	exact, ok := ParseDecimal(string(number))
	if !ok {
		return string(number)
	}
	places, _ := exact.FloatPrec()
	return exact.FloatString(places)
}
