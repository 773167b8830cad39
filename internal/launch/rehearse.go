package launch

import (
	"math"
	"math/bits"
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/internal/emu"
	"github.com/ptxla/ptxla/ptx"
)

// Rehearse compiles at once, on all cores, the kernels that a routine would
// otherwise compile one by one as it comes to them.
//
// routine must make the call again on the stream that it is given, where nothing
// runs and every download gives zeros, with a [StandIn] for each operand. That happens once for each
// name and class of sizes of the operands a and b. Errors are left for the real call to report.
func Rehearse[T device.Scalar](s *device.Stream, name string, a, b device.Matrix[T], routine func(*device.Stream) error) {
	const oneKernel = 32 // orders up to this seldom take more
	if max(a.Rows(), a.Cols()) > oneKernel {
		RehearseAtAnySize(s, name, a, b, routine)
	}
}

// RehearseAtAnySize is [Rehearse] for a routine that takes several kernels for small matrices too.
func RehearseAtAnySize[T device.Scalar](s *device.Stream, name string, a, b device.Matrix[T], routine func(*device.Stream) error) {
	d := s.Device()
	if stageOf(d) != nil || !isFirst(callClass{d.Info(), name, device.TypeOf[T](), sizeClass(a), sizeClass(b)}) {
		return
	}
	defer runtime.KeepAlive(ballast())
	st := &stage{Backend: emu.New(d.Info().Target, 1), info: driver.Info(d.Info()), compiler: newCompiler(d)}
	st.info.MemoryBytes, st.info.Emulated = math.MaxInt, true // so that downloads need no pinned memory
	pretend, _ := device.FromBackend(st)                      // the emulator's streams cannot fail
	stages.Store(pretend, st)
	rehearsals.Add(1)
	_ = routine(pretend.Stream())
	rehearsals.Add(-1)
	stages.Delete(pretend)
	_ = pretend.Close()
	st.compiler.group.Wait()
}

// StandIn returns a matrix of m's shape, strides and alignment on the stream of a rehearsal.
func StandIn[T device.Scalar](s *device.Stream, m device.Matrix[T]) device.Matrix[T] {
	const side = 1 << 22 // half of side² elements is more than any view reaches
	room, _ := device.New[T](s, side, side)
	batch, row, col := m.Strides()
	offset := side*side/2 + int(m.Address()%stageAlignment)/device.TypeOf[T]().Size()
	return room.Strided(offset, [3]int{m.Batch(), m.Rows(), m.Cols()}, [3]int{batch, row, col})
}

// callClass stands for calls that need much the same kernels.
type callClass struct {
	device device.Info
	name   string
	dtype  ptx.Type
	a, b   [3]int
}

func sizeClass[T device.Scalar](m device.Matrix[T]) [3]int {
	return [3]int{bits.Len(uint(m.Batch())), bits.Len(uint(m.Rows())), bits.Len(uint(m.Cols()))}
}

var rehearsed sync.Map // callClass → nil

func isFirst(class callClass) bool {
	_, known := rehearsed.Load(class)
	if !known { // only here does class go to the heap
		_, known = rehearsed.LoadOrStore(class, nil)
	}
	return !known
}

// stage is the back end of a rehearsal. It describes itself as the real device,
// gives out addresses with no memory behind them, and has the emulator's streams and events.
type stage struct {
	driver.Backend
	info     driver.Info
	used     driver.Address
	compiler *compiler
}

const stageAlignment = 256

var (
	stages     sync.Map     // *device.Device → *stage
	rehearsals atomic.Int64 // under way, so that other launches seldom have to look there
)

// stageOf returns the back end of d, or nil unless that is a stage.
func stageOf(d *device.Device) *stage {
	if rehearsals.Load() == 0 {
		return nil
	}
	if st, ok := stages.Load(d); ok {
		return st.(*stage)
	}
	return nil
}

func (st *stage) Info() driver.Info { return st.info }

func (st *stage) Alloc(_ driver.Stream, bytes int) (driver.Address, error) {
	address := st.used + stageAlignment
	st.used = address + driver.Address(bytes/stageAlignment*stageAlignment)
	return address, nil
}

func (*stage) Free(driver.Stream, driver.Address) error { return nil }

func (*stage) Fill(driver.Stream, driver.Address, int, uint32) error { return nil }

func (*stage) CopyIn(driver.Stream, driver.Address, []byte) error { return nil }

func (*stage) CopyOut(_ driver.Stream, dst []byte, _ driver.Address) error {
	clear(dst)
	return nil
}
