package main

import (
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

func TestSweepRunsEveryRoutineAndFreesItsOperands(t *testing.T) {
	var small []sweep
	for _, w := range sweeps() {
		if !slices.ContainsFunc(small, func(other sweep) bool { return other.routine.name == w.routine.name }) {
			small = append(small, sweep{w.routine, shape{batch: 2, m: varied, n: 3, k: 2, pad: 1}, []int{2, 3, 5}})
		}
	}
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	var out strings.Builder
	if err := sweepReport(small).run(d, table{out: &out, tsv: true}, io.Discard); err != nil {
		t.Fatal(err)
	}
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	if want := 1 + 4*3*len(small); len(lines) != want || lines[0] != "op\tdtype\tshape\tms\tstep\tverdict" {
		t.Fatalf("want a header and %d lines in all:\n%s", want, &out)
	}
	for _, line := range lines[1:] {
		cells := strings.Split(line, "\t")
		if hasNeighbour := cells[2] == "2 of 3x3x2 +1"; hasNeighbour != (cells[4] != "") {
			t.Errorf("only the shape after a neighbour has a step: %q", line)
		}
	}
	if inUse := d.Stats().BytesInUse; inUse != 0 {
		t.Errorf("%d bytes are still in use", inUse)
	}
}

func TestStep(t *testing.T) {
	for _, c := range []struct {
		larger point
		want   float64
	}{
		{point{2 * time.Second, 2}, 1},   // time follows work
		{point{time.Second, 8}, 1},       // latency sets the time
		{point{6 * time.Second, 2}, 3},   // the larger is slow for its work
		{point{time.Second / 4, 1.1}, 4}, // the smaller is slow
	} {
		if got := step(point{time.Second, 1}, c.larger); got != c.want {
			t.Errorf("the step to %v is %v, want %v", c.larger, got, c.want)
		}
	}
}

func TestEdges(t *testing.T) {
	want := []int{124, 125, 128, 129, 160, 161, 192, 193}
	if got := edges(122, 200); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	want = []int{768, 769, 1024, 1025, 1536, 1537}
	if got := edges(600, 2000); !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
