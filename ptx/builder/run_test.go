package builder_test

import (
	"testing"

	"github.com/ptxla/ptxla/device"
	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/internal/ptxas"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// These tests hold the emulator and a GPU to the same expected values, which is
// what shows that the emulator runs PTX as a GPU does.

// probe is a kernel of one block in which each thread reports values of type T.
type probe[T device.Scalar] struct {
	*builder.Kernel
	in, out builder.Ptr
	threads int
	names   []string
	wants   []func(thread int) T
}

func newProbe[T device.Scalar](threads int) *probe[T] {
	k, t := builder.New("probe"), device.TypeOf[T]()
	return &probe[T]{Kernel: k, in: k.Ptr("in", t), out: k.Ptr("out", t), threads: threads}
}

// expect says what v is in each thread.
func (p *probe[T]) expect(name string, v builder.Value, want func(thread int) T) {
	p.out.At(len(p.wants)*p.threads).Store(p.ThreadID(), v)
	p.names, p.wants = append(p.names, name), append(p.wants, want)
}

func (p *probe[T]) expectPred(name string, v builder.Pred, want func(thread int) bool) {
	p.expect(name, v.Select(p.Const(p.in.Elem(), 1), 0), func(i int) T {
		if want(i) {
			return 1
		}
		return 0
	})
}

// run checks the values, and that ptxas takes the kernel for the oldest target that it needs.
func (p *probe[T]) run(t *testing.T, oldest ptx.Target, in []T, tolerance float64) {
	t.Helper()
	s := dt.StreamFor(t, oldest)
	input, out := dt.Must(device.Upload(s, in))(t), dt.Must(device.New[T](s, len(p.wants), p.threads))(t)
	dt.Check(t, s.Launch(p.Kernel, device.Grid{X: 1, Threads: p.threads}, input, out))
	got := dt.Must(device.Download(s, out))(t)
	for row, name := range p.names {
		t.Run(name, func(t *testing.T) {
			want := make([]T, p.threads)
			for i := range want {
				want[i] = p.wants[row](i)
			}
			dt.WantClose(t, got[row*p.threads:][:p.threads], want, tolerance)
		})
	}
	t.Run("assembles", func(t *testing.T) {
		ptxas.Need(t)
		dt.Must(ptxas.Assemble(t, dt.Must(p.PTX(oldest))(t), oldest))(t)
	})
}

// pairs gives each thread one of all the pairs of values.
func pairs[T device.Scalar](values []T) (p *probe[T], a, b builder.Value, x, y func(thread int) T) {
	n := len(values)
	p = newProbe[T](n * n)
	return p, p.in.Load(p.ThreadID().Div(n)), p.in.Load(p.ThreadID().Rem(n)),
		func(i int) T { return values[i/n] }, func(i int) T { return values[i%n] }
}
