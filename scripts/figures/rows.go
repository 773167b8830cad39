package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
)

// comparison is what was compared, in both precisions.
type comparison struct {
	op, shape, peer string
	complex         bool
}

func (c comparison) String() string {
	text := c.op + " " + c.shape + " " + c.peer
	if c.complex {
		return "complex " + text
	}
	return text
}

func (c comparison) dtypes() []string {
	if c.complex {
		return dtypes[precisions:]
	}
	return dtypes[:precisions]
}

// hasOnePrecision holds for another card's kernels, of which only single precision says
// anything about that card, and for the manual's matmul and the peers on the CPU, which are in float64.
func (c comparison) hasOnePrecision() bool {
	return strings.Contains(c.op, "@") || strings.HasPrefix(c.op, "tile-matmul") || strings.Contains(c.peer, "CPU")
}

type reading struct{ ms, speedup float64 }

type row struct {
	comparison
	readings [precisions]reading // zero where a precision was not timed
}

const precisions = 2

var (
	dtypes = []string{"f32", "f64", "c64", "c128"}
	header = []string{"op", "dtype", "shape", "peer", "peer_ms", "ours_ms", "speedup", "error"}
)

// readLines returns the lines below the header. The output of several runs may follow one another.
func readLines(tsv io.Reader, header []string) ([][]string, error) {
	reader := csv.NewReader(tsv)
	reader.Comma = '\t'
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 || !slices.Equal(lines[0], header) {
		return nil, fmt.Errorf("the first line is not the header of ptxbench -tsv, %q", header)
	}
	return slices.DeleteFunc(lines, func(cells []string) bool { return slices.Equal(cells, header) }), nil
}

// readRows joins the two lines of each comparison.
func readRows(tsv io.Reader) (rows []row, err error) {
	lines, err := readLines(tsv, header)
	if err != nil {
		return nil, err
	}
	for _, cells := range lines {
		dtype := slices.Index(dtypes, cells[1])
		ms, msErr := strconv.ParseFloat(cells[5], 64)
		speedup, speedupErr := strconv.ParseFloat(cells[6], 64)
		if dtype < 0 || msErr != nil || speedupErr != nil {
			return nil, fmt.Errorf("a line needs a dtype of %v, a time and a speedup: %q", dtypes, cells)
		}
		c := comparison{cells[0], cells[2], cells[3], dtype >= precisions}
		i := slices.IndexFunc(rows, func(r row) bool { return r.comparison == c })
		if i < 0 {
			i, rows = len(rows), append(rows, row{comparison: c})
		}
		rows[i].readings[dtype%precisions] = reading{ms, speedup}
	}
	for _, r := range rows {
		if dtype := slices.IndexFunc(r.readings[:], func(r reading) bool { return r.speedup <= 0 }); dtype >= 0 && !r.hasOnePrecision() {
			return nil, fmt.Errorf("%v has no %s speedup", r.comparison, r.dtypes()[dtype])
		}
	}
	return rows, nil
}
