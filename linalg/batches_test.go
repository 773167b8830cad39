package linalg_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/linalg"
)

func TestEveryMemberOfALongBatch(t *testing.T) {
	dt.Both(t, testEveryMemberOfALongBatch[float32], testEveryMemberOfALongBatch[float64])
}

// A grid's second and third axes end at 65535. Members repeat with a period that does not divide the sizes.
func testEveryMemberOfALongBatch[T linalg.Float](t *testing.T) {
	s := dt.Stream(t)
	take := taken[T](t, s)
	for _, batch := range dt.Sizes([]int{131}, 65535, 65536, 65537, 1_000_000) {
		c, squares, logs := make([]float64, batch), make([]float64, batch), make([]float64, batch)
		for i := range c {
			c[i] = float64(1 + i%7)
			squares[i], logs[i] = c[i]*c[i], math.Log(15*c[i]*c[i])
		}
		ones := slices.Repeat([]float64{1}, batch)
		want := func(got []T, scales []float64, values ...float64) {
			t.Helper()
			dt.WantClose(t, got, multiples[T](scales, values...), dt.Threshold*dt.Epsilon[T]())
		}
		a, b := dt.Must(device.Upload(s, multiples[T](c, 3, 0, 4, 5), batch, 2, 2))(t), dt.Must(device.Upload(s, multiples[T](squares, 3, 14), batch, 2, 1))(t)

		for kind, norm := range map[linalg.NormKind]float64{linalg.Frobenius: math.Sqrt(50), linalg.Nuclear: math.Sqrt(80), linalg.One: 7, linalg.Inf: 9} {
			want(dt.Must(linalg.Norm(s, a, kind))(t), c, norm)
		}
		want(dt.Must(linalg.Trace(s, a))(t), c, 8)
		want(dt.Must(linalg.Cond(s, a))(t), ones, 3)
		want(take(linalg.MatMul(s, a, a)), squares, 9, 0, 32, 25)
		want(take(linalg.Lstsq(s, a, b)), c, 1, 2)
		_, r, err := linalg.QR(s, a, linalg.WithoutQ())
		want(take(r, err), c, -5, -4, 0, 3)

		lu := dt.Must(linalg.NewLU(s, a))(t)
		sign, logAbs, err := lu.SlogDet(s)
		dt.Check(t, err)
		want(sign, ones, 1)
		want(logAbs, logs, 1)
		want(dt.Must(lu.Rcond(s))(t), ones, 5.0/21)
	}
}

// The usual cut-off would take the second singular value for zero, and the second row with it.
func TestPinvOfALongMatrix(t *testing.T) {
	dt.NeedLarge(t)
	t.Parallel()
	const m = 1_000_000
	s := dt.Stream(t)
	a := dt.Must(device.Upload(s, slices.Repeat([]float32{1, 0.1, 1, -0.1}, m/2), m, 2))(t)
	product := taken[float32](t, s)(linalg.MatMul(s, dt.Must(linalg.Pinv(s, a))(t), a))
	dt.WantClose(t, []float32{product[0], product[3]}, []float32{1, 1}, 1e-3)
}
