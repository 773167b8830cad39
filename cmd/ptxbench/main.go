// Ptxbench measures this library on a GPU.
//
//	ptxbench [-calls | -sweep | -host | -first] [-matrix FILE] [-target SM] [-op REGEXP] [-dtype f32|f64|c64|c128] [-shape REGEXP] [-tsv] [-list]
//
// By default it times each routine beside NVIDIA's, in one process and on the
// same random data, and checks the results of both. That needs the CUDA 13
// libraries of the rows that it runs. The other reports need only the driver.
//
// -target 89 runs the kernels and plans of that older class of card, with its shared
// memory and its float64 rate in mind, and names the rows so: gemm@89.
//
// docs/performance.md describes the method and the columns.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/ptx"
)

type options struct {
	op, dtype, shape, matrix        string
	target                          int
	tsv, list                       bool
	calls, sweep, host, first, once bool
}

func main() {
	runtime.LockOSThread() // the vendor's libraries keep their context in the thread
	var o options
	flag.StringVar(&o.op, "op", "", "run the rows whose op matches this `regexp`")
	flag.StringVar(&o.dtype, "dtype", "", "run the rows of this `type`: f32, f64, c64 or c128")
	flag.StringVar(&o.shape, "shape", "", "run the rows whose shape matches this `regexp`")
	flag.StringVar(&o.matrix, "matrix", "", "with -calls, the Matrix Market `file` of job-cg, in place of a grid")
	flag.IntVar(&o.target, "target", 0, "run the kernels and plans for this older `target`, such as 89")
	flag.BoolVar(&o.tsv, "tsv", false, "print tab-separated values")
	flag.BoolVar(&o.list, "list", false, "name the rows and run nothing")
	flag.BoolVar(&o.calls, "calls", false, "time the calls that users make, by the host's clock")
	flag.BoolVar(&o.sweep, "sweep", false, "look for cliffs between neighbouring sizes, batches and strides")
	flag.BoolVar(&o.host, "host", false, "measure what a call costs the host, beside a bare launch")
	flag.BoolVar(&o.first, "first", false, "measure the time to a first result, with the driver's cache cold and warm")
	flag.BoolVar(&o.once, "once", false, "time a first result in this process, as -first has new processes do")
	flag.Parse()
	if err := run(o, flag.Args()); err != nil {
		fmt.Fprintln(os.Stderr, "ptxbench:", err)
		os.Exit(1)
	}
}

func run(o options, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("unexpected argument %q; choose rows with -op", args[0])
	}
	r, err := o.report()
	if err != nil {
		return err
	}
	if r.rows, err = o.choose(r.rows); err != nil {
		return err
	}
	if o.list {
		for _, r := range r.rows {
			fmt.Println(strings.TrimSpace(strings.Join([]string{r.op, r.dtype, r.shape, r.detail}, "\t")))
		}
		return nil
	}
	d, err := o.open()
	if err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "%s, %v\n", d.Info().Name, d.Info().Class())
	return r.run(d, table{out: os.Stdout, tsv: o.tsv}, os.Stderr)
}

func (o options) open() (*device.Device, error) {
	if o.target == 0 {
		return device.Open(0)
	}
	return device.OpenAs(0, ptx.Target(o.target))
}

func (o options) report() (report, error) {
	switch {
	case launch.Flag(o.calls)+launch.Flag(o.sweep)+launch.Flag(o.host)+launch.Flag(o.first)+launch.Flag(o.once) > 1:
		return report{}, errors.New("choose one of -calls, -sweep, -host, -first and -once")
	case o.calls:
		r := callsReport(userCalls(), awkwardView)
		r.rows = append(r.rows, krylovRows(krylovCases(), o.matrix)...)
		return r, nil
	case o.sweep:
		return sweepReport(sweeps()), nil
	case o.host:
		return hostReport(), nil
	case o.first:
		return firstReport(o.target), nil
	case o.once:
		return onceReport(firstSamples()), nil
	}
	return comparisonReport(), nil
}

// choose returns the rows that the flags ask for.
func (o options) choose(rows []row) (chosen []row, err error) {
	opPattern, opErr := regexp.Compile(o.op)
	shapePattern, shapeErr := regexp.Compile(o.shape)
	if err := errors.Join(opErr, shapeErr); err != nil {
		return nil, err
	}
	var ops []string
	for _, r := range rows {
		wanted := opPattern.MatchString(r.op)
		if o.target != 0 {
			r.op = fmt.Sprintf("%s@%d", r.op, o.target)
		}
		if (wanted || opPattern.MatchString(r.op)) && shapePattern.MatchString(r.shape) && (o.dtype == "" || o.dtype == r.dtype) {
			chosen = append(chosen, r)
		}
		ops = append(ops, r.op)
	}
	if len(chosen) == 0 {
		slices.Sort(ops)
		return nil, fmt.Errorf("no row matches; the ops are %s, and -list shows the rows", strings.Join(slices.Compact(ops), ", "))
	}
	return chosen, nil
}
