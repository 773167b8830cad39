package ptxas

import (
	"debug/elf"
	"encoding/binary"
	"fmt"
	"strings"
)

// ptxas 13.0 sometimes ends a loop for sm_90 with a float64 MMA, and begins it with one that
// adds to the same sums, without a wait between them. On an H100 the first product is then lost.
// The driver compiles alike, and the emulator cannot see it, so the machine code is checked for it.

// instruction is sm_90 machine code. Its fields are as nvdisasm shows them.
type instruction struct{ Low, High uint64 }

const (
	instructionBytes = 16
	opMMA            = 0x23f // DMMA
	opBranch         = 0x947
	opWaitForCount   = 0x91a // DEPBAR
	opExit           = 0x94d
	noScoreboard     = 7
)

func (i instruction) opcode() uint64      { return i.Low & 0xfff }
func (i instruction) unconditional() bool { return i.Low>>12&0xf == 7 }
func (i instruction) result() uint8       { return uint8(i.Low >> 16) }
func (i instruction) addend() uint8       { return uint8(i.High) }

// scoreboard is the one that tells when the result is written.
func (i instruction) scoreboard() uint64 { return i.High >> 46 & 7 }

func (i instruction) waitsFor(scoreboard uint64) bool {
	return i.High>>(52+scoreboard)&1 == 1 || i.opcode() == opWaitForCount && i.Low>>44&7 == scoreboard
}

// distance is how many instructions a branch skips. It is stored in words, in two parts.
func (i instruction) distance() int {
	return (int(int64(i.Low)>>34)<<8 | int(uint8(i.Low>>16))) * 4 / instructionBytes
}

// checkMMAWaits reports a lost product in the kernels of a cubin.
func checkMMAWaits(cubin string) error {
	f, err := elf.Open(cubin)
	if err != nil {
		return err
	}
	defer f.Close()
	for _, section := range f.Sections {
		if !strings.HasPrefix(section.Name, ".text.") {
			continue
		}
		code := make([]instruction, section.Size/instructionBytes)
		if err := binary.Read(section.Open(), binary.LittleEndian, code); err != nil {
			return err
		}
		if at, found := findLostProduct(code); found {
			return fmt.Errorf("ptxas lets the next MMA add to the sums of the one at %#x without a wait; change the kernel's registers or steps", at*instructionBytes)
		}
	}
	return nil
}

// findLostProduct returns an MMA from which some path leads to the next, on the same sums, with no wait.
func findLostProduct(code []instruction) (at int, found bool) {
	for at, first := range code {
		if first.opcode() != opMMA || first.scoreboard() == noScoreboard {
			continue
		}
		seen := map[int]bool{}
		var reaches func(i int) bool
		reaches = func(i int) bool {
			if i < 0 || i >= len(code) || seen[i] || code[i].waitsFor(first.scoreboard()) {
				return false
			}
			seen[i] = true
			switch next := code[i]; next.opcode() {
			case opMMA:
				return next.addend() == first.result()
			case opBranch:
				return reaches(i+1+next.distance()) || !next.unconditional() && reaches(i+1)
			case opExit:
				return !next.unconditional() && reaches(i+1)
			}
			return reaches(i + 1)
		}
		if reaches(at + 1) {
			return at, true
		}
	}
	return 0, false
}
