package expr

import (
	"cmp"
	"math"
	"strconv"
	"strings"
)

// number is a double, as GitHub has it, and also the decimal that was written.
type number struct {
	float float64
	// exact says that the value is sign × 0.digits × 10^point. It is false for NaN
	// and the infinities.
	exact bool
	sign  int
	// digits has no zero at either end.
	digits string
	point  int64
}

// parseNumber reads a decimal, a "0x" or "0o" integer, or a signed "Infinity".
// For any other text it returns NaN and false.
func parseNumber(text string) (number, bool) {
	nan := number{float: math.NaN()}
	if strings.HasPrefix(text, "0x") || strings.HasPrefix(text, "0o") {
		n, err := strconv.ParseUint(text, 0, 64)
		if err != nil || strings.Contains(text, "_") {
			return nan, false
		}
		text = strconv.FormatUint(n, 10)
	}
	sign, unsigned := 1, strings.TrimPrefix(text, "+")
	if strings.HasPrefix(text, "-") {
		sign, unsigned = -1, text[1:]
	}
	if unsigned == "Infinity" {
		return number{float: math.Inf(sign)}, true
	}
	mantissa, exponent := unsigned, "0"
	if i := strings.IndexAny(unsigned, "eE"); i >= 0 {
		mantissa, exponent = unsigned[:i], unsigned[i+1:]
	}
	whole, fraction, _ := strings.Cut(mantissa, ".")
	power := exponent
	if strings.HasPrefix(power, "+") || strings.HasPrefix(power, "-") {
		power = power[1:]
	}
	if !isDigits(whole+fraction) || !isDigits(power) {
		return nan, false
	}
	float, _ := strconv.ParseFloat(text, 64) // Out of range, it is an infinity.
	shift, err := strconv.ParseInt(exponent, 10, 62)
	all := strings.TrimLeft(whole+fraction, "0")
	if all == "" {
		return number{exact: true}, true
	}
	return number{
		float: float, exact: err == nil, sign: sign,
		digits: strings.TrimRight(all, "0"), point: int64(len(all)-len(fraction)) + shift,
	}, true
}

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// compare orders two numbers, and reports false if either is NaN.
func (n number) compare(other number, m Mode) (order int, ordered bool) {
	switch {
	case math.IsNaN(n.float) || math.IsNaN(other.float):
		return 0, false
	case m == Lenient || !n.exact || !other.exact:
		return cmp.Compare(n.float, other.float), true
	case n.sign != other.sign:
		return cmp.Compare(n.sign, other.sign), true
	}
	return n.sign * cmp.Or(cmp.Compare(n.point, other.point), strings.Compare(n.digits, other.digits)), true
}

// maxPadding is how many zeros a number may gain before it gets an exponent instead.
const maxPadding = 21

// String has every digit, and is the same for equal numbers.
func (n number) String() string {
	sign, length := "", int64(len(n.digits))
	if n.sign < 0 || n.float < 0 {
		sign = "-"
	}
	switch {
	case math.IsNaN(n.float):
		return "NaN"
	case !n.exact && n.float != 0:
		return sign + "Infinity"
	case !n.exact || n.sign == 0:
		return "0"
	case n.point > length+maxPadding || n.point < -maxPadding:
		return sign + strings.TrimSuffix(n.digits[:1]+"."+n.digits[1:], ".") + "e" + strconv.FormatInt(n.point-1, 10)
	case n.point >= length:
		return sign + n.digits + strings.Repeat("0", int(n.point-length))
	case n.point > 0:
		return sign + n.digits[:n.point] + "." + n.digits[n.point:]
	}
	return sign + "0." + strings.Repeat("0", int(-n.point)) + n.digits
}
