//go:build gorgonia

package devicetest

import (
	"runtime"
	"testing"

	"gorgonia.org/cu"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/gorgoniacu"
)

func init() {
	openOther["gorgonia"] = func(t testing.TB) *device.Device {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		ctx := Must(cu.Device(0).RetainPrimaryCtx())(t)
		Check(t, cu.PushCurrentCtx(ctx))
		stream := Must(cu.MakeStream(cu.NonBlocking))(t)
		Must(cu.PopCurrentCtx())(t)
		t.Cleanup(func() { Check(t, stream.Destroy()) })
		return Must(gorgoniacu.New(ctx, stream))(t)
	}
}
