package ir

import (
	"strconv"
	"strings"

	"akm/internal/lazy"
)

var decimalPattern = lazy.Regexp(`^([-+]?)(\d*)(?:\.(\d*))?(?:[eE]([-+]?\d{1,9}))?$`)

// maxPadding is how many zeros a number may gain before it gets an exponent instead.
const maxPadding = 21

// Number returns a decimal number as JSON, with every digit, and so that equal
// numbers have equal text: 4, 4.0 and +40e-1 all give 4. It reports false if the
// text is no such number.
func Number(text string) (string, bool) {
	m := decimalPattern().FindStringSubmatch(text)
	if m == nil || m[2]+m[3] == "" {
		return "", false
	}
	exponent, _ := strconv.Atoi(m[4]) // It is zero if there is none.
	all := strings.TrimLeft(m[2]+m[3], "0")
	digits, sign := strings.TrimRight(all, "0"), strings.TrimPrefix(m[1], "+")
	// point is how many digits stand before the decimal point.
	switch point := len(all) - len(m[3]) + exponent; {
	case digits == "":
		return "0", true
	case point > len(digits)+maxPadding || point < -maxPadding:
		return sign + strings.TrimSuffix(digits[:1]+"."+digits[1:], ".") + "e" + strconv.Itoa(point-1), true
	case point >= len(digits):
		return sign + digits + strings.Repeat("0", point-len(digits)), true
	case point > 0:
		return sign + digits[:point] + "." + digits[point:], true
	default:
		return sign + "0." + strings.Repeat("0", -point) + digits, true
	}
}
