// Ptxbench times this library beside NVIDIA's, in one process and on the same
// random data, and checks the results of both. It needs a GPU and the CUDA 13
// libraries of the rows that it runs.
//
//	ptxbench [-op REGEXP] [-dtype f32|f64] [-shape REGEXP] [-tsv] [-list]
//
// docs/performance.md describes the method and the columns.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/device"
)

// row is one comparison.
type row struct {
	op, dtype, shape, peer string
	run                    func(*bench) (result, error)
}

func allRows() []row {
	return slices.Concat(
		trsvRows(),
		luRows(),
		kronRows(),
		geqrfRows(),
		batchedLURows(),
		svdRows(),
		trsmRows(),
		gemmRows(),
		sptrsvRows(),
	)
}

// both returns a row for each precision.
func both(op, shape, peer string, f32, f64 func(*bench) (result, error)) []row {
	return []row{{op, "f32", shape, peer, f32}, {op, "f64", shape, peer, f64}}
}

func main() {
	runtime.LockOSThread() // the vendor's libraries keep their context in the thread
	op := flag.String("op", "", "run the rows whose op matches this `regexp`")
	dtype := flag.String("dtype", "", "run the rows of this `type`: f32 or f64")
	shape := flag.String("shape", "", "run the rows whose shape matches this `regexp`")
	tsv := flag.Bool("tsv", false, "print tab-separated values")
	list := flag.Bool("list", false, "name the rows and run nothing")
	flag.Parse()

	rows, err := selectRows(allRows(), *op, *dtype, *shape)
	switch {
	case flag.NArg() > 0:
		err = fmt.Errorf("unexpected argument %q; choose rows with -op", flag.Arg(0))
	case err == nil && *list:
		for _, r := range rows {
			fmt.Printf("%s\t%s\t%s\t%s\n", r.op, r.dtype, r.shape, r.peer)
		}
	case err == nil:
		err = runRows(rows, table{os.Stdout, *tsv})
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ptxbench:", err)
		os.Exit(1)
	}
}

func selectRows(rows []row, op, dtype, shape string) (selected []row, err error) {
	opPattern, opErr := regexp.Compile(op)
	shapePattern, shapeErr := regexp.Compile(shape)
	if err := errors.Join(opErr, shapeErr); err != nil {
		return nil, err
	}
	var ops []string
	for _, r := range rows {
		if opPattern.MatchString(r.op) && shapePattern.MatchString(r.shape) && (dtype == "" || dtype == r.dtype) {
			selected = append(selected, r)
		}
		ops = append(ops, r.op)
	}
	if len(selected) == 0 {
		slices.Sort(ops)
		return nil, fmt.Errorf("no row matches; the ops are %s, and -list shows the rows", strings.Join(slices.Compact(ops), ", "))
	}
	return selected, nil
}

// runRows goes on after a row fails, and returns all the failures.
func runRows(rows []row, out table) (failures error) {
	d, err := device.Open(0)
	if err != nil {
		return err
	}
	b, err := newBench(d)
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s, %v\n", d.Info().Name, d.Info().Target)
	if err := out.line("op", "dtype", "shape", "peer", "peer_ms", "ours_ms", "speedup", "error"); err != nil {
		return err
	}
	for i, r := range rows {
		fmt.Fprintf(os.Stderr, "[%d/%d] %s %s %s\n", i+1, len(rows), r.op, r.dtype, r.shape)
		res, err := r.run(b)
		if err = cmp.Or(err, b.Close()); err == nil {
			err = errors.Join(out.result(r, res), res.verdict())
		}
		if err != nil {
			failures = errors.Join(failures, fmt.Errorf("%s %s %s: %w", r.op, r.dtype, r.shape, err))
		}
		b.reset()
	}
	return failures
}

type table struct {
	out io.Writer
	tsv bool
}

func (t table) result(r row, res result) error {
	peer, ours := res.peer.milliseconds(), res.ours.milliseconds()
	return t.line(r.op, r.dtype, r.shape, r.peer,
		fmt.Sprintf("%.4f", peer), fmt.Sprintf("%.4f", ours), fmt.Sprintf("%.2f", peer/ours), fmt.Sprintf("%.3g", res.ours.scaledError))
}

func (t table) line(op, dtype, shape, peer, peerTime, ourTime, speedup, scaledError string) error {
	format := "%-20s %-5s %-18s %-34s %10s %10s %8s %9s\n"
	if t.tsv {
		format = "%s\t%s\t%s\t%s\t%s\t%s\t%s\t%s\n"
	}
	_, err := fmt.Fprintf(t.out, format, op, dtype, shape, peer, peerTime, ourTime, speedup, scaledError)
	return err
}
