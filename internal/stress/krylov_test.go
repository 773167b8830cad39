package stress

import (
	"errors"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/krylov"
	"github.com/ptxla/ptxla/sparse"
)

type (
	sparseMatrix   = *sparse.CSR[float64]
	preconditioner = *krylov.Preconditioner[float64]
)

var krylovCalls = []call{
	{"CG with Jacobi", "krylov", iterations(krylov.CG[float64], func(s *device.Stream, a sparseMatrix) (preconditioner, error) { return krylov.Jacobi(s, a) })},
	{"CG with IC0", "krylov", iterations(krylov.CG[float64], func(s *device.Stream, a sparseMatrix) (preconditioner, error) { return krylov.IC0(s, a, 0) })},
	{"BiCGSTAB with ILU0", "krylov", iterations(krylov.BiCGSTAB[float64], krylov.ILU0[float64])},
	{"GMRES with blocks", "krylov", iterations(krylov.GMRES[float64], func(s *device.Stream, a sparseMatrix) (preconditioner, error) { return krylov.BlockJacobi(s, a, 5) })},
}

// iterations makes a preconditioner, and iterates a few times with it.
func iterations(method func(*device.Stream, krylov.Operator[float64], matrix, matrix, ...krylov.Option) (krylov.Result, error),
	precondition func(*device.Stream, sparseMatrix) (preconditioner, error)) preparer {
	return func(o *operands) func() error {
		m := mesh(size(4, 200))
		a, err := sparse.UploadMatrixMarket[float64](o.s, m)
		if err := o.keepCSR(a, err); err != nil {
			o.t.Fatal(err)
		}
		b, x := o.random(m.Rows, 2), o.zeros(m.Rows, 2)
		return func() error {
			m, _ := precondition(o.s, a)
			_, err := method(o.s, a, b, x, krylov.PreconditionedBy(m), krylov.MaxIterations(size(1, 5)), krylov.Tolerance(0))
			if errors.Is(err, krylov.ErrNoConvergence) {
				err = nil
			}
			return errors.Join(err, m.Free())
		}
	}
}

// callKrylov stops each solver at its first product, since a kernel that does not run never ends an iteration.
func callKrylov[T blas.Number](c sweptShape[T]) {
	if c.batch*c.n > 1000 {
		return // the host would keep a residual for each
	}
	stop := errors.New("stopped")
	a := krylov.Func[T](func(*device.Stream, device.Matrix[T], device.Matrix[T]) error { return stop })
	for _, method := range []func(*device.Stream, krylov.Operator[T], device.Matrix[T], device.Matrix[T], ...krylov.Option) (krylov.Result, error){krylov.CG[T], krylov.BiCGSTAB[T], krylov.GMRES[T]} {
		if _, err := method(c.s, a, c.matrix(c.m, c.n), c.matrix(c.m, c.n)); !errors.Is(err, stop) {
			c.t.Fatalf("a Krylov solver on %d of %d×%d: %v", c.batch, c.m, c.n, err)
		}
	}
}
