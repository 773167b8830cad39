package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strconv"
)

// comparison is what was compared, in both precisions.
type comparison struct{ op, shape, peer string }

func (c comparison) String() string { return c.op + " " + c.shape + " " + c.peer }

type reading struct{ ms, speedup float64 }

type row struct {
	comparison
	readings [len(dtypes)]reading
}

var (
	dtypes = [...]string{"f32", "f64"}
	header = []string{"op", "dtype", "shape", "peer", "peer_ms", "ours_ms", "speedup", "error"}
)

// readRows joins the two lines of each comparison.
func readRows(tsv io.Reader) (rows []row, err error) {
	reader := csv.NewReader(tsv)
	reader.Comma = '\t'
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(lines) == 0 || !slices.Equal(lines[0], header) {
		return nil, fmt.Errorf("the first line is not the header of ptxbench -tsv, %q", header)
	}
	for number, cells := range lines[1:] {
		dtype := slices.Index(dtypes[:], cells[1])
		ms, msErr := strconv.ParseFloat(cells[5], 64)
		speedup, speedupErr := strconv.ParseFloat(cells[6], 64)
		if dtype < 0 || msErr != nil || speedupErr != nil {
			return nil, fmt.Errorf("line %d needs a dtype of %v, a time and a speedup: %q", number+2, dtypes, cells)
		}
		c := comparison{cells[0], cells[2], cells[3]}
		i := slices.IndexFunc(rows, func(r row) bool { return r.comparison == c })
		if i < 0 {
			i, rows = len(rows), append(rows, row{comparison: c})
		}
		rows[i].readings[dtype] = reading{ms, speedup}
	}
	for _, r := range rows {
		if dtype := slices.IndexFunc(r.readings[:], func(r reading) bool { return r.speedup <= 0 }); dtype >= 0 {
			return nil, fmt.Errorf("%v has no %s speedup", r.comparison, dtypes[dtype])
		}
	}
	return rows, nil
}
