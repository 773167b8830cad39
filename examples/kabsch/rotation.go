package main

import (
	"cmp"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

const threads = 128

// nearestRotation returns U·Vᵀ for the SVD of each 3×3 member or, where that is a
// reflection, the rotation that also reverses the direction of the least singular value.
func nearestRotation(s *device.Stream, m matrix) matrix {
	u, _, vt, err := linalg.SVD(s, m)
	r, _ := device.New[float32](s, m.Batch(), 3, 3)
	if err = cmp.Or(err, s.Launch(rotationKernel, device.Grid{X: (r.Batch() + threads - 1) / threads}, r.Batch(), u, vt, r)); err != nil {
		return device.Failed[float32](err)
	}
	return r
}

type registers [3][3]builder.Value

var rotationKernel = func() *builder.Kernel {
	k := builder.New("nearest_rotation")
	k.RequireThreads(threads)
	frames := k.Param("frames", ptx.S32)
	us, vts, rs := k.Ptr("u", ptx.F32), k.Ptr("vt", ptx.F32), k.Ptr("r", ptx.F32)

	frame := k.GlobalID()
	k.ReturnIf(frame.Ge(frames))
	u, vt, r := load(us.Offset(frame, 9)), load(vts.Offset(frame, 9)), rs.Offset(frame, 9)

	// The factors tell, where the covariance's own determinant is 0 for flat and coincident sets.
	reflects := det(u).Mul(det(vt)).Lt(0)
	for i, row := range u {
		last := reflects.Select(row[2].Neg(), row[2])
		for j := range 3 {
			r.Store(3*i+j, row[0].MulAdd(vt[0][j], row[1].MulAdd(vt[1][j], last.Mul(vt[2][j]))))
		}
	}
	return k
}()

func load(p builder.Ptr) (m registers) {
	for i := range 9 {
		m[i/3][i%3] = p.Load(i)
	}
	return m
}

func det(m registers) builder.Value {
	term := func(i, j, k int) builder.Value { return m[0][i].Mul(m[1][j].Mul(m[2][k]).Sub(m[1][k].Mul(m[2][j]))) }
	return term(0, 1, 2).Add(term(1, 2, 0)).Add(term(2, 0, 1))
}
