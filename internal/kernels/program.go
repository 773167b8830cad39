package kernels

import (
	"fmt"
	"math/bits"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/ptxla/ptxla/internal/kernels/geometry"
	"github.com/ptxla/ptxla/ptx/builder"
)

// MailboxName is the name of the argument that a launch points at the stream's mailbox.
const MailboxName = "mailbox"

// maxNames is the most arguments and free variables that a kernel may have.
const maxNames = 48

// Program is a variant's kernel, with what it takes to launch that by plans.
type Program struct {
	Kernel *builder.Kernel // must not be changed

	formulas  *geometry.Formulas
	arguments int    // how many of the formulas' names are arguments
	required  uint64 // a bit for each name that a call must give
	integers  uint64 // and for each that it must give as an int, since it is computed with
	divisors  uint64 // and for each that is followed by its magic number and shift
	mailbox   int    // the index of that argument, or -1

	// hints has the slot of the name that the last call gave at each position, since a launcher keeps its order.
	hints [maxNames]atomic.Uint32

	build Build
	next  *Program
}

// NewProgram generates v's kernel, and reads its arguments and formulas.
func NewProgram(v Variant, b Build) (*Program, error) {
	p := &Program{Kernel: Generate(v, b), mailbox: -1, build: b}
	ir := p.Kernel.Declarations()
	var names []string
	var mailbox geometry.Mailbox
	var derived uint64
	for _, param := range ir.Params {
		name, _, ok := param.Argument()
		if !ok {
			continue
		}
		switch i := len(names); {
		case name == MailboxName:
			p.mailbox, mailbox, derived = i, geometry.Mailbox{Doc: param.Doc, ElementBytes: param.Type.Size()}, derived|1<<i
		case strings.HasSuffix(name, magicSuffix):
			p.divisors, derived = p.divisors|1<<(i-1), derived|3<<i
		}
		names = append(names, name)
	}
	var err error
	if p.formulas, err = geometry.Parse(ir.Grid, mailbox, names); err != nil {
		return nil, fmt.Errorf("kernel %s: %w", ir.Name, err)
	}
	if len(p.formulas.Names) > maxNames {
		return nil, fmt.Errorf("kernel %s has more than %d arguments and free variables", ir.Name, maxNames)
	}
	p.arguments, p.required, p.integers = len(names), (1<<len(p.formulas.Names)-1)&^derived, p.divisors
	for i, used := range p.formulas.Used {
		if used {
			p.integers |= 1 << i
		}
	}
	return p, nil
}

// Call is a launch with its arguments in the kernel's order. A device takes it in
// place of those, followed by the values that the launcher named. It holds no
// pointer, or those values would escape to the heap.
type Call struct {
	geometry.Geometry
	Count   int // of the kernel's arguments
	Mailbox int // the index of that argument, or -1
	// Argument i is the named value Sources[i], counted from 1, or Numbers[i] if that is 0.
	Sources [maxNames]uint8
	Numbers [maxNames]int
}

// Tail is a named value that gives the kernel's last Count arguments, whatever their names.
type Tail struct {
	Count  int
	Values [20]int
}

// Bind fills in c, which is new, from a plan and the launcher's arguments. Those are names, each
// followed by its value: what a device takes for the argument, a bool for 1 or 0, or a *[Tail].
//
// The two must give every argument and free variable once between them. They
// may give more, so that unlike variants can share a launcher.
func (p *Program) Bind(c *Call, plan *Plan, named ...any) error {
	b := binding{names: p.formulas.Names, hints: &p.hints}
	for i := range plan.count {
		if slot, ok := b.take(plan.numbers[i].name); ok {
			c.Numbers[slot] = plan.numbers[i].value
		}
	}
	var others uint64
	for i := 1; i < len(named); i += 2 {
		if tail, ok := named[i].(*Tail); ok && tail.Count <= p.arguments {
			b.mark((1<<tail.Count - 1) << (p.arguments - tail.Count))
			copy(c.Numbers[p.arguments-tail.Count:], tail.Values[:tail.Count])
			continue
		}
		slot, ok := b.take(named[i-1].(string))
		if !ok {
			continue
		}
		if n, ok := asInt(named[i]); ok {
			c.Numbers[slot] = n
		} else {
			c.Sources[slot], others = uint8(i/2+1), others|1<<slot
		}
	}
	if b.given != p.required || b.repeated != 0 || others&p.integers != 0 {
		return p.explain(b, others)
	}
	for rest := p.divisors; rest != 0; rest &= rest - 1 {
		i := bits.TrailingZeros64(rest)
		c.Numbers[i+1], c.Numbers[i+2] = magic(c.Numbers[i])
	}
	c.Geometry, c.Count, c.Mailbox = p.formulas.Evaluate(c.Numbers[:]), p.arguments, p.mailbox
	return nil
}

// binding keeps track of the names that a call has given.
type binding struct {
	names           []string
	hints           *[maxNames]atomic.Uint32
	position        int
	given, repeated uint64
}

func (b *binding) take(name string) (slot int, ok bool) {
	hint := &b.hints[b.position%maxNames]
	b.position++
	if slot = int(hint.Load()); slot >= len(b.names) || b.names[slot] != name {
		if slot = slices.Index(b.names, name); slot < 0 {
			return 0, false
		}
		hint.Store(uint32(slot))
	}
	b.mark(1 << slot)
	return slot, true
}

func (b *binding) mark(slots uint64) { b.given, b.repeated = b.given|slots, b.repeated|b.given&slots }

func (p *Program) explain(b binding, others uint64) error {
	complaint, slots := "is given %s, but not as an int", others&p.integers
	if missing := p.required &^ b.given; missing != 0 {
		complaint, slots = "is given no %s", missing
	} else if again := b.repeated | b.given&^p.required; again != 0 {
		complaint, slots = "is given %s, which it has already", again
	}
	return fmt.Errorf("kernel %s "+complaint, p.Kernel.Name(), p.formulas.Names[bits.TrailingZeros64(slots)])
}
