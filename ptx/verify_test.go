package ptx_test

import (
	"strings"
	"testing"

	"github.com/ptxla/ptxla/ptx"
)

// Package builder's tests cover what it can get wrong. These are the mistakes of IR made by hand.
func TestVerifyRejectsMalformedIR(t *testing.T) {
	one, r1 := ptx.Operand{Type: ptx.S32, Bits: 1}, ptx.Operand{Type: ptx.S32, Reg: 1}
	for want, in := range map[string]ptx.Instr{
		"unknown operation":        {},
		"takes 2 operands, not 1":  {Op: ptx.OpAdd, Type: ptx.S32, Dst: []ptx.Operand{r1}, Src: []ptx.Operand{one}},
		"read before":              {Op: ptx.OpMove, Type: ptx.S32, Dst: []ptx.Operand{r1}, Src: []ptx.Operand{r1}},
		"must be a register":       {Op: ptx.OpMove, Type: ptx.S32, Dst: []ptx.Operand{one}, Src: []ptx.Operand{one}},
		"not defined on Type(200)": {Op: ptx.OpMove, Type: 200},
		"label 0 is placed 0":      {Op: ptx.OpBranch},
		"parameter 2 is not in":    {Op: ptx.OpParam, Type: ptx.S32, Dst: []ptx.Operand{r1}, Index: 2},
		"guard":                    {Op: ptx.OpReturn, Guard: ptx.Operand{Type: ptx.Pred, Reg: 5}},
		"unknown space":            {Op: ptx.OpFence, Scope: 9},
	} {
		in.Pos = ptx.Pos{File: "made.go", Line: 7}
		k := ptx.Kernel{Name: "k", Target: ptx.SM90, Body: []ptx.Instr{in}}
		if text, err := k.Print(); err == nil || text != "" || !strings.HasPrefix(err.Error(), "made.go:7: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error at made.go:7 with %q", err, want)
		}
	}
}

func TestRegistersMayHaveAnyNumbers(t *testing.T) {
	for _, numbers := range [][2]int{{1, 2}, {1 << 30, 1}, {3, 4}} {
		a, b := ptx.Operand{Type: ptx.S32, Reg: numbers[0]}, ptx.Operand{Type: ptx.S32, Reg: numbers[1]}
		k := ptx.Kernel{Name: "k", Target: ptx.SM90, Body: []ptx.Instr{
			{Op: ptx.OpMove, Type: ptx.S32, Dst: []ptx.Operand{a}, Src: []ptx.Operand{{Type: ptx.S32, Bits: 7}}},
			{Op: ptx.OpAdd, Type: ptx.S32, Dst: []ptx.Operand{b}, Src: []ptx.Operand{a, a}},
		}}
		if text, err := k.Print(); err != nil || !strings.Contains(text, "add.s32 %r1, %r0, %r0;") {
			t.Errorf("registers %v: %v\n%s", numbers, err, text)
		}
	}
}
