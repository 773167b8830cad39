package main

import (
	"io"
	"strings"
	"testing"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/ptx"
)

func TestEveryCallRunsAndFreesItsResults(t *testing.T) {
	calls := userCalls()
	for i := range calls {
		calls[i].shapes = nil
	}
	d := device.Emulate(ptx.SM90)
	defer d.Close()
	var out strings.Builder
	if err := callsReport(calls, shape{batch: 2, m: 3, n: 3, pad: 1}).run(d, table{out: &out, tsv: true}, io.Discard); err != nil {
		t.Fatal(err)
	}
	if got := strings.Count(out.String(), "\tf64\t2x3x3 view\t") + strings.Count(out.String(), "job-mmse\tc64\t2x3x3 view\t"); got != len(calls) {
		t.Errorf("%d rows for %d calls:\n%s", got, len(calls), &out)
	}
	if inUse := d.Stats().BytesInUse; inUse != 0 {
		t.Errorf("%d bytes are still in use", inUse)
	}
}
