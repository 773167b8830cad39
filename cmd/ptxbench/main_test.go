package main

import (
	"strings"
	"testing"
)

func TestMistakesAreRefusedBeforeAGPUIsOpened(t *testing.T) {
	for want, o := range map[string]options{
		"choose one of":           {sweep: true, host: true},
		"the ops are gemm, geqrf": {sweep: true, op: "cholesky"},
		"no row matches":          {dtype: "f16"},
		"missing closing )":       {shape: "("},
	} {
		if err := run(o, nil); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v gives %v, want %q", o, err, want)
		}
	}
}
