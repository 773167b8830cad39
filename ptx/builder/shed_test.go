package builder_test

import (
	"testing"

	dt "github.com/ptxla/ptxla/internal/devicetest"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

func laneSum() *builder.Kernel {
	k := builder.New("sum")
	k.Ptr("x", ptx.S32).Store(0, k.WarpAddInt(k.Lane()))
	return k
}

func TestAShedKernelIsRewrittenOnlyWhenItsTextWillNotDo(t *testing.T) {
	kept, shed, rewrites := laneSum(), laneSum(), 0
	shed.Shed(func() *builder.Kernel { rewrites++; return laneSum() })
	wantSame := func(target ptx.Target, wantRewrites int) {
		t.Helper()
		if got, want := dt.Must(shed.PTX(target))(t), dt.Must(kept.PTX(target))(t); got != want || rewrites != wantRewrites {
			t.Errorf("after %d rewrites, want %d:\n%s\nwithout shedding:\n%s", rewrites, wantRewrites, got, want)
		}
	}
	wantSame(ptx.SM90, 0)
	wantSame(ptx.SM90, 0)
	wantSame(ptx.SM80, 1)
	kept.Barrier()
	shed.Barrier()
	wantSame(ptx.SM90, 2)
	wantSame(ptx.SM80, 2)
}

func TestShedRefusesAnotherKernel(t *testing.T) {
	var k *builder.Kernel
	for _, rewrite := range []func() *builder.Kernel{
		func() *builder.Kernel { return nil },
		func() *builder.Kernel { return k },
		func() *builder.Kernel { longer := laneSum(); longer.Lane().Add(1); return longer },
	} {
		k = laneSum()
		k.Shed(rewrite)
		dt.Must(k.PTX(ptx.SM90))(t)
		_, err := k.PTX(ptx.SM80)
		dt.WantError(t, err, "Shed did not write the same kernel")
	}
}
