package device

import (
	"fmt"
	"math"
	"slices"

	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/driver"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Grid is the shape of a launch.
type Grid struct {
	// Blocks along each axis. With X = 0 nothing runs. Y and Z are at most
	// 65535, and 0 stands for 1.
	X, Y, Z int
	// Threads in a block, or 0 for the number that the kernel requires.
	Threads int
	// SharedBytes is the size of the kernel's DynamicShared array.
	SharedBytes int
	// Cooperative runs all blocks at once, so that any may wait for any other.
	// There can be no more of them than [Device.ResidentBlocks].
	Cooperative bool
}

// Launch queues k, compiling it on first use. It checks the grid and the
// arguments first, and launches nothing if they are wrong. A fault in the
// kernel is returned by Launch on the emulator, and by the next wait on a GPU.
func (s *Stream) Launch(k *builder.Kernel, grid Grid, args ...Arg) error {
	return s.do(func() error {
		m, err := s.device.load(k)
		if err != nil {
			return err
		}
		if err := s.launch(m, grid, args); err != nil {
			return fmt.Errorf("kernel %q: %w", k.Name(), err)
		}
		return nil
	})
}

func (s *Stream) launch(m *module, grid Grid, args []Arg) (err error) {
	d := s.device
	geometry, err := d.geometry(m, grid)
	if err != nil {
		return err
	}
	if grid.Cooperative {
		resident, err := d.residentBlocks(m, geometry)
		if err != nil {
			return err
		}
		if blocks := geometry.Blocks[0] * geometry.Blocks[1] * geometry.Blocks[2]; blocks > resident {
			return bad.Argument("a cooperative launch of %d blocks, where %d run at once", blocks, resident)
		}
	}

	c := newCall(s, m.params)
	defer func() {
		if releaseErr := c.release(); err == nil {
			err = releaseErr
		}
	}()
	if err := c.bind(args); err != nil || grid.X == 0 {
		return err
	}
	d.launches.Add(1)
	l := pendingLaunch{s, m, geometry, c.words, c.mailboxArg}
	if capture := s.capture.Load(); capture != nil {
		l.record(capture, c.mailboxBytes)
		return nil
	}
	if c.mailboxBytes == 0 {
		return l.queue(s.handle)
	}
	return s.withMailbox(c.mailboxBytes, l.queueWithMailbox)
}

// pendingLaunch has been checked, and lacks at most its mailbox.
type pendingLaunch struct {
	stream     *Stream
	module     *module
	geometry   driver.Geometry
	words      []uint64
	mailboxArg int
}

func (l *pendingLaunch) queue(on driver.Stream) error {
	return l.stream.device.backend.Launch(on, l.module.function, l.geometry, l.words)
}

func (l *pendingLaunch) queueWithMailbox(on driver.Stream, address driver.Address) error {
	l.words[l.mailboxArg] = uint64(address)
	return l.queue(on)
}

// record leaves the launch to a graph. Launch has returned by then, and cannot name the kernel in an error.
func (l pendingLaunch) record(c *capture, mailboxBytes int) {
	l.words = slices.Clone(l.words)
	name := fmt.Sprintf("kernel %q", l.module.name)
	if mailboxBytes == 0 {
		c.record(l.stream.queue, func(on driver.Stream) error { return named(name, l.queue(on)) })
		return
	}
	c.recordWithMailbox(l.stream.queue, mailboxBytes, func(on driver.Stream, address driver.Address) error {
		return named(name, l.queueWithMailbox(on, address))
	})
}

func (d *Device) geometry(m *module, grid Grid) (driver.Geometry, error) {
	const maxThreads, maxYZ = 1024, 65535
	g := driver.Geometry{
		Blocks:       [3]int{grid.X, max(1, grid.Y), max(1, grid.Z)},
		Threads:      grid.Threads,
		DynamicBytes: m.shared.Dynamic + grid.SharedBytes,
		Cooperative:  grid.Cooperative,
	}
	if g.Threads == 0 {
		g.Threads = m.threads
	}
	switch fixed := m.shared.Static + m.shared.Dynamic; {
	case min(grid.X, grid.Y, grid.Z) < 0 || grid.X > math.MaxInt32 || max(grid.Y, grid.Z) > maxYZ:
		return g, bad.Argument("a grid of %d×%d×%d blocks, where the limits are %d×%d×%d", grid.X, grid.Y, grid.Z, math.MaxInt32, maxYZ, maxYZ)
	case g.Threads < 1 || g.Threads > maxThreads:
		return g, bad.Argument("a block has 1 to %d threads, not %d", maxThreads, g.Threads)
	case m.threads != 0 && g.Threads != m.threads:
		return g, bad.Argument("a block of %d threads, where the kernel requires %d", g.Threads, m.threads)
	case grid.SharedBytes < 0 || grid.SharedBytes > d.info.MaxSharedBytes-fixed:
		return g, bad.Argument("%d + %d bytes of shared memory, where %s has %d for a block", fixed, grid.SharedBytes, d.info.Name, d.info.MaxSharedBytes)
	}
	return g, nil
}

// ResidentBlocks returns how many blocks of k the device runs at once, given
// the grid's Threads and SharedBytes.
func (d *Device) ResidentBlocks(k *builder.Kernel, grid Grid) (blocks int, err error) {
	err = d.do(func() error {
		m, err := d.load(k)
		if err != nil {
			return err
		}
		g, err := d.geometry(m, grid)
		if err != nil {
			return fmt.Errorf("kernel %q: %w", k.Name(), err)
		}
		blocks, err = d.residentBlocks(m, g)
		return err
	})
	return blocks, err
}

// residentBlocks asks the back end once for each shape of block.
func (d *Device) residentBlocks(m *module, g driver.Geometry) (blocks int, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	shape := blockShape{g.Threads, g.DynamicBytes}
	blocks, known := m.resident[shape]
	if !known {
		if blocks, err = d.backend.ResidentBlocks(m.function, g.Threads, g.DynamicBytes); err == nil {
			m.resident[shape] = blocks
		}
	}
	return blocks, err
}
