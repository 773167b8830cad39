package cuda

import (
	"errors"
	"strings"
	"testing"

	"github.com/ebitengine/purego"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

func TestChooseTarget(t *testing.T) {
	for _, c := range []struct {
		card   ptx.Target
		driver version
		want   ptx.Target
	}{
		{75, 11040, ptx.SM75},
		{87, 12000, ptx.SM86},
		{89, 11070, ptx.SM86},
		{90, 11080, ptx.SM90},
		{103, 13000, ptx.SM100},
		{120, 12070, ptx.SM100},
		{150, 15000, ptx.SM120},
	} {
		if got, err := (card{"a card", c.card, 227 << 10, true}).chooseTarget(c.driver); got != c.want {
			t.Errorf("%v with CUDA %v: got %v (%v), want %v", c.card, c.driver, got, err, c.want)
		}
	}
	if got, err := (card{"a card", 120, 99 << 10, true}).chooseTarget(12070); got != ptx.SM89 {
		t.Errorf("a card with less shared memory than sm_100: got %v (%v), want sm_89", got, err)
	}
	for want, c := range map[string]card{
		"sm_70, and ptxla needs sm_75":         {"V100", 70, 96 << 10, true},
		"A10 cannot launch cooperative":        {"A10", 86, 99 << 10, false},
		"A10 has 49152 bytes of shared memory": {"A10", 86, 48 << 10, true},
	} {
		if _, err := c.chooseTarget(12000); !errors.Is(err, driver.ErrNoDevice) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want ErrNoDevice with %q", err, want)
		}
	}
	for _, target := range ptx.Targets() {
		if firstDriver[target.Version()] == 0 {
			t.Errorf("no driver is known for %v", target)
		}
	}
}

// The driver's functions are replaced by Go ones, which is all that a stub library amounts to.
func TestStartNamesTheCause(t *testing.T) {
	var (
		reported version
		result   status
	)
	cuDriverGetVersion.address = purego.NewCallback(func(v *version) uintptr {
		if result == errorStubLibrary {
			return uintptr(result)
		}
		*v = reported
		return 0
	})
	cuInit.address = purego.NewCallback(func(uintptr) uintptr { return uintptr(result) })
	cuGetErrorName.address = purego.NewCallback(func(_, _ uintptr) uintptr { return 1 })
	cuGetErrorString.address = cuGetErrorName.address
	lacks := errors.New("libcuda.so.1 lacks cuMemPoolCreate")

	for _, c := range []struct {
		version version
		result  status
		missing error
		is      error
		want    string
	}{
		{10020, 0, lacks, driver.ErrNoDriver, "supports CUDA 10.2, and ptxla needs 11.4"},
		{12000, 0, lacks, driver.ErrNoDriver, "lacks cuMemPoolCreate"},
		{0, errorStubLibrary, nil, driver.ErrNoDriver, "stub"},
		{12000, errorNoDevice, nil, driver.ErrNoDevice, "CUDA_VISIBLE_DEVICES"},
		{12000, 803, nil, driver.ErrNoDriver, "cuInit: CUDA error 803"},
	} {
		reported, result = c.version, c.result
		if _, err := start(c.missing); !errors.Is(err, c.is) || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %v with %q", err, c.is, c.want)
		}
	}
	reported, result = 12080, 0
	if v, err := start(nil); v != 12080 || err != nil {
		t.Errorf("a sound driver: got %v, %v", v, err)
	}
}
