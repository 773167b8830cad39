package mailbox_test

import (
	"math"
	"slices"
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/mailbox"
	"github.com/ptxla/ptxla/ptx/builder"
)

func TestValuesPassBetweenBlocks(t *testing.T) {
	dt.Four(t, testPassing[float32], testPassing[float64], testPassing[complex64], testPassing[complex128])
}

// Block 0 sends each lane's vector twice, and block 1 awaits one copy in each way.
func testPassing[T dt.Number](t *testing.T) {
	elem, k := device.TypeOf[T](), builder.New("pass")
	n := kernels.VectorLength(elem)
	count, own := builder.WarpSize*n, k.Lane().Mul(n)
	in, out, box := k.Ptr("in", elem).At(own), k.Ptr("out", elem).At(own), mailbox.Declare(k, elem, "two copies").At(own)
	k.IfElse(k.BlockID(builder.X).Eq(0), func() {
		for i, v := range in.LoadVec(0, n) {
			mailbox.Publish(box.At(count+i), v)
			for j, part := range v.Parts() { // as a vector may arrive
				k.For(0, 50, 1, func(builder.Value) { k.Sleep(100) })
				mailbox.Publish(box.At(i).As(elem.Real()).At(j), part)
			}
		}
	}, func() {
		out.StoreVec(0, mailbox.AwaitAll(k, n, box)[0]...)
		out.StoreVec(count, mailbox.AwaitAsWarp(k, n, box.At(count))...)
		for i := range n {
			mailbox.Empty(box.At(i))
			mailbox.Empty(box.At(count + i))
		}
		blank := mailbox.Blank(k, elem)
		halfBlank := builder.FromParts(slices.Concat(k.Const(elem, 0).Parts()[1:], blank.Parts()[:1])...)
		k.TrapIf(mailbox.IsPublished(halfBlank).Or(mailbox.IsPublished(mailbox.Sendable(blank)).Not()))
	})

	// The NaN has the bits of an empty slot, and must leave the other part as it is.
	s, values, nan := dt.Stream(t), dt.Random[T](1, count), math.Float64frombits(math.MaxUint64)
	values[0], values[1] = dt.As[T](complex(nan, 2)), dt.As[T](complex(3, nan))
	input, output := dt.Must(device.Upload(s, values))(t), dt.Must(device.New[T](s, 2*count))(t)
	grid := device.Grid{X: 2, Threads: builder.WarpSize, Cooperative: true}
	for range 2 {
		dt.Check(t, s.Launch(k, grid, input, output, driver.Mailbox(2*count*elem.Size())))
		dt.WantClose(t, dt.Must(device.Download(s, output))(t), slices.Repeat(values, 2), 0)
	}
}
