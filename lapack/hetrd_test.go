package lapack

import (
	"fmt"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/eightest"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/eigen/tridiag"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/tuning"
)

// crampedCard has so little shared memory that matrices above order 48 do not fit on the chip, and one block holds order 24.
func crampedCard[T blas.Number](s *device.Stream, multiprocessors int) tuning.Card {
	card := launch.Card(s)
	card.Multiprocessors, card.SharedBytes = multiprocessors, 512+1150*device.TypeOf[T]().Size()
	return card
}

func TestReductionInStages(t *testing.T) {
	dt.Four(t, testStages[float32, float32](73, 1), testStages[float64, float64](65, 4), testStages[float32, complex64](80, 1), testStages[float64, complex128](101, 1))
}

func testStages[R Float, T blas.Number](n, batch int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		card := crampedCard[T](s, 3)
		var kernelsUsed []kernels.Variant
		for p := (tridiag.Problem{Card: card, DType: device.TypeOf[T](), Batch: batch, N: n}); p.N > 0; p.N = p.Stage().Left {
			stage := p.Stage()
			kernelsUsed = append(kernelsUsed, stage.Plan.Variant())
		}
		if len(slices.Compact(kernelsUsed)) != 3 {
			t.Fatalf("the stages are %v, not one of each kind", kernelsUsed)
		}
		solveOn[R](t, s, card, eightest.Batch[T](1, n, slices.Repeat([]eightest.Kind{eightest.Random}, batch)...))
		if !dt.Large() {
			return
		}
		for _, n := range []int{49, 64, 130, 257} {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				solveOn[R](t, s, card, eightest.Batch[T](2, n, eightest.Kinds...))
				solveOn[R](t, s, crampedCard[T](s, launch.Card(s).Multiprocessors), eightest.Batch[T](3, n, eightest.Kinds[:7]...))
			})
		}
	}
}

// The small kernels take these orders from Heev, and the emulator would need minutes for every kind at larger ones.
func TestReductionOfEveryKind(t *testing.T) {
	dt.Four(t, testReducedKinds[float32, float32](1, 3), testReducedKinds[float64, float64](2, 14), testReducedKinds[float32, complex64](1, 12), testReducedKinds[float64, complex128](2, 9))
}

func testReducedKinds[R Float, T blas.Number](orders ...int) func(*testing.T) {
	return func(t *testing.T) {
		s := dt.Stream(t)
		for _, n := range orders {
			solveOn[R](t, s, launch.Card(s), eightest.Batch[T](1, n, eightest.Kinds...))
		}
	}
}

func solveOn[R Float, T blas.Number](t *testing.T, s *device.Stream, card tuning.Card, a dt.Host[T]) {
	batch, n := a.Shape[0], a.Shape[1]
	p := eigenproblem[R, T]{
		a: dt.Must(device.Upload(s, eightest.Stored(a, blas.Lower).Data, batch, n, n))(t), v: dt.Must(device.New[T](s, batch, n, n))(t),
		w: dt.Must(device.New[R](s, batch, n, 1))(t), info: dt.Must(device.New[int32](s, batch, 1, 1))(t),
	}
	dt.Check(t, p.solveByReduction(s, card))
	eightest.Want(t, a, dt.Host[R]{Shape: dt.Shape{batch, n, 1}, Data: dt.Must(device.Download(s, p.w))(t)}, dt.Host[T]{Shape: a.Shape, Data: dt.Must(device.Download(s, p.v))(t)})
}
