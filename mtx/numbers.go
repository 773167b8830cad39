package mtx

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

var fortranExponent = strings.NewReplacer("D", "e", "d", "e")

// parseCount parses a number of the size line.
func parseCount(name, word string) (int64, error) {
	n, err := strconv.ParseInt(word, 10, 64)
	if errors.Is(err, strconv.ErrRange) && n > 0 {
		return 0, fmt.Errorf("%s %.40q exceeds the limit of %d", name, word, maxDimension)
	}
	if err != nil || n < 0 {
		return 0, fmt.Errorf("%s %.40q is not a non-negative integer", name, word)
	}
	return n, nil
}

// parseIndex turns a file's 1-based index into a 0-based one below size.
func parseIndex(name, word string, size int) (int, error) {
	n, err := strconv.Atoi(word)
	switch {
	case errors.Is(err, strconv.ErrSyntax):
		return 0, fmt.Errorf("%s index %.40q is not an integer", name, word)
	case n == 0:
		return 0, fmt.Errorf("%s index is 0, but Matrix Market indices start at 1", name)
	case n < 0 || n > size:
		return 0, fmt.Errorf("%s index %.40s is outside 1..%d", name, word, size)
	}
	return n - 1, nil
}

// parseValue parses the words that [Field.valueWords] names.
func parseValue[V Value](field Field, words []string) (_ V, err error) {
	numbers := [2]float64{1, 0}
	for i, word := range words {
		if numbers[i], err = parseNumber(field, word); err != nil {
			return 0, err
		}
	}
	return fromParts[V](numbers[0], numbers[1]), nil
}

func parseNumber(field Field, word string) (float64, error) {
	decimal := word
	v, err := strconv.ParseFloat(decimal, 64)
	if errors.Is(err, strconv.ErrSyntax) {
		decimal = fortranExponent.Replace(word)
		v, err = strconv.ParseFloat(decimal, 64)
	}
	switch {
	case strings.Contains(word, ","):
		return 0, fmt.Errorf("value %.40q has a comma: use a decimal point and no thousands separators", word)
	case errors.Is(err, strconv.ErrSyntax) || strings.Contains(word, "_"): // Go's own syntax allows underscores
		return 0, fmt.Errorf("value %.40q is not a number", word)
	case err != nil:
		return 0, fmt.Errorf("value %.40q overflows float64", word)
	case field != Integer:
		return v, nil
	case v != math.Trunc(v) || math.IsInf(v, 0):
		return 0, fmt.Errorf("value %.40q is not an integer, but the banner says integer", word)
	case math.Abs(v) > maxExactInteger || math.Abs(v) == maxExactInteger && isRounded(decimal):
		return 0, fmt.Errorf("integer %.40s is beyond ±2^53, where float64 stops being exact", word)
	}
	return v, nil
}

// isRounded reports whether a number that parses as ±2^53 is another, such as 2^53 + 1.
func isRounded(decimal string) bool {
	const precision = 64
	wide, _, err := big.ParseFloat(decimal, 0, precision, big.ToNearestEven)
	if err != nil {
		return true
	}
	_, accuracy := wide.Float64()
	return accuracy != big.Exact
}

// appendValue appends the shortest text that parses back to v.
func appendValue[V Value](line []byte, field Field, v V) []byte {
	re, im := parts(v)
	if field == Integer {
		return strconv.AppendFloat(line, re, 'f', 0, 64)
	}
	line = strconv.AppendFloat(line, re, 'g', -1, 64)
	if field == Complex {
		line = strconv.AppendFloat(append(line, ' '), im, 'g', -1, 64)
	}
	return line
}
