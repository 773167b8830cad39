package ptx

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Print verifies k and returns it as a PTX module. Equal kernels give equal bytes.
func (k *Kernel) Print() (string, error) {
	if err := k.Verify(); err != nil {
		return "", err
	}
	p := printer{Kernel: k, layout: k.SharedLayout(), names: newPerRegister[string](k), mnemonics: map[typedOp]string{}}
	const longLine, manyOperands = 48, 16
	p.out.Grow(longLine * len(k.Body))
	p.dst = make([]string, 0, manyOperands) // the sources are appended to it
	for i := range k.Body {
		p.instr(&k.Body[i])
		p.version = max(p.version, ops[k.Body[i].Op].version)
	}
	body := p.out.String() // comes first, since it counts the registers
	p.out.Reset()
	p.header()
	p.declarations()
	return p.out.String() + body + "\tret;\n}\n", nil
}

type registerClass struct{ prefix, declared string }

var (
	registerClasses = [...]registerClass{{"%p", "pred"}, {"%r", "b32"}, {"%rd", "b64"}, {"%f", "f32"}, {"%fd", "f64"}}
	classOf         = [...]int{Pred: 0, S32: 1, U32: 1, S64: 2, U64: 2, F32: 3, F64: 4}
)

type printer struct {
	*Kernel
	layout  SharedLayout
	version Version // that the instructions need
	names   perRegister[string]
	counts  [len(registerClasses)]int
	out     strings.Builder

	// These only save time.
	mnemonics map[typedOp]string
	dst, src  []string // of the latest instruction
}

type typedOp struct {
	op Op
	t  Type
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(&p.out, format, args...) }

func isPrintable(r rune) bool { return ' ' <= r && r <= '~' }

// comment writes text so that no part of it can be taken for code. ptxas
// rejects non-ASCII bytes even in comments, so those are escaped.
func (p *printer) comment(indent, text string) {
	for line := range strings.SplitSeq(text, "\n") {
		var escaped strings.Builder
		for _, r := range line {
			if isPrintable(r) {
				escaped.WriteRune(r)
			} else {
				escaped.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
			}
		}
		p.printf("%s%s\n", indent, strings.TrimRight("// "+escaped.String(), " "))
	}
}

func (p *printer) header() {
	p.comment("", "Kernel "+p.Name)
	if p.Doc != "" {
		p.comment("", "\n"+p.Doc)
	}
	p.comment("", "\nLaunch")
	if p.Grid != "" {
		p.comment("", "  grid:  "+strings.ReplaceAll(p.Grid, "\n", "\n         "))
	}
	if p.Threads > 0 {
		p.printf("//   block: %d x 1 x 1 threads\n", p.Threads)
	} else {
		p.printf("//   block: any number of threads along x\n")
	}
	p.printf("//   dynamic shared memory: %d bytes", p.layout.Dynamic)
	if i := slices.IndexFunc(p.Shared, func(a SharedArray) bool { return a.Bytes == 0 }); i >= 0 {
		p.printf(" and the size of array %s", p.Shared[i].Name)
	}
	p.printf("\n")
	if p.layout.Dynamic > 0 {
		p.printf("//     (first raise CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES to that)\n")
	}

	if len(p.Params) > 0 {
		p.comment("", "\nArguments")
	}
	width, kindWidth := 0, len("f64*")
	for _, param := range p.Params {
		width = max(width, len(param.Name))
		if param.Pointer {
			kindWidth = max(kindWidth, len(param.Type.String()+"*"))
		}
	}
	for _, param := range p.Params {
		kind := param.Type.String()
		if param.Pointer {
			kind += "*"
		}
		lead := fmt.Sprintf("  %-*s  %-*s  ", width, param.Name, kindWidth, kind)
		p.comment("", lead+strings.ReplaceAll(param.Doc, "\n", "\n"+strings.Repeat(" ", len(lead))))
	}
}

// Users' names get a prefix that no keyword and no kernel name can have.
const (
	paramPrefix   = "$arg_"
	sharedPrefix  = "$shared_"
	dynamicShared = "$dynamic"
)

func (p *printer) isStatic(array SharedArray) bool { return array.Bytes > 0 && p.layout.Dynamic == 0 }

func (p *printer) declarations() {
	p.printf("\n.version %v\n.target %v\n.address_size 64\n\n", max(p.Version, p.version, p.Target.Version()), p.Target)
	if slices.ContainsFunc(p.Shared, func(a SharedArray) bool { return !p.isStatic(a) }) {
		p.printf(".extern .shared .align %d .b8 %s[];\n\n", sharedAlignment, dynamicShared)
	}
	params := make([]string, len(p.Params))
	for i, param := range p.Params {
		t := param.Type
		if param.Pointer {
			t = U64
		}
		params[i] = fmt.Sprintf("\n\t.param .%v %s%s", t, paramPrefix, param.Name)
	}
	p.printf(".visible .entry %s(%s\n)\n", p.Name, strings.Join(params, ","))
	if p.Threads > 0 {
		p.printf(".reqntid %d, 1, 1\n", p.Threads)
	}
	if p.BlocksPerSM > 0 {
		// ptxas refuses more than a multiprocessor can hold, and that counts whole warps.
		limits, warps := targets[p.Target], (p.Threads+31)/32
		p.printf(".minnctapersm %d\n", min(p.BlocksPerSM, limits.blocksPerSM, limits.threadsPerSM/32/warps))
	}
	if p.Registers > 0 {
		p.printf(".maxnreg %d\n", p.Registers)
	}
	// Loops stay rolled, so that the generator decides code size and register use.
	p.printf(".pragma \"nounroll\";\n{\n")
	for i, class := range registerClasses {
		if p.counts[i] > 0 {
			p.printf("\t.reg .%s %s<%d>;\n", class.declared, class.prefix, p.counts[i])
		}
	}
	for _, array := range p.Shared {
		if p.isStatic(array) {
			p.printf("\t.shared .align %d .b8 %s%s[%d];\n", sharedAlignment, sharedPrefix, array.Name, array.Bytes)
		}
	}
	p.printf("\n")
}

// label returns a label's name: its hint, as far as PTX allows, and its number.
func (p *printer) label(index int) string {
	hint := p.Labels[index]
	if !identifier.MatchString(hint) {
		hint = "label"
	}
	return "$L" + strconv.Itoa(index) + "_" + hint
}

func (p *printer) operand(o Operand) string {
	if o.Reg == 0 {
		return literal(o)
	}
	name := p.names.get(o.Reg)
	if name == "" {
		class := classOf[o.Type]
		name = registerClasses[class].prefix + strconv.Itoa(p.counts[class])
		p.names.set(o.Reg, name)
		p.counts[class]++
	}
	return name
}

// literal spells floats by their bits, so that they are exact.
func literal(o Operand) string {
	switch o.Type {
	case F32:
		return fmt.Sprintf("0f%08X", uint32(o.Bits))
	case F64:
		return fmt.Sprintf("0d%016X", o.Bits)
	case S32:
		return strconv.Itoa(int(int32(o.Bits)))
	case S64:
		return strconv.FormatInt(int64(o.Bits), 10)
	}
	return strconv.FormatUint(o.Bits, 10)
}
