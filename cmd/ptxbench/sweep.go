package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// sweep is a series of shapes that differ in one number.
type sweep struct {
	routine
	pattern shape // with varied where the number goes
	values  []int
}

const varied = -1

func sweeps() []sweep {
	batches, pads := edges(1, 768), []int{0, 1, 2, 3, 4}
	return []sweep{
		{trsvRoutine, shape{batch: 1, m: varied, n: 1}, edges(1, 16384)},
		{trsvRoutine, shape{batch: 10000, m: varied, n: 1}, edges(1, 128)},
		{trsvRoutine, shape{batch: varied, m: 512, n: 1}, batches},
		{trsvRoutine, shape{batch: 1, m: 8192, n: 1, pad: varied}, pads},

		{trsmRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 3072)},
		{trsmRoutine, shape{batch: 1, m: 2048, n: varied}, edges(1, 2048)},
		{trsmRoutine, shape{batch: 1, m: varied, n: 8192}, edges(1, 512)},
		{trsmRoutine, shape{batch: 5000, m: varied, n: varied}, edges(1, 96)},
		{trsmRoutine, shape{batch: 1, m: 2048, n: 2048, pad: varied}, pads},

		{gemmRoutine, shape{batch: 1, m: varied, n: varied, k: varied}, edges(1, 3072)},
		{gemmRoutine, shape{batch: 1, m: 8192, n: varied, k: 2048}, edges(1, 256)},
		{gemmRoutine, shape{batch: 1, m: 2048, n: 2048, k: varied}, edges(1, 256)},
		{gemmRoutine, shape{batch: 1, m: varied, n: varied, k: 65536}, edges(1, 128)},
		{gemmRoutine, shape{batch: 10000, m: varied, n: varied, k: varied}, edges(1, 96)},
		{gemmRoutine, shape{batch: 1000, m: varied, n: varied, k: 4}, edges(32, 384)},
		{gemmRoutine, shape{batch: 1, m: 2048, n: 2048, k: 2048, pad: varied}, pads},

		{syrkRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 3072)},
		{syrkRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 96)},
		{trmmRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 3072)},
		{trmmRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 96)},

		{potrfRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 6144)},
		{potrfRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 160)},
		{potrfRoutine, shape{batch: 200, m: varied, n: varied}, edges(16, 384)},
		{potrfRoutine, shape{batch: varied, m: 40, n: 40}, []int{128, 129, 264, 265, 512, 513}},
		{posvRoutine, shape{batch: 10000, m: varied, n: 1}, edges(1, 64)},
		{posvRoutine, shape{batch: 10000, m: 24, n: varied}, edges(1, 32)},
		{potriRoutine, shape{batch: 1, m: varied, n: varied}, edges(16, 2048)},
		{potriRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 96)},
		{potriRoutine, shape{batch: 1000, m: varied, n: varied}, edges(64, 256)},

		{kronMulRoutine, shape{batch: 1, m: varied, n: 3, k: 3}, edges(1, 128)},
		{kronMulRoutine, shape{batch: 1, m: 12, n: varied, k: 5}, edges(1, 32)},
		{kronSolveRoutine, shape{batch: 1, m: varied, n: 3, k: 3}, edges(1, 128)},
		{mttkrpRoutine, shape{batch: 1, m: varied, n: 16, k: 4}, edges(1, 72)},
		{mttkrpRoutine, shape{batch: 1, m: 256, n: varied, k: 3}, edges(1, 64)},

		{kronRoutine, shape{batch: 1, m: 257, n: varied}, edges(1, 48)},
		{transposeRoutine, shape{batch: 1, m: 262144, n: varied}, edges(1, 96)},
		{nrm2Routine, shape{batch: 1, m: 262144, n: varied}, edges(1, 96)},

		{getrfRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 4096)},
		{getrfRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 96)},
		{getrfRoutine, shape{batch: 300, m: varied, n: varied}, edges(96, 384)},
		{getrfRoutine, shape{batch: 1, m: varied, n: 48}, edges(48, 65536)},
		{getrfRoutine, shape{batch: 2000, m: varied, n: 8}, edges(8, 512)},
		{getrfRoutine, shape{batch: 1000, m: varied, n: 20}, edges(32, 512)},
		{getrfRoutine, shape{batch: 1000, m: 20, n: varied}, edges(32, 512)},
		{getrfRoutine, shape{batch: 20, m: varied, n: varied}, edges(96, 384)},
		{getrfRoutine, shape{batch: varied, m: 200, n: 200}, batches},
		{getrfRoutine, shape{batch: varied, m: 600, n: 600}, edges(1, 32)},
		{getrfRoutine, shape{batch: 1, m: 2048, n: 2048, pad: varied}, pads},

		{gesvRoutine, shape{batch: 10000, m: varied, n: 1}, edges(1, 96)},
		{gesvRoutine, shape{batch: 10000, m: 24, n: varied}, edges(1, 32)},
		{inverseRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 2048)},
		{inverseRoutine, shape{batch: 10000, m: varied, n: varied}, edges(1, 96)},
		{inverseRoutine, shape{batch: 20, m: varied, n: varied}, edges(96, 384)},
		{inverseRoutine, shape{batch: 300, m: varied, n: varied}, edges(96, 384)},

		{geqrfRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 2048)},
		{geqrfRoutine, shape{batch: 2000, m: varied, n: varied}, edges(1, 128)},
		{geqrfRoutine, shape{batch: 1, m: 65536, n: varied}, edges(1, 128)},
		{geqrfRoutine, shape{batch: varied, m: 600, n: 100}, edges(1, 256)},
		{geqrfRoutine, shape{batch: 1, m: 2048, n: 2048, pad: varied}, pads},

		{eighRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 3072)},
		{eighRoutine, shape{batch: 1000, m: varied, n: varied}, edges(1, 256)},
		{eighRoutine, shape{batch: varied, m: 200, n: 200}, edges(1, 192)},

		{svdRoutine, shape{batch: 1, m: varied, n: varied}, edges(1, 768)},
		{svdRoutine, shape{batch: 500, m: varied, n: varied}, edges(1, 128)},
		{svdRoutine, shape{batch: 200, m: varied, n: 24}, edges(24, 2048)},
		{svdRoutine, shape{batch: varied, m: 100, n: 100}, edges(1, 192)},

		{spmvRoutine, shape{batch: 1, m: 256, n: varied}, edges(1, 32)},
		{sptrsvRoutine, shape{batch: 1, m: 256, n: varied}, edges(1, 32)},
	}
}

// edges returns the sizes from first to last where a kernel's tiles or classes
// may end, each with the size after it.
func edges(first, last int) (sizes []int) {
	for size := first; size <= last; size++ {
		powerOfTwo := size & -size
		if size <= 16 || size <= 128 && powerOfTwo >= 4 || size <= 512 && powerOfTwo >= 32 || size <= 3*powerOfTwo {
			sizes = append(sizes, size, size+1)
		}
	}
	return slices.Compact(sizes)
}

// at returns the sweep's shape for a value.
func (w sweep) at(value int) shape {
	c := w.pattern
	for _, field := range []*int{&c.batch, &c.m, &c.n, &c.k, &c.pad} {
		if *field == varied {
			*field = value
		}
	}
	return c
}

// name is the pattern, with "?" for the number.
func (w sweep) name() string {
	const marker = 987654321
	return strings.ReplaceAll(w.at(marker).String(), strconv.Itoa(marker), "?")
}

// forComplex ends a long sweep at half its last value. Complex tiles end sooner, and the largest sizes take most of the time.
func (w sweep) forComplex() sweep {
	const shortest = 128
	if last := slices.Max(w.values); last >= shortest {
		w.values = slices.DeleteFunc(slices.Clone(w.values), func(value int) bool { return value > last/2+1 })
	}
	return w
}

func sweepReport(sweeps []sweep) report {
	r := report{columns: []column{{"ms", 10}, {"step", 6}, {"verdict", 7}}}
	for _, w := range sweeps {
		const realTypes = 2
		r.rows = slices.Concat(r.rows, w.rows(w.name(), w.run)[:realTypes], w.rows(w.name(), w.forComplex().run)[realTypes:])
	}
	return r
}

// point is a time, and the work done in it.
type point struct {
	time time.Duration
	work float64
}

// step is how much worse one of two neighbours is: the larger for its work, or
// the smaller outright, since time need not fall with work where latency sets it.
func step(smaller, larger point) float64 {
	ratio := float64(larger.time) / float64(smaller.time)
	return max(ratio*smaller.work/larger.work, 1/ratio)
}

func (w sweep) measure(b *bench, operands setUp, value int, budget time.Duration) (point, error) {
	c := w.at(value)
	elapsed, err := b.measure(operands(b, c), budget)
	if err = cmp.Or(b.free(), err); err != nil {
		return point{}, fmt.Errorf("%v: %w", c, err)
	}
	return point{elapsed, float64(c.batch) * w.work(float64(c.m), float64(c.n), float64(c.k))}, nil
}

// run times each shape briefly. One pause of the host can spoil so short a
// time, so both sides of a steep step are timed again, at length.
func (w sweep) run(b *bench, operands setUp, line printLine) error {
	const steep, cliff = 1.8, 2
	const brief, thorough = 200 * time.Microsecond, 10 * time.Millisecond
	var before point
	for i, value := range w.values {
		here, err := w.measure(b, operands, value, brief)
		follows := i > 0 && w.values[i-1] == value-1
		if err == nil && follows && step(before, here) >= steep {
			if before, err = w.measure(b, operands, value-1, thorough); err == nil {
				here, err = w.measure(b, operands, value, thorough)
			}
		}
		if err != nil {
			return err
		}
		cell, verdict := "", ""
		if follows {
			worse := step(before, here)
			if cell = fmt.Sprintf("%.2f", worse); worse >= cliff {
				verdict = "cliff"
			}
		}
		if err := line(w.at(value).String(), milliseconds(here.time), cell, verdict); err != nil {
			return err
		}
		before = here
	}
	return nil
}
