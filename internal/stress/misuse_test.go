package stress

import (
	"errors"
	"reflect"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/linalg"
)

// denseRoutines are functions that take a stream first and return an error last.
var denseRoutines = []any{
	blas.Scal[float64], blas.Axpy[float64], blas.Add[float64], blas.AddMul[float64], blas.AddScalar[float64],
	blas.Gemm[float64], blas.Gemv[float64], blas.Gather[float64], blas.Scatter[float64], blas.Kron[float64], blas.KhatriRao[float64],
	blas.FillUniform[float64], blas.Sum[float64], blas.Mean[float64], blas.Dot[float64], blas.Nrm2[float64], blas.ArgMax[float64],
	blas.Copy[float64], blas.Convert[float64, int32], blas.Fill[float64], blas.Identity[float64], blas.Triu[float64],
	blas.Trsm[float64], blas.Trsv[float64], blas.Syrk[float64], blas.Herk[float64], blas.Trmm[float64],

	lapack.Det[float64], lapack.SlogDet[float64], lapack.Gecon[float64], lapack.Geqrf[float64], lapack.Gesv[float64],
	lapack.Gesvj[float64], lapack.Getrf[float64], lapack.Getrs[float64], lapack.Getri[float64], lapack.Inv[float64],
	lapack.Lange[float64], lapack.Laswp[float64], lapack.Permutation, lapack.Ormqr[float64], lapack.Orgqr[float64], lapack.Trtrs[float64],
	lapack.Potrs[float64], lapack.Posv[float64], lapack.Potri[float64], lapack.Pocon[float64, float64], lapack.Lanhe[float64, float64],
	lapack.Potrf[float64], lapack.GeconOf[float64, float64], lapack.SlogDetOf[float64, float64], linalg.SlogDetOf[float64, float64],

	linalg.Add[float64, matrix], linalg.Div[float64, float64], linalg.Det[float64], linalg.SlogDet[float64], linalg.Full[float64],
	linalg.Randn[float64], linalg.NewLU[float64], linalg.Norm[float64], linalg.Cond[float64], linalg.Rank[float64], linalg.Pinv[float64],
	linalg.Lstsq[float64], linalg.Kron[float64], linalg.KhatriRao[float64], linalg.MatMul[float64], linalg.QR[float64], linalg.SVD[float64],
	linalg.Sum[float64], linalg.ArgMax[float64], linalg.Dot[float64], linalg.Solve[float64], linalg.SolveRefined[float64], linalg.Inv[float64],
	linalg.SolveTriangular[float64], linalg.Eye[float64], linalg.Diag[float64], linalg.DiagFlat[float64], linalg.Triu[float64], linalg.Trace[float64],
	linalg.Cholesky[float64], linalg.NewCholesky[float64],
}

var soundFlags = []any{blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, lapack.MaxColumnSum, lapack.ThinVectors, linalg.Frobenius, linalg.PerRow, 1}

// misuse is a call of a routine whose matrices fit no routine: their batches and shapes all differ.
type misuse struct {
	routine  reflect.Value
	args     []reflect.Value
	matrices []int // positions among args
}

func newMisuse(t *testing.T, s *device.Stream, routine any) misuse {
	m := misuse{routine: reflect.ValueOf(routine), args: []reflect.Value{reflect.ValueOf(s)}}
	signature := m.routine.Type()
	for i := 1; i < signature.NumIn(); i++ {
		want := signature.In(i)
		if signature.IsVariadic() && i == signature.NumIn()-1 {
			want = want.Elem() // an option is nil
		}
		arg := reflect.Zero(want)
		shape := []int{2 + i, 10 + i, 20 + i}
		switch want {
		case reflect.TypeFor[matrix]():
			arg, m.matrices = reflect.ValueOf(dt.Must(device.New[float64](s, shape...))(t)), append(m.matrices, i)
		case reflect.TypeFor[device.Matrix[int32]]():
			arg, m.matrices = reflect.ValueOf(dt.Must(device.New[int32](s, shape...))(t)), append(m.matrices, i)
		}
		for _, flag := range soundFlags {
			if reflect.TypeOf(flag) == want {
				arg = reflect.ValueOf(flag)
			}
		}
		m.args = append(m.args, arg)
	}
	return m
}

// want makes the call with one argument replaced, and checks its error and that of each matrix that it returns.
func (m misuse) want(t *testing.T, position int, arg any, cause error) {
	t.Helper()
	args := append([]reflect.Value(nil), m.args...)
	args[position] = reflect.ValueOf(arg)
	results := m.routine.Call(args)
	for i, result := range results {
		err, _ := result.Interface().(error)
		if carrier, ok := result.Interface().(interface{ Err() error }); ok {
			err = carrier.Err()
		} else if i < len(results)-1 {
			continue
		}
		if !errors.Is(err, cause) {
			t.Errorf("%v with argument %d replaced: result %d has %v, want %v", m.routine.Type(), position, i, err, cause)
		}
	}
}

func TestEveryRoutineNamesTheKindOfMisuse(t *testing.T) {
	s, earlier := dt.Stream(t), errors.New("an earlier failure")
	for _, routine := range slices.Concat(elementwiseRoutines, kronRoutines, programRoutines, eighRoutines, svdRoutines, denseRoutines) {
		m := newMisuse(t, s, routine)
		m.want(t, 0, (*device.Stream)(nil), device.ErrArgument)
		m.want(t, 0, &device.Stream{}, device.ErrArgument)
		if len(m.matrices) > 1 {
			m.want(t, 0, s, device.ErrShape)
		}
		for _, position := range m.matrices {
			if m.args[position].Type() == reflect.TypeFor[matrix]() {
				m.want(t, position, device.Failed[float64](earlier), earlier)
			} else {
				m.want(t, position, device.Failed[int32](earlier), earlier)
			}
		}
	}
}
