package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

var callsHeader = []string{"op", "dtype", "shape", "launches", "kernels_ms", "call_ms"}

// call is the time that a user waits, beside PyTorch's if that was taken.
type call struct {
	op, shape   string
	ms, pytorch float64
}

func readCallTimes(tsv io.Reader) (calls []call, err error) {
	lines, err := readLines(tsv, callsHeader)
	for _, cells := range lines {
		ms, msErr := strconv.ParseFloat(cells[5], 64)
		calls, err = append(calls, call{op: cells[0], shape: cells[2], ms: ms}), cmp.Or(err, msErr)
	}
	return calls, err
}

// readCalls joins the output of ptxbench -calls with that of pytorch_calls.py.
func readCalls(ours, pytorch io.Reader) ([]call, error) {
	calls, err := readCallTimes(ours)
	peers, peersErr := readCallTimes(pytorch)
	for _, peer := range peers {
		if i := slices.IndexFunc(calls, func(c call) bool { return c.op == peer.op && c.shape == peer.shape }); i >= 0 {
			calls[i].pytorch = peer.ms
		} else {
			err = errors.Join(err, fmt.Errorf("only PyTorch has %s %s", peer.op, peer.shape))
		}
	}
	return calls, errors.Join(err, peersErr)
}

// markedCalls is a table under a comment whose pattern chooses its calls by "op shape".
var markedCalls = regexp.MustCompile(`(?m)^<!-- calls: (.*) -->\n(\|.*\n)*`)

// rewriteCalls gives each op a line and each shape a column, or a line to each call if they share no shape.
func rewriteCalls(page string, calls []call) (string, error) {
	return rewriteMarked(page, markedCalls, func(pattern *regexp.Regexp) string {
		var ops, shapes []string
		chosen := slices.DeleteFunc(slices.Clone(calls), func(c call) bool { return !pattern.MatchString(c.op + " " + c.shape) })
		cells := map[[2]string]string{}
		for _, c := range chosen {
			ops, shapes, cells[[2]string{c.op, c.shape}] = withNew(ops, c.op), withNew(shapes, c.shape), c.cell()
		}
		if len(chosen) == 0 {
			return ""
		}
		var table strings.Builder
		if len(shapes) == len(chosen) {
			table.WriteString("| call | shape | ms |\n| --- | --- | ---: |\n")
			for _, c := range chosen {
				fmt.Fprintf(&table, "| %s | %s | %s |\n", c.op, c.shape, c.cell())
			}
			return table.String()
		}
		fmt.Fprintf(&table, "| call | %s |\n| --- |%s\n", strings.Join(shapes, " | "), strings.Repeat(" ---: |", len(shapes)))
		for _, op := range ops {
			table.WriteString("| " + op + " |")
			for _, shape := range shapes {
				table.WriteString(" " + cells[[2]string{op, shape}] + " |")
			}
			table.WriteString("\n")
		}
		return table.String()
	})
}

func withNew(list []string, s string) []string {
	if slices.Contains(list, s) {
		return list
	}
	return append(list, s)
}

func (c call) cell() string {
	switch {
	case c.pytorch == 0:
		return threeDigits(c.ms)
	case c.pytorch < c.ms:
		return fmt.Sprintf("**%s** (%s)", threeDigits(c.ms), threeDigits(c.pytorch))
	}
	return fmt.Sprintf("%s (%s)", threeDigits(c.ms), threeDigits(c.pytorch))
}
