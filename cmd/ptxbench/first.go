package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/krylov"
)

// firstSamples has each routine on a path of one kernel and, where it has one, on a path of many.
func firstSamples() []sample {
	small, large := shape{batch: 1000, m: 32, n: 32}, shape{batch: 1, m: 256, n: 256}
	return slices.Concat([]sample{
		{trsvRoutine, shape{batch: 1, m: 1024, n: 1}},
		{trsmRoutine, shape{batch: 1, m: 1024, n: 1024}},
		{gemmRoutine, shape{batch: 1, m: 2048, n: 2048, k: 2048}},
		{kronRoutine, shape{batch: 1, m: 32, n: 32}},
		{syrkRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{trmmRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{kronMulRoutine, shape{batch: 1, m: 32, n: 1, k: 4}},
		{kronSolveRoutine, shape{batch: 1, m: 32, n: 1, k: 4}},
		{mttkrpRoutine, shape{batch: 1, m: 32, n: 16, k: 4}},
		{potrfRoutine, small},
		{potrfRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{posvRoutine, shape{batch: 1, m: 2048, n: 16}},
		{potriRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{getrfRoutine, small},
		{getrfRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{gesvRoutine, shape{batch: 1000, m: 72, n: 1}}, // the longest kernel, in float32
		{gesvRoutine, shape{batch: 1, m: 2048, n: 16}},
		{inverseRoutine, shape{batch: 100, m: 256, n: 256}},
		{inverseRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{geqrfRoutine, shape{batch: 1, m: 1024, n: 1024}},
		{svdRoutine, shape{batch: 1000, m: 16, n: 16}},
		{svdRoutine, large},
		{eighRoutine, shape{batch: 1000, m: 16, n: 16}},
		{eighRoutine, shape{batch: 1, m: 2048, n: 2048}},
		{sptrsvRoutine, shape{batch: 1, m: 128, n: 1}},
		{spmvRoutine, shape{batch: 1, m: 128, n: 1}},
		{refinedRoutine, shape{batch: 1, m: 1024, n: 1024}},
		{mapRoutine, large},
		{programRoutine, shape{batch: 1000, m: 8, n: 8}},
	}, linalgSamples(small, large), krylovSamples(shape{batch: 1, m: 128, n: 1}))
}

// krylovSamples has a few iterations of each method on an m×m grid, with the making of a preconditioner.
func krylovSamples(grid shape) (samples []sample) {
	for _, c := range []krylovCase{
		{op: "cg-jacobi", method: krylov.CG[float64], precondition: func(s *device.Stream, a sparseDoubles) (preconditioner, error) { return krylov.Jacobi(s, a) }},
		{op: "bicgstab-ilu0", method: krylov.BiCGSTAB[float64], precondition: krylov.ILU0[float64]},
		{op: "gmres", method: krylov.GMRES[float64]},
	} {
		c.matrix, c.iterations, c.columns = namePattern(grid.String(), func() pattern { return stencil(grid.m, 2, false) }), 3, grid.n
		samples = append(samples, sample{routine{name: c.op, f64: func(b *bench, _ shape) side { return side{call: c.setUp(b)} }}, grid})
	}
	return samples
}

func onceReport(samples []sample) report {
	r := report{columns: []column{{"kernels", 8}, {"ms", 10}}}
	for _, c := range samples {
		r.rows = append(r.rows, c.rows(c.shape.String(), c.once)...)
	}
	return r
}

// once times all from the open device to the result, with the making of the operands.
func (c sample) once(b *bench, operands setUp, line printLine) error {
	began, before := time.Now(), b.Stream.Device().Stats().Compiled
	s := operands(b, c.shape)
	if err := b.Err(); err != nil {
		return err
	}
	if _, err := b.time(s); err != nil {
		return err
	}
	return line(c.shape.String(), strconv.Itoa(b.Stream.Device().Stats().Compiled-before), milliseconds(time.Since(began)))
}

// firstReport runs each row of [onceReport] in two new processes, which share a new cache.
func firstReport(target int) report {
	r := report{[]column{{"kernels", 8}, {"cold_ms", 10}, {"warm_ms", 10}}, onceReport(firstSamples()).rows}
	for i, row := range r.rows {
		r.rows[i].run = func(b *bench, line printLine) error {
			cache, err := os.MkdirTemp("", "ptxbench")
			if err != nil {
				return err
			}
			b.Defer(func() error { return os.RemoveAll(cache) })
			kernels, cold, coldErr := inNewProcess(row, target, cache)
			_, warm, warmErr := inNewProcess(row, target, cache)
			if err := cmp.Or(coldErr, warmErr); err != nil {
				return err
			}
			return line(row.shape, kernels, cold, warm)
		}
	}
	return r
}

// inNewProcess returns the last two cells that -once prints for r.
func inNewProcess(r row, target int, cache string) (kernels, ms string, err error) {
	self, err := os.Executable()
	if err != nil {
		return "", "", err
	}
	exactly := func(text string) string { return "^" + regexp.QuoteMeta(text) + "$" }
	child := exec.Command(self, "-once", "-tsv", "-target", strconv.Itoa(target), "-op", exactly(r.op), "-dtype", r.dtype, "-shape", exactly(r.shape))
	child.Env = append(os.Environ(), "CUDA_CACHE_PATH="+cache, "CUDA_CACHE_DISABLE=0")
	output, err := child.CombinedOutput()
	if err != nil {
		return "", "", fmt.Errorf("%w: %s", err, output)
	}
	cells := strings.Fields(string(output))
	return cells[len(cells)-2], cells[len(cells)-1], nil
}
