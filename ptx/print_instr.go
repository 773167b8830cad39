package ptx

import (
	"slices"
	"strconv"
	"strings"
)

const wholeWarp = "0xffffffff"

var (
	orderNames = [...]string{Relaxed: ".relaxed", Acquire: ".acquire", Release: ".release", AcquireRelease: ".acq_rel"}
	scopeNames = [...]string{GPU: ".gpu", Block: ".cta", System: ".sys"}
	cacheNames = [...]string{CacheL2: ".cg", CacheStreaming: ".cs", CacheReadOnly: ".nc"}
	bitsNames  = [...]string{Pred: "pred", S32: "b32", U32: "b32", F32: "b32", S64: "b64", U64: "b64", F64: "b64"}
)

func (p *printer) instr(in *Instr) {
	switch in.Op {
	case OpComment:
		p.printf("\n")
		p.comment("\t", in.Text)
		return
	case OpLabel:
		p.printf("%s:\n", p.label(in.Index))
		return
	}
	guard := p.guard(in)
	p.dst, p.src = p.appendOperands(p.dst[:0], in.Dst), p.appendOperands(p.src[:0], in.Src)
	dst, src := p.dst, p.src
	if in.Op == OpPackF16 && p.Target < SM80 { // which converts one number at a time
		p.printf("\t{ .reg .b16 %%high, %%low; cvt.rn.f16.f32 %%high, %s; cvt.rn.f16.f32 %%low, %s; %smov.b32 %s, {%%low, %%high}; }\n", src[0], src[1], guard, dst[0])
		return
	}
	p.out.WriteByte('\t')
	p.out.WriteString(guard)
	if in.Op == OpRaw {
		p.printf("%s\n", expandRaw(in.Text, slices.Concat(dst, src)))
		return
	}
	p.out.WriteString(p.mnemonic(in))
	separator := " "
	for _, argument := range p.arguments(in, dst, src) {
		p.out.WriteString(separator)
		p.out.WriteString(argument)
		separator = ", "
	}
	p.out.WriteString(";\n")
}

func (p *printer) guard(in *Instr) string {
	switch {
	case in.Guard.Reg == 0:
		return ""
	case in.Negated:
		return "@!" + p.operand(in.Guard) + " "
	}
	return "@" + p.operand(in.Guard) + " "
}

func (p *printer) appendOperands(names []string, operands []Operand) []string {
	for _, o := range operands {
		names = append(names, p.operand(o))
	}
	return names
}

func expandRaw(text string, operands []string) string {
	return rawPlaceholder.ReplaceAllStringFunc(text, func(placeholder string) string {
		i, _ := strconv.Atoi(placeholder[1:]) // checked by Verify
		return operands[i]
	})
}

// baseMnemonic is the table's mnemonic with the type filled in.
func (in *Instr) baseMnemonic() string {
	info, t := &ops[in.Op], in.Type
	name := info.mnemonic
	if t.IsFloat() && info.floatMnemonic != "" {
		name = info.floatMnemonic
	}
	if in.Op == OpAtomicAdd && t == S64 {
		t = U64 // PTX lacks the signed form, which would give the same bits
	}
	return strings.ReplaceAll(strings.ReplaceAll(name, ".T", "."+t.String()), ".B", "."+bitsNames[t])
}

func (p *printer) mnemonic(in *Instr) string {
	name, ok := p.mnemonics[typedOp{in.Op, in.Type}]
	if !ok {
		name = in.baseMnemonic()
		p.mnemonics[typedOp{in.Op, in.Type}] = name
	}
	switch op := in.Op; {
	case op == OpConvert:
		from := in.Src[0].Type
		return name + rounding(from, in.Type) + "." + in.Type.String() + "." + from.String()
	case op == OpBarrier && len(in.Src) > 0:
		// bar.sync is the aligned form, which every warp of the block must reach at one instruction.
		return "barrier.sync"
	case op == OpFence:
		return name + scopeNames[in.Scope]
	case op == OpCopyAsync && in.Index == 16:
		return name + ".cg.shared.global"
	case op == OpCopyAsync:
		return name + ".ca.shared.global"
	case op == OpLoad, op == OpStore, op.isAtomic():
		verb, rest, _ := strings.Cut(name, ".")
		if in.Order != Weak {
			verb += orderNames[in.Order] + scopeNames[in.Scope]
		}
		verb += "." + in.Space.String() + cacheNames[in.Cache]
		if n := len(in.Dst) + len(in.Src) - 1; n > 1 && !op.isAtomic() {
			verb += ".v" + strconv.Itoa(n)
		}
		return verb + "." + rest
	}
	return name
}

func rounding(from, to Type) string {
	switch {
	case from.IsFloat() && to.IsInt():
		return ".rzi"
	case from.IsInt() && to.IsFloat(), from == F64 && to == F32:
		return ".rn"
	}
	return ""
}

// arguments arranges an instruction's operands as PTX wants them.
func (p *printer) arguments(in *Instr, dst, src []string) []string {
	index := strconv.Itoa(in.Index)
	switch op := in.Op; {
	case op == OpBranch:
		return []string{p.label(in.Index)}
	case op == OpParam:
		return append(dst, address(paramPrefix+p.Params[in.Index].Name, 0))
	case op == OpSharedAddress:
		return append(dst, p.sharedSymbol(in.Index))
	case OpThreadID <= op && op <= OpClock:
		return append(dst, specialRegister(in))
	case op == OpSplit, op == OpJoin:
		return []string{vector(dst), vector(src)}
	case op == OpLoad:
		return []string{vector(dst), address(src[0], in.Offset)}
	case op == OpStore:
		return []string{address(src[0], in.Offset), vector(src[1:])}
	case op == OpPrefetch, op.isAtomic():
		src[0] = address(src[0], in.Offset)
	case op == OpCopyAsync:
		arguments := []string{address(src[0], in.Offset), address(src[1], 0), index}
		if src[2] != index {
			arguments = append(arguments, src[2])
		}
		return arguments
	case op == OpWaitAsync, op == OpBarrier, op == OpBarrierArrive, op == OpBarrierCount:
		dst = append(dst, index)
	case op.isShuffle():
		segment := (32 - in.Index) << 8
		if op != OpShuffleUp {
			segment |= 31
		}
		src = append(src, "0x"+strconv.FormatInt(int64(segment), 16), wholeWarp)
	case op == OpSyncWarp, OpVoteAll <= op && op <= OpWarpMax:
		src = append(src, wholeWarp)
	case op.isMMA():
		c := len(src) - len(dst)
		a := c * len(dst) / (len(dst) + 2) // an m×8 C takes m/4 registers, and A and B share the rest as m to 8
		return []string{braces(dst), braces(src[:a]), braces(src[a:c]), braces(src[c:])}
	}
	return append(dst, src...)
}

func specialRegister(in *Instr) string {
	switch in.Op {
	case OpThreadID:
		return "%tid.x"
	case OpBlockSize:
		return "%ntid.x"
	case OpBlockID:
		return "%ctaid." + "xyz"[in.Index:in.Index+1]
	case OpGridSize:
		return "%nctaid." + "xyz"[in.Index:in.Index+1]
	}
	return "%clock64"
}

func (p *printer) sharedSymbol(index int) string {
	if array := p.Shared[index]; p.isStatic(array) {
		return sharedPrefix + array.Name
	}
	return plus(dynamicShared, p.layout.Offsets[index]-p.layout.Static)
}

func plus(base string, offset int) string {
	if offset == 0 {
		return base
	}
	return base + "+" + strconv.Itoa(offset)
}

func address(base string, offset int) string { return "[" + plus(base, offset) + "]" }

func braces(names []string) string { return "{" + strings.Join(names, ", ") + "}" }

func vector(names []string) string {
	if len(names) == 1 {
		return names[0]
	}
	return braces(names)
}
