package main

import (
	"io"
	"slices"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

func TestEveryFirstCallOfLinalgFuseAndKrylovRunsAndFreesItsResults(t *testing.T) {
	small := shape{batch: 2, m: 4, n: 4}
	r := onceReport(slices.Concat(linalgSamples(small), []sample{{refinedRoutine, small}, {mapRoutine, small}, {programRoutine, small}}, krylovSamples(small)))
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	var out strings.Builder
	if err := r.run(d, table{out: &out, tsv: true}, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "\t2 of 4x4\t"); got != len(r.rows) {
		t.Errorf("%d lines for %d rows:\n%s", got, len(r.rows), &out)
	}
	if inUse := d.Stats().BytesInUse; inUse != 0 {
		t.Errorf("%d bytes are still in use", inUse)
	}
}
