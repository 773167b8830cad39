package cuda

import (
	"errors"
	"fmt"
	"slices"
	"unsafe"

	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx"
)

// version is the CUDA version that a driver supports: 12080 is 12.8.
type version int32

func (v version) String() string { return fmt.Sprintf("%d.%d", v/1000, v%1000/10) }

// oldestDriver is the first that has every function declared here.
const oldestDriver version = 11040

// firstDriver gives the driver that introduced each PTX version that a target needs.
var firstDriver = map[ptx.Version]version{63: 10000, 70: 11000, 71: 11010, 78: 11080, 86: 12070, 87: 12080}

// start initialises the driver. missing says which function it lacks, if any:
// the driver's age is the better explanation for that, where it can be had.
func start(missing error) (version, error) {
	var v version
	if cuDriverGetVersion.address != 0 && cuDriverGetVersion.call(uintptr(unsafe.Pointer(&v))) == nil && v < oldestDriver {
		return 0, fmt.Errorf("%w: the driver supports CUDA %v, and ptxla needs %v", driver.ErrNoDriver, v, oldestDriver)
	}
	if missing != nil {
		return 0, fmt.Errorf("%w: %w", driver.ErrNoDriver, missing)
	}
	switch err := cuInit.call(0); {
	case errors.Is(err, errorNoDevice):
		return 0, fmt.Errorf("%w: the driver sees none (is CUDA_VISIBLE_DEVICES set?): %w", driver.ErrNoDevice, err)
	case err != nil:
		return 0, fmt.Errorf("%w: %w", driver.ErrNoDriver, err)
	}
	return v, nil
}

// card is what decides whether, and as which target, a GPU can be used.
type card struct {
	name           string
	capability     ptx.Target
	maxSharedBytes int
	cooperative    bool
}

// chooseTarget returns the newest target that both the card and its driver can run.
func (c card) chooseTarget(v version) (ptx.Target, error) {
	targets := ptx.Targets()
	if c.capability < targets[0] {
		return 0, fmt.Errorf("%w: the card is %v, and ptxla needs %v or later", driver.ErrNoDevice, c.capability, targets[0])
	} else if !c.cooperative {
		return 0, fmt.Errorf("%w: %s cannot launch cooperative kernels as it is set up, and the factorizations need them", driver.ErrNoDevice, c.name)
	}
	for _, t := range slices.Backward(targets) {
		if t <= c.capability && firstDriver[t.Version()] <= v && t.MaxSharedBytes() <= c.maxSharedBytes {
			return t, nil
		}
	}
	return 0, fmt.Errorf("%w: %s has %d bytes of shared memory for a block, and ptxla needs %d", driver.ErrNoDevice, c.name, c.maxSharedBytes, targets[0].MaxSharedBytes())
}
