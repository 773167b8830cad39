package npy

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The header is parsed here rather than by codeberg.org/sbinet/npyio, whose reader (v0.14)
// panics on a header that is cut short, and allocates whatever length a header claims.

const (
	magic          = "\x93NUMPY"
	maxHeaderBytes = 1 << 16
	maxAxes        = 64 // as in NumPy
	maxElements    = 1 << 56
)

// header is what a file says of its array.
type header struct {
	dtype
	fortran bool
	folded  [3]int // the shape as batch, rows and columns
}

func (h header) count() int { return h.folded[0] * h.folded[1] * h.folded[2] }

func readHeader(r io.Reader) (header, error) {
	start := make([]byte, len(magic)+2)
	n, err := io.ReadFull(r, start)
	switch text := string(start[:n]); {
	case strings.HasPrefix(text, "PK"):
		return header{}, errors.New("this is a .npz archive: open it with archive/zip, and read one of its files")
	case !strings.HasPrefix(text, magic) && !strings.HasPrefix(magic, text):
		return header{}, fmt.Errorf("this is not a .npy file: it starts with %q", text)
	case errors.Is(err, io.EOF):
		return header{}, fmt.Errorf("there is no array to read: %w", err)
	case err != nil:
		return header{}, fmt.Errorf("reading the header: %w", err)
	}
	major, length := start[len(magic)], make([]byte, 4)
	if major < 1 || major > 3 {
		return header{}, fmt.Errorf("the format's version is %d, not 1, 2 or 3", major)
	}
	if err := readAll(r, length[:2*min(major, 2)]); err != nil { // version 1 has a length of two bytes
		return header{}, fmt.Errorf("reading the header: %w", err)
	}
	bytes := binary.LittleEndian.Uint32(length)
	if bytes > maxHeaderBytes {
		return header{}, fmt.Errorf("the header claims %d bytes, and the limit is %d", bytes, maxHeaderBytes)
	}
	text := make([]byte, bytes)
	if err := readAll(r, text); err != nil {
		return header{}, fmt.Errorf("reading the header: %w", err)
	}
	return parseHeader(string(text))
}

// readAll is io.ReadFull within an array, where no end of the file is a clean one.
func readAll(r io.Reader, data []byte) error {
	_, err := io.ReadFull(r, data)
	if errors.Is(err, io.EOF) {
		return io.ErrUnexpectedEOF
	}
	return err
}

// The header is a Python dictionary. Writers differ in its order, quotes and spaces.
var (
	descrEntry = regexp.MustCompile(`['"]descr['"]\s*:\s*(\[|['"]([^'"]*)['"])`)
	orderEntry = regexp.MustCompile(`['"]fortran_order['"]\s*:\s*(True|False)`)
	shapeEntry = regexp.MustCompile(`['"]shape['"]\s*:\s*\(([^)]*)\)`)
)

func parseHeader(text string) (h header, err error) {
	descr, order, sizes := descrEntry.FindStringSubmatch(text), orderEntry.FindStringSubmatch(text), shapeEntry.FindStringSubmatch(text)
	switch {
	case descr == nil || order == nil || sizes == nil:
		return h, fmt.Errorf("the header %.100q lacks descr, fortran_order or shape", strings.TrimSpace(text))
	case descr[1] == "[":
		return h, errors.New("the array has named fields: save one of them")
	}
	if h.dtype, err = parseDtype(descr[2]); err != nil {
		return h, err
	}
	var shape []int
	for _, word := range strings.Fields(strings.ReplaceAll(sizes[1], ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(word, "L")) // Python 2 marks long integers
		if err != nil || size < 0 {
			return h, fmt.Errorf("the shape (%.100s) is not a list of sizes", sizes[1])
		}
		shape = append(shape, size)
	}
	if h.fortran = order[1] == "True"; h.fortran && len(shape) > 3 {
		return h, fmt.Errorf("an array of %d axes must be in C order: save numpy.ascontiguousarray of it", len(shape))
	}
	h.folded, err = fold(shape)
	return h, err
}

// fold makes batch, rows and columns of an array's shape.
func fold(shape []int) ([3]int, error) {
	padded := append(slices.Clone(shape), 1, 1)[:max(2, len(shape))]
	last := len(padded) - 1
	batch, batchFits := countOf(padded[:last-1])
	folded := [3]int{batch, padded[last-1], padded[last]}
	if _, fits := countOf(shape); !fits || !batchFits || slices.Max(folded[:]) > math.MaxInt32 {
		return folded, fmt.Errorf("the shape %v is too large: a batch, its rows and its columns number at most %d each", shape, math.MaxInt32)
	}
	return folded, nil
}

// countOf multiplies sizes, unless one is negative or they are beyond any memory.
func countOf(shape []int) (count int, fits bool) {
	count = 1
	for _, size := range shape {
		if size < 0 || size > 0 && count > maxElements/size {
			return 0, false
		}
		count *= size
	}
	return count, true
}

// formatHeader returns a header of version 1, padded so that the values are aligned as NumPy aligns them.
func formatHeader(t dtype, shape []int) []byte {
	const alignment, prefix = 64, len(magic) + 4
	sizes := strings.ReplaceAll(strings.Trim(fmt.Sprint(shape), "[]"), " ", ", ")
	if len(shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '<%c%d', 'fortran_order': False, 'shape': (%s), }", t.kind, t.size, sizes)
	text += strings.Repeat(" ", -(prefix+len(text)+1)&(alignment-1)) + "\n"
	return append(binary.LittleEndian.AppendUint16([]byte(magic+"\x01\x00"), uint16(len(text))), text...)
}
