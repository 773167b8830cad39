package builder

import (
	"slices"

	"github.com/ptxla/ptxla/ptx"
)

// tidy removes the moves that Vars leave behind, and what nothing uses. The
// driver would do so too, but people read the PTX, and the emulator and the JIT
// take time in proportion to its length. It changes body but none of its operand slices.
func tidy(body []ptx.Instr, regs int) []ptx.Instr {
	copyOperands(body)
	body = dropUnusedLabels(body)
	readVarsInPlace(body, regs)
	body = dropDeadCode(body, regs)
	return writeVarsInPlace(body, regs)
}

// copyOperands gives each instruction operands of its own, in one allocation for all.
func copyOperands(body []ptx.Instr) {
	count := 0
	for i := range body {
		count += len(body[i].Dst) + len(body[i].Src)
	}
	all := make([]ptx.Operand, 0, count)
	own := func(operands []ptx.Operand) []ptx.Operand {
		all = append(all, operands...)
		return slices.Clip(all[len(all)-len(operands):])
	}
	for i := range body {
		body[i].Dst, body[i].Src = own(body[i].Dst), own(body[i].Src)
	}
}

func isCopy(in *ptx.Instr) bool {
	return in.Op == ptx.OpMove && in.Guard.Reg == 0 && in.Src[0].Reg != 0
}

func isJoinOrFork(in *ptx.Instr) bool { return in.Op == ptx.OpLabel || in.Op == ptx.OpBranch }

// usage counts how often each register is read and written. Index 0 collects the constants.
func usage(body []ptx.Instr, regs int) (reads, writes []int32) {
	reads, writes = make([]int32, regs+1), make([]int32, regs+1)
	for i := range body {
		reads[body[i].Guard.Reg]++
		for _, src := range body[i].Src {
			reads[src.Reg]++
		}
		for _, dst := range body[i].Dst {
			writes[dst.Reg]++
		}
	}
	return reads, writes
}

func dropUnusedLabels(body []ptx.Instr) []ptx.Instr {
	used := map[int]bool{}
	for i := range body {
		if body[i].Op == ptx.OpBranch {
			used[body[i].Index] = true
		}
	}
	return slices.DeleteFunc(body, func(in ptx.Instr) bool { return in.Op == ptx.OpLabel && !used[in.Index] })
}

// readVarsInPlace makes readers of a copy read its source, until the source
// changes or another path joins.
func readVarsInPlace(body []ptx.Instr, regs int) {
	type copied struct{ source, at int }
	_, writes := usage(body, regs)
	copies, lastWrite, lastLabel := make([]copied, regs+1), make([]int, regs+1), 0
	for i := range body {
		in, now := &body[i], i+1
		if in.Op == ptx.OpLabel {
			lastLabel = now
		}
		for j, src := range in.Src {
			if c := copies[src.Reg]; c.at > max(lastLabel, lastWrite[c.source]) {
				in.Src[j].Reg = c.source
			}
		}
		for _, dst := range in.Dst {
			lastWrite[dst.Reg] = now
		}
		if isCopy(in) && writes[in.Dst[0].Reg] == 1 {
			copies[in.Dst[0].Reg] = copied{in.Src[0].Reg, now}
		}
	}
}

func dropDeadCode(body []ptx.Instr, regs int) []ptx.Instr {
	reads, _ := usage(body, regs)
	isRead := func(o ptx.Operand) bool { return reads[o.Reg] > 0 }
	for i := len(body) - 1; i >= 0; i-- {
		if in := &body[i]; in.Op.IsPure() && !slices.ContainsFunc(in.Dst, isRead) {
			for _, src := range in.Src {
				reads[src.Reg]--
			}
			in.Op = 0
		}
	}
	return dropBlanked(body)
}

// writeVarsInPlace makes an instruction write straight to the Var that its
// result is only moved to, if nothing between them uses the Var or branches.
func writeVarsInPlace(body []ptx.Instr, regs int) []ptx.Instr {
	reads, writes := usage(body, regs)
	lastWrite, lastRead, lastControl := make([]int, regs+1), make([]int, regs+1), 0
	for i := range body {
		in, now := &body[i], i+1
		if isJoinOrFork(in) || in.Op == ptx.OpRaw { // raw PTX may write before it has read
			lastControl = now
		}
		if isCopy(in) {
			variable, result := in.Dst[0].Reg, in.Src[0].Reg
			at := lastWrite[result]
			if reads[result] == 1 && writes[result] == 1 && at > max(lastControl, lastWrite[variable]) && at >= lastRead[variable] {
				dst := body[at-1].Dst
				dst[slices.Index(dst, in.Src[0])].Reg = variable
				lastWrite[variable], in.Op = at, 0
				continue
			}
		}
		for _, src := range in.Src {
			lastRead[src.Reg] = now
		}
		for _, dst := range in.Dst {
			lastWrite[dst.Reg] = now
		}
	}
	return dropBlanked(body)
}

func dropBlanked(body []ptx.Instr) []ptx.Instr {
	return slices.DeleteFunc(body, func(in ptx.Instr) bool { return in.Op == 0 })
}
