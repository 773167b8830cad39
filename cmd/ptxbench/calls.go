package main

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"strconv"
	"time"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
)

// userCall is a function as a user calls it. All but [mmseJob] are in float64.
type userCall struct {
	op    string
	setUp func(b *bench, draw drawOperand, c shape) func() error
	// kernels is the routine of blas or lapack that does the call's arithmetic, or nil.
	kernels setUp
	shapes  []shape
}

// drawOperand returns a random batch of rows×cols matrices.
type drawOperand func(rows, cols int) device.Matrix[float64]

// drawn returns a random batch, which for the awkward shape is a transposed, padded view.
func drawn[T blas.Number](b *bench, c shape, rows, cols int, seed uint64) (m device.Matrix[T]) {
	if c.pad > 0 {
		m = operand[T](b, c, cols, rows).T()
	} else {
		m = operand[T](b, c, rows, cols)
	}
	b.Do(func() error { return randomize(b.Stream, m, seed, 0, 1) })
	return m
}

// callsReport times each call at its shapes, and at an awkward one: odd sizes in a transposed, padded view.
func callsReport(calls []userCall, awkward shape) report {
	r := report{columns: []column{{"launches", 8}, {"kernels_ms", 10}, {"call_ms", 10}}}
	for _, call := range calls {
		for _, c := range append(call.shapes[:len(call.shapes):len(call.shapes)], awkward) {
			name := fmt.Sprintf("%dx%dx%d", c.batch, c.m, c.n)
			if c.pad > 0 {
				name += " view"
			}
			r.rows = append(r.rows, call.row(name, c))
		}
	}
	return r
}

func (call userCall) row(name string, c shape) row {
	dtype := "f64"
	if call.op == mmseOp {
		dtype = "c64"
	}
	return row{op: call.op, dtype: dtype, shape: name, run: func(b *bench, line printLine) error {
		cells, err := call.measure(b, c)
		if err != nil {
			return err
		}
		return line(append([]string{name}, cells...)...)
	}}
}

func (call userCall) measure(b *bench, c shape) (cells []string, err error) {
	const budget = 50 * time.Millisecond
	seed := uint64(0)
	run := call.setUp(b, func(rows, cols int) device.Matrix[float64] {
		seed++
		return drawn[float64](b, c, rows, cols, seed)
	}, c)
	if err := b.Err(); err != nil {
		return nil, err
	}
	launches := 0
	elapsed, err := medianWithin(budget, func() (time.Duration, error) {
		if call.op == "download" {
			runtime.GC() // frees the last result, so that the time is not that of the system's first touch of new pages
		}
		idleErr, before, began := b.Stream.Sync(), b.Stream.Device().Stats().Launches, time.Now()
		err := cmp.Or(idleErr, run(), b.Stream.Sync())
		launches = b.Stream.Device().Stats().Launches - before
		return time.Since(began), err
	})
	if err != nil || call.kernels == nil {
		return []string{strconv.Itoa(launches), "", milliseconds(elapsed)}, err
	}
	kernels, err := b.measure(call.kernels(b, c), budget)
	return []string{strconv.Itoa(launches), milliseconds(kernels), milliseconds(elapsed)}, err
}

// freed frees a call's result, as its caller has to.
func freed[Result interface{ Free() error }](result Result, err error) error {
	return errors.Join(err, result.Free())
}

// dropped returns the error of a call whose result is on the host.
func dropped[Result any](_ Result, err error) error { return err }
