package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/sparse"
)

type matrix = device.Matrix[float64]

// preconditioner solves with the incomplete factors L·U.
type preconditioner struct{ lower, upper *sparse.Plan[float64] }

func newPreconditioner(s *device.Stream, a *sparse.CSR[float64]) (m preconditioner, err error) {
	err = s.Scope(func(s *device.Stream) error { // frees lu, since the plans keep their own values
		lu, cloneErr := a.Clone(s)
		lower, lowerErr := sparse.Analyze(s, sparse.Lower, sparse.NoTrans, sparse.Unit, a)
		factorErr := cmp.Or(sparse.ILU0(s, lower, lu, device.Matrix[int32]{}), lower.Update(s, lu))
		upper, upperErr := sparse.Analyze(s, sparse.Upper, sparse.NoTrans, sparse.NonUnit, lu) // this reports a zero pivot
		m = preconditioner{device.Keep(s, lower), device.Keep(s, upper)}
		return cmp.Or(cloneErr, lowerErr, factorErr, upperErr)
	})
	return m, err
}

// apply sets dst = U⁻¹·L⁻¹·src.
func (m preconditioner) apply(s *device.Stream, src, dst matrix) error {
	return cmp.Or(blas.Copy(s, src, dst), m.lower.Solve(s, dst), m.upper.Solve(s, dst))
}

// iteration is the state of van der Vorst's BiCGSTAB, preconditioned from the right.
type iteration struct {
	a *sparse.CSR[float64]
	m preconditioner

	b, x, r, shadow, p, v, t, z   matrix // vectors
	rho, alpha, omega, beta, norm matrix // scalars

	step *device.Graph
}

func newIteration(s *device.Stream, a *sparse.CSR[float64], m preconditioner, b matrix) (it *iteration, err error) {
	it = &iteration{a: a, m: m, b: b}
	for _, vector := range []*matrix{&it.x, &it.r, &it.shadow, &it.p, &it.v, &it.t, &it.z} {
		*vector, _ = device.Zeros[float64](s, a.Rows()) // a failure is carried to the first use
	}
	for _, scalar := range []*matrix{&it.rho, &it.alpha, &it.omega, &it.beta, &it.norm} {
		*scalar, _ = device.Zeros[float64](s, 1)
	}
	it.step, err = s.Device().Capture(it.queueStep)
	return it, err
}

// restart starts the recurrences from the true residual of x.
func (it *iteration) restart(s *device.Stream) error {
	return cmp.Or(
		blas.Copy(s, it.b, it.r), sparse.SpMV(s, sparse.NoTrans, -1, it.a, it.x, 1, it.r),
		blas.Copy(s, it.r, it.shadow), blas.Copy(s, it.r, it.p),
		blas.Dot(s, it.shadow, it.r, it.rho), blas.Nrm2(s, it.r, it.norm))
}

func (it *iteration) queueStep(s *device.Stream) error {
	return cmp.Or(
		// Along z = M⁻¹·p, by α = ρ / (shadow·v) with v = A·z.
		it.m.apply(s, it.p, it.z), sparse.SpMV(s, sparse.NoTrans, 1, it.a, it.z, 0, it.v),
		blas.Dot(s, it.shadow, it.v, it.beta), blas.Div(s, it.rho, it.beta, it.alpha),
		blas.AddMul(s, it.x, it.alpha, it.z, it.x), blas.SubMul(s, it.r, it.alpha, it.v, it.r),

		// Along z = M⁻¹·r, by ω = (t·r) / (t·t) with t = A·z.
		it.m.apply(s, it.r, it.z), sparse.SpMV(s, sparse.NoTrans, 1, it.a, it.z, 0, it.t),
		blas.Dot(s, it.t, it.r, it.omega), blas.Dot(s, it.t, it.t, it.norm), blas.Div(s, it.omega, it.norm, it.omega),
		blas.AddMul(s, it.x, it.omega, it.z, it.x), blas.SubMul(s, it.r, it.omega, it.t, it.r),

		// p = r + β·(p - ω·v). β is the new ρ over ω·(shadow·v), and beta still holds shadow·v.
		blas.Dot(s, it.shadow, it.r, it.rho), blas.Mul(s, it.beta, it.omega, it.beta), blas.Div(s, it.rho, it.beta, it.beta),
		blas.SubMul(s, it.p, it.omega, it.v, it.p), blas.AddMul(s, it.r, it.beta, it.p, it.p),
		blas.Nrm2(s, it.r, it.norm))
}

// residualAfter returns the norm of r, once the work whose error is err is done.
func (it *iteration) residualAfter(s *device.Stream, err error) (float64, error) {
	var norm [1]float64
	err = cmp.Or(err, device.DownloadTo(s, it.norm, norm[:]))
	if err == nil && math.IsNaN(norm[0]) {
		err = errors.New("the iteration broke down")
	}
	return norm[0], err
}

// converge iterates from x = 0 until the true residual is within the tolerance,
// and returns how often. The recurrence for r drifts, so it only says when to look.
func (it *iteration) converge(s *device.Stream, progress io.Writer) (count int, err error) {
	const most, reportEvery = 2000, 20
	initial, err := it.residualAfter(s, it.restart(s))
	for norm := initial; err == nil && norm > tolerance*initial; {
		if count++; count > most {
			return most, fmt.Errorf("the residual is still %.3g after %d iterations", norm/initial, most)
		}
		if norm, err = it.residualAfter(s, s.Replay(it.step)); err == nil && norm <= tolerance*initial {
			norm, err = it.residualAfter(s, it.restart(s))
		}
		if count%reportEvery == 0 {
			fmt.Fprintf(progress, "  iteration %d: residual %.3g\n", count, norm/initial)
		}
	}
	return count, err
}
