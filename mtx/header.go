package mtx

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// header is what the banner and the size line declare.
type header struct {
	Layout
	rows, cols int
	stored     int64 // number of entry lines
	sizeLine   int   // where the size line is, for errors
}

func readHeader[V Value](lines *lineReader) (header, error) {
	if !lines.nextLine() {
		return header{}, errors.New("the file is empty")
	}
	layout, err := parseBanner(lines.text)
	if err != nil {
		return header{}, err
	}
	if layout.Field == Complex && !isComplex[V]() {
		return header{}, errors.New("complex matrices need ReadOf[complex128] or ReadFileOf[complex128]")
	}
	if !lines.nextData() {
		return header{}, errors.New("the file ends before the size line")
	}
	h, err := parseSizeLine(lines, layout)
	if err != nil {
		return header{}, fmt.Errorf("size line: %w", err)
	}
	return h, nil
}

func parseBanner(text string) (Layout, error) {
	words := strings.Fields(strings.ToLower(text))
	// Some writers pass the banner through printf, which eats one percent sign.
	if words[0] != "%%matrixmarket" && words[0] != "%matrixmarket" {
		return Layout{}, missingBanner(text)
	}
	if len(words) != 5 {
		return Layout{}, fmt.Errorf("want \"%%%%MatrixMarket matrix FORMAT FIELD SYMMETRY\" "+
			"and a line end (LF or CRLF), found %.80q", text)
	}
	if words[1] != "matrix" {
		return Layout{}, fmt.Errorf("object %.40q is not supported: want matrix", words[1])
	}
	layout := Layout{Format(words[2]), cmp.Or(fieldSpellings[words[3]], Field(words[3])), Symmetry(words[4])}
	if layout.Symmetry == Hermitian && layout.Field != Complex {
		layout.Symmetry = Symmetric
	}
	return layout, layout.validate()
}

// fieldSpellings are the names that writers use beside those of the format's definition.
var fieldSpellings = map[string]Field{
	"double": Real, "float": Real, "single": Real,
	"unsigned-integer": Integer, "int": Integer,
}

// missingBanner tells a file that is not text from one that only lacks its first line.
func missingBanner(text string) error {
	if strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) }) {
		return fmt.Errorf("the file is not text but starts with %.20q: unpack gzip and other archives first; UTF-16 needs a byte-order mark", text)
	}
	return fmt.Errorf("the banner is missing: want a line such as \"%%%%MatrixMarket matrix coordinate real general\", found %.40q", text)
}

func parseSizeLine(lines *lineReader, layout Layout) (header, error) {
	names := []string{"ROWS", "COLUMNS", "ENTRIES"}
	if layout.Format == Array {
		names = names[:2]
	}
	if err := lines.expectWords(names...); err != nil {
		return header{}, err
	}
	var counts [3]int64
	for i, name := range names {
		n, err := parseCount(name, lines.words[i])
		if err != nil {
			return header{}, err
		}
		counts[i] = n
	}
	if err := checkDimensions(counts[0], counts[1]); err != nil {
		return header{}, err
	}
	h := header{Layout: layout, rows: int(counts[0]), cols: int(counts[1]), stored: counts[2], sizeLine: lines.number}
	if err := h.Symmetry.checkShape(h.rows, h.cols); err != nil {
		return header{}, err
	}
	if h.Format == Array {
		h.stored = h.Symmetry.arrayLength(h.rows, h.cols)
	}
	return h, checkStoredEntries(h.stored)
}
