package builder

import "github.com/ptxla/ptxla/ptx"

// Shed has k let go of its instructions once [Kernel.PTX] has printed them. A device needs them only to compile,
// and the garbage collector would scan them for as long as k lives. rewrite must write the same kernel anew.
// It is called if k is built for another device or target, or is changed, which ends the shedding.
func (k *Kernel) Shed(rewrite func() *Kernel) {
	k.chunks, k.rewrite, k.hasShed = k.allChunks(), rewrite, false
}

// allChunks returns the chunks, even if k has shed them.
func (k *Kernel) allChunks() [][]ptx.Instr {
	if !k.hasShed {
		return k.chunks
	}
	again := k.rewrite()
	if again == nil || again.chunks == nil || again.regs != k.regs {
		k.note(mistake{k.ir.Pos, k.ir.Pos.Errorf("the function given to Shed did not write the same kernel anew")})
		return nil
	}
	return again.chunks
}
