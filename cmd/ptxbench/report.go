package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/device"
)

// report is one of the tables that ptxbench prints.
type report struct {
	columns []column // after op, dtype and shape
	rows    []row
}

// row is one measurement, or a series of them.
type row struct {
	op, dtype, shape string
	detail           string // for -list
	run              func(*bench, printLine) error
}

// printLine prints a line of a report from its shape on.
type printLine func(cells ...string) error

// column has a width as in fmt: a negative one aligns to the left.
type column struct {
	name  string
	width int
}

// run goes on after a row fails, and returns all the failures.
func (r report) run(d *device.Device, out table, progress io.Writer) (failures error) {
	b, err := newBench(d, progress)
	if err != nil {
		return err
	}
	out.columns = slices.Concat([]column{{"op", -20}, {"dtype", -5}, {"shape", -22}}, r.columns)
	if err := out.header(); err != nil {
		return err
	}
	for i, row := range r.rows {
		fmt.Fprintf(progress, "[%d/%d] %s %s %s\n", i+1, len(r.rows), row.op, row.dtype, row.shape)
		err := row.run(b, func(cells ...string) error { return out.line(append([]string{row.op, row.dtype}, cells...)) })
		if err = cmp.Or(err, b.free()); err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s %s %s: %w", row.op, row.dtype, row.shape, err))
		}
	}
	return failures
}

// table prints each line at once, so its columns have fixed widths.
type table struct {
	out     io.Writer
	tsv     bool
	columns []column
}

func (t table) header() error {
	names := make([]string, len(t.columns))
	for i, c := range t.columns {
		names[i] = c.name
	}
	return t.line(names)
}

func (t table) line(cells []string) error {
	separator := "\t"
	if !t.tsv {
		separator = " "
		for i, c := range t.columns {
			cells[i] = fmt.Sprintf("%*s", c.width, cells[i])
		}
	}
	_, err := fmt.Fprintln(t.out, strings.Join(cells, separator))
	return err
}
