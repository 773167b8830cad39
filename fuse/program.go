package fuse

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/ptxla/ptxla/blas"
	"github.com/ptxla/ptxla/device"
	"github.com/ptxla/ptxla/internal/bad"
	"github.com/ptxla/ptxla/internal/callers"
	"github.com/ptxla/ptxla/internal/check"
	"github.com/ptxla/ptxla/internal/kernels/fused"
	"github.com/ptxla/ptxla/internal/launch"
	"github.com/ptxla/ptxla/internal/status"
	"github.com/ptxla/ptxla/linalg"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
)

// Program is a computation on small matrices, which one kernel does for each member of a batch.
// It serves any batch, any number of steps and any views, and any number of goroutines and devices may run it at once.
type Program[T blas.Number] struct {
	compiled compiled
	graph    *fused.Graph
	err      error
	plans    sync.Map // from a ptx.Class to its *fused.Plan
}

// NewProgram calls body, which says what the program does to one member. Elements have type T. The name is
// the kernel's: an ASCII letter followed by letters, digits and underscores.
//
// A mistake in body comes back from each of the program's methods, with its Go file and line.
func NewProgram[T blas.Number](name string, body func(m *Member)) *Program[T] {
	m := &Member{graph: &fused.Graph{Type: device.TypeOf[T]()}, lines: callers.Tracer{Author: callers.Function(0)}}
	if m.require(body != nil, bad.Argument, "the body is nil") {
		body(m)
	}
	p := &Program[T]{graph: m.graph, err: m.finish(name)}
	p.compiled.name, p.compiled.write = name, func(k *builder.Kernel, class ptx.Class) {
		plan, _ := p.plan(class) // which the caller has checked
		k.OmitLines()
		plan.Write(k)
	}
	return p
}

// named puts the program's name before an error.
func (p *Program[T]) named(err error) error {
	if err == nil || p == nil {
		return err
	}
	return fmt.Errorf("fuse: program %q: %w", p.compiled.name, err)
}

func (p *Program[T]) mistake() error {
	if p == nil || p.graph == nil {
		return bad.Argument("the Program was not made by NewProgram")
	}
	return p.err
}

func (p *Program[T]) plan(class ptx.Class) (*fused.Plan, error) {
	if plan, ok := p.plans.Load(class); ok {
		return plan.(*fused.Plan), nil
	}
	plan, err := fused.NewPlan(p.graph, class)
	if err == nil {
		p.plans.Store(class, plan)
	}
	return plan, err
}

// PTX returns the program's kernel for a class of card, such as ptx.SM90.Class(), or its mistake.
func (p *Program[T]) PTX(class ptx.Class) (string, error) {
	err := cmp.Or(p.mistake(), class.Target.Check())
	if err == nil {
		_, err = p.plan(class)
	}
	if err != nil {
		return "", p.named(err)
	}
	text, err := p.compiled.ptx(class)
	return text, p.named(err)
}

// Run runs the program on operands, which come in the order in which it declares them. The first run on a device compiles it.
// An output may be the very same view as an input of [Member.In], and must not overlap any operand otherwise.
//
// If the program solves or factors, Run waits for the device, and returns the members that failed as a [linalg.BatchError].
// Each has its first failure, and NaN in all that it outputs from then on. The others are not affected.
func (p *Program[T]) Run(s *device.Stream, operands ...device.Matrix[T]) error {
	c, err := p.prepare(s, device.Matrix[int32]{}, operands)
	switch {
	case err != nil:
		return p.named(err)
	case !p.graph.CanFail():
		return p.named(c.queue(nil))
	case s.Capturing():
		return p.named(bad.Argument("Run waits to learn which members fail, and cannot be captured in a graph; use Queue"))
	}
	w := launch.Scratch{Stream: s}
	st := status.New(&w, c.batch)
	w.Do(func() error { return c.queue(st.Arg()) })
	failures := st.Wait()
	return p.named(cmp.Or(w.Close(), batchError(failures)))
}

// Queue is [Program.Run], but is one launch and never waits, so a graph can capture it. info receives a code for each
// member, which is 0 unless it failed, and which [Check] explains. It is a vector or a batch of 1×1 matrices, or the zero Matrix.
func (p *Program[T]) Queue(s *device.Stream, info device.Matrix[int32], operands ...device.Matrix[T]) error {
	c, err := p.prepare(s, info, operands)
	if err == nil {
		err = c.queue(nil)
	}
	return p.named(err)
}

// Check waits for the info of a [Program.Queue], and returns the members that failed as [Program.Run] does.
func Check(s *device.Stream, info device.Matrix[int32]) error {
	codes, err := device.Download(s, info)
	return check.Named("fuse.Check", cmp.Or(err, batchError(status.Decode(codes))))
}

func batchError(failures []status.Failure) error {
	var failed linalg.BatchError
	for _, f := range failures {
		if f.Err() == nil {
			return bad.Argument("the code of member %d is none that a program writes", f.Member)
		}
		failed = append(failed, &linalg.MemberError{Member: f.Member, Pivot: f.Pivot, Err: f.Err()})
	}
	if failed == nil {
		return nil
	}
	return failed
}

// programLaunch has been checked, and lacks only its status.
type programLaunch struct {
	stream        *device.Stream
	kernel        *builder.Kernel
	batch, blocks int
	args          []device.Arg
}

func (c programLaunch) queue(status device.Arg) error {
	return c.stream.Launch(c.kernel, device.Grid{X: c.blocks}, append(c.args, status)...)
}

func (p *Program[T]) prepare(s *device.Stream, info device.Matrix[int32], operands []device.Matrix[T]) (c programLaunch, err error) {
	if err := p.mistake(); err != nil {
		return c, err
	}
	batch, steps, err := checkOperands(s, p.graph.Operands, info, operands)
	if err != nil {
		return c, err
	}
	class := s.Device().Info().Class()
	plan, err := p.plan(class)
	if err != nil {
		return c, err
	}
	args := append(make([]device.Arg, 0, len(operands)+4), batch, steps)
	for _, m := range operands {
		args = append(args, m)
	}
	if args = append(args, nil); !launch.LeftOut(info) {
		args[len(args)-1] = check.PerMember(info)
	}
	return programLaunch{s, p.compiled.kernel(class), batch, plan.Blocks(batch), args}, nil
}
