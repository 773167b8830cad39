// Package geometry reads and evaluates the formulas in which a kernel states its
// grid, its block, its dynamic shared memory and its mailbox.
//
// A generator writes them once, as the second argument of builder's Doc and as the
// size of its mailbox. The PTX header prints them, every launch evaluates them, and
// the test of the released kernels compares their values. Only the first line is required:
//
//	batch * ceil(cols / (16 * warps)) x 1 x 1 blocks, launched cooperatively
//	of 32 * warps threads
//	with 128 * p * (p - 1) bytes of dynamic shared memory
//	where p = ceil(n / 8)
//	where warps is from 1 to 8
//
// The block is left out if the kernel requires its size, and the shared memory is that
// of the DynamicShared array alone. A line that starts with "where" and defines
// nothing is a remark. A mailbox has a formula followed by "bytes" or "elements".
//
// Formulas are in integers. They have + - * /, 2^x, ceil(x / y), max(x, y), min(x, y),
// and x > y, which is 1 or 0. A name is an integer argument of the kernel or, as
// warps is here, a free variable, which the launch plan gives like an argument.
package geometry

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// Geometry is the shape of one launch.
type Geometry struct {
	X, Y, Z      int
	Threads      int // 0 if the kernel requires a number
	SharedBytes  int
	Cooperative  bool
	MailboxBytes int
}

// Formulas give the geometry of any launch of a kernel.
type Formulas struct {
	// Names are the kernel's arguments, followed by the free variables.
	Names []string
	// Used tells which of them a formula has.
	Used []bool

	x, y, z, threads, shared, mailbox *formula
	mailboxUnit                       int
	cooperative                       bool
}

var (
	blocksLine     = regexp.MustCompile(`^(.+) x (.+) x (.+) blocks(, launched cooperatively)?$`)
	threadsLine    = regexp.MustCompile(`^of (.+) threads$`)
	sharedLine     = regexp.MustCompile(`^with (.+) bytes of dynamic shared memory$`)
	definitionLine = regexp.MustCompile(`(?m)^where (\w+) = (.+)$`)
	mailboxSize    = regexp.MustCompile(`^(.+?) (bytes|elements)\b`)
)

// Mailbox is the description of a kernel's mailbox, and the size of its elements. It is zero if there is none.
type Mailbox struct {
	Doc          string
	ElementBytes int
}

// Parse reads the formulas of a kernel that has the named arguments.
func Parse(grid string, mailbox Mailbox, arguments []string) (*Formulas, error) {
	p := parser{names: slices.Clone(arguments), used: make([]bool, len(arguments)), definitions: map[string]*formula{}}
	for _, match := range definitionLine.FindAllStringSubmatch(grid, -1) {
		p.definitions[match[1]] = p.parse(match[2])
	}
	lines := strings.Split(grid, "\n")
	blocks := blocksLine.FindStringSubmatch(lines[0])
	if blocks == nil {
		return nil, fmt.Errorf("%q is not a grid of the form X x Y x Z blocks", lines[0])
	}
	f := &Formulas{x: p.parse(blocks[1]), y: p.parse(blocks[2]), z: p.parse(blocks[3]), cooperative: blocks[4] != ""}
	for _, line := range lines[1:] {
		if match := threadsLine.FindStringSubmatch(line); match != nil {
			f.threads = p.parse(match[1])
		} else if match := sharedLine.FindStringSubmatch(line); match != nil {
			f.shared = p.parse(match[1])
		} else if !strings.HasPrefix(line, "where ") {
			return nil, fmt.Errorf("%q is not a line that package geometry describes", line)
		}
	}
	if mailbox != (Mailbox{}) {
		match := mailboxSize.FindStringSubmatch(mailbox.Doc)
		if match == nil {
			return nil, fmt.Errorf("%q does not start with the mailbox's bytes or elements", mailbox.Doc)
		}
		if f.mailbox, f.mailboxUnit = p.parse(match[1]), 1; match[2] == "elements" {
			f.mailboxUnit = mailbox.ElementBytes
		}
	}
	f.Names, f.Used = p.names, p.used
	return f, p.err
}

// Evaluate returns the geometry, given a value for each of f.Names.
func (f *Formulas) Evaluate(values []int) Geometry {
	return Geometry{
		X: f.x.evaluate(values), Y: f.y.evaluate(values), Z: f.z.evaluate(values),
		Threads: f.threads.evaluate(values), SharedBytes: f.shared.evaluate(values),
		Cooperative: f.cooperative, MailboxBytes: f.mailbox.evaluate(values) * f.mailboxUnit,
	}
}
