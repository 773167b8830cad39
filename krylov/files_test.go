package krylov_test

import (
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/mtx"
)

// TestMatrixFiles tries every method and preconditioner on b = A·1 for each file in the folder
// that PTXLA_MATRICES names. Each must solve the system, or fail with the true residual of what it leaves.
func TestMatrixFiles(t *testing.T) {
	if os.Getenv("PTXLA_MATRICES") == "" {
		t.Skip("PTXLA_MATRICES names no folder")
	}
	files := dt.Must(filepath.Glob(filepath.Join(os.Getenv("PTXLA_MATRICES"), "*.mtx")))(t)
	if len(files) == 0 {
		t.Fatal("PTXLA_MATRICES names a folder with no .mtx file")
	}
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) { tryEverything(t, dt.Must(mtx.ReadFile(file))(t)) })
	}
}

func tryEverything(t *testing.T, m *mtx.Matrix) {
	s, a, b := dt.Stream(t), triplets[float64]{n: m.Rows}, column(make([]float64, m.Rows)...)
	for _, e := range m.Entries {
		a.add(e.Row, e.Col, complex(e.Value, 0))
		b.Data[e.Row] += e.Value
	}
	csr := a.csr(t, s)
	with := func(m *krylov.Preconditioner[float64], _ error) krylov.Option { return krylov.PreconditionedBy(m) }
	for i, option := range []krylov.Option{nil, with(krylov.Jacobi(s, csr)), with(krylov.BlockJacobi(s, csr, 16)), with(krylov.ILU0(s, csr)), with(krylov.IC0(s, csr, 0.2))} {
		for _, method := range methods[float64]() {
			x, result, err := method.run(t, s, dt.Packed, csr, b, zerosLike(b), option, krylov.Restart(100), krylov.MaxIterations(2000))
			t.Logf("%s, %s: %d iterations, residual %.3g, error: %v", method.name, []string{"plain", "Jacobi", "blocks", "ILU0", "IC0"}[i], result.Iterations, result.Residual, err)
			named := slices.ContainsFunc([]error{krylov.ErrNoConvergence, krylov.ErrBreakdown, krylov.ErrNotFinite}, func(cause error) bool { return errors.Is(err, cause) })
			residual := a.residuals(b, x)[0]
			if err == nil && residual > 1.01e-8 || err != nil && !named || math.IsNaN(residual) {
				t.Errorf("the true residual is %g", residual)
			}
			if result.Iterations > 0 && !math.IsInf(result.Residual, 0) && math.Abs(result.Residual-residual) > 0.1*residual+1e-10 {
				t.Errorf("the true residual is %g, not %g", residual, result.Residual)
			}
		}
	}
}
