package main

import (
	"strings"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
)

func TestMistakesAreRefusedBeforeAGPUIsOpened(t *testing.T) {
	for want, o := range map[string]options{
		"choose one of":          {sweep: true, host: true},
		"the ops are eigh, gemm": {sweep: true, op: "cholesky"},
		"no row matches":         {dtype: "f16"},
		"missing closing )":      {shape: "("},
	} {
		if err := run(o, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", o, err, want)
		}
	}
}

func TestTargetNamesTheRows(t *testing.T) {
	for _, pattern := range []string{"^gemm$", "^gemm@89$"} {
		rows := dt.Must(options{op: pattern, target: 89}.choose([]row{{op: "gemm"}, {op: "trsm"}}))(t)
		if len(rows) != 1 || rows[0].op != "gemm@89" {
			t.Errorf("-op %s chose %v", pattern, rows)
		}
	}
}
