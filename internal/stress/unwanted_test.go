package stress

import (
	"errors"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/lapack"
	"github.com/ptxla/ptxla/sparse"
)

func TestOutputsCanBeLeftOut(t *testing.T) {
	type ints = device.Matrix[int32]
	const batch, n = 3, 5
	routines := map[string]func(o *operands, piv, info ints) error{
		"Getrf": func(o *operands, piv, info ints) error {
			return lapack.Getrf(o.s, o.random(batch*n, n+2).Reshape(batch, n, n+2), piv, info)
		},
		"Gesv": func(o *operands, piv, info ints) error {
			return lapack.Gesv(o.s, o.random(batch*n, n).Reshape(batch, n, n), piv, o.random(batch*n, 2).Reshape(batch, n, 2), info)
		},
		"Inv": func(o *operands, _, info ints) error {
			return lapack.Inv(o.s, o.random(n, n), o.zeros(batch, n, n), info)
		},
		"Trtrs": func(o *operands, _, info ints) error {
			return lapack.Trtrs(o.s, blas.Upper, blas.NoTrans, blas.NonUnit, o.nearIdentity(n), o.random(batch*n, 2).Reshape(batch, n, 2), info)
		},
		"Potrf": func(o *operands, _, info ints) error {
			a := o.zeros(batch, n, n)
			return errors.Join(blas.Copy(o.s, o.nearIdentity(n), a), lapack.Potrf(o.s, blas.Lower, a, info))
		},
		"Posv": func(o *operands, _, info ints) error {
			a := o.zeros(batch, n, n)
			return errors.Join(blas.Copy(o.s, o.nearIdentity(n), a), lapack.Posv(o.s, blas.Lower, a, o.random(batch*n, 2).Reshape(batch, n, 2), info))
		},
		"Gesvj": func(o *operands, _, info ints) error {
			return lapack.Gesvj(o.s, lapack.NoVectors, lapack.NoVectors, o.random(batch*n, n).Reshape(batch, n, n), o.zeros(batch, n, 1), matrix{}, matrix{}, info)
		},
		"Syev": func(o *operands, _, info ints) error {
			return lapack.Syev(o.s, blas.Lower, o.random(batch*n, n).Reshape(batch, n, n), o.zeros(batch, n, 1), matrix{}, info)
		},
		"Gather": func(o *operands, _, info ints) error {
			return blas.Gather(o.s, o.scrambled(n), o.random(batch*(n-1), 2).Reshape(batch, n-1, 2), o.zeros(batch, n, 2), info)
		},
		"Scatter": func(o *operands, _, info ints) error {
			return blas.Scatter(o.s, o.scrambled(n), o.random(n, 2), o.zeros(batch, n-1, 2), info)
		},
		"ILU0": func(o *operands, _, info ints) error {
			if info.Len() > 0 {
				info = info.Row(0)
			}
			a := o.csr()
			return sparse.ILU0(o.s, o.plan(a), a, info)
		},
	}
	s := dt.Stream(t)
	piv, info := dt.Must(device.New[int32](s, batch, n, 1))(t), dt.Must(device.New[int32](s, batch))(t)
	for name, routine := range routines {
		t.Run(name, func(t *testing.T) {
			results := func(piv, info ints) outcome {
				o, before := &operands{t: t, s: s}, s.Device().Stats().BytesInUse
				dt.Check(t, routine(o, piv, info))
				got := dt.Must(o.collect())(t)
				if leaked := s.Device().Stats().BytesInUse - before; leaked != 0 {
					t.Errorf("%d bytes leak", leaked)
				}
				return got
			}
			want := results(piv, info)
			dt.Check(t, errors.Join(results(ints{}, info).compare(want), results(piv, ints{}).compare(want), results(ints{}, ints{}).compare(want)))

			// A matrix that carries an error is not the zero Matrix.
			o := &operands{t: t, s: s}
			dt.WantError(t, routine(o, piv, device.Failed[int32](errors.New("an earlier call failed"))), "an earlier call failed")
			dt.Check(t, o.free())
		})
	}
}
