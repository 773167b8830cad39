package main

import (
	"fmt"
	"math"
	"math/rand/v2"

	"github.com/ptxla/ptxla/mtx"
)

// system is a square matrix on the host, row-major.
type system struct {
	name  string
	n     int
	a     []float64
	lower bool
}

func load(files []string) (system, error) {
	switch len(files) {
	case 0:
		return builtIn(), nil
	case 1:
		return read(files[0])
	}
	return system{}, fmt.Errorf("want at most one file, after the flags, not %q", files)
}

func builtIn() system {
	const n = 300
	random, a := rand.New(rand.NewPCG(1, 1)), make([]float64, n*n)
	for i := range a {
		a[i] = random.NormFloat64()
	}
	for i := range n {
		a[i*n+i] += 30
	}
	return system{name: "built-in", n: n, a: a}
}

func read(file string) (system, error) {
	m, err := mtx.ReadFile(file)
	if err != nil {
		return system{}, err
	}
	if m.Rows != m.Cols {
		return system{}, fmt.Errorf("%s is %d×%d, not square", file, m.Rows, m.Cols)
	}
	for _, e := range m.Entries {
		if notFinite(e.Value) {
			return system{}, fmt.Errorf("%s has %v in row %d, column %d", file, e.Value, e.Row+1, e.Col+1)
		}
	}
	a, err := m.Dense()
	return system{name: file, n: m.Rows, a: a}, err
}

func notFinite(v float64) bool { return math.IsNaN(v) || math.IsInf(v, 0) }

func (sys system) row(i int) []float64 { return sys.a[i*sys.n:][:sys.n] }

func (sys *system) keepLower() {
	for i := range sys.n {
		clear(sys.row(i)[i+1:])
	}
	sys.name, sys.lower = "lower triangle of "+sys.name, true
}

func (sys system) rowSums() []float64 {
	sums := make([]float64, sys.n)
	for i := range sums {
		for _, v := range sys.row(i) {
			sums[i] += v
		}
	}
	return sums
}

// scaledResidual is ‖b - A·x‖ / (ε·‖A‖·‖x‖) in the infinity norm, which LAPACK's tests hold below 30.
func (sys system) scaledResidual(x, b []float64) float64 {
	var residual, aNorm, xNorm float64
	for i, r := range b {
		rowNorm := 0.0
		for j, v := range sys.row(i) {
			r, rowNorm = math.FMA(-v, x[j], r), rowNorm+math.Abs(v)
		}
		residual, aNorm, xNorm = max(residual, math.Abs(r)), max(aNorm, rowNorm), max(xNorm, math.Abs(x[i]))
	}
	if residual == 0 {
		return 0
	}
	return residual / aNorm / xNorm / 0x1p-52
}
