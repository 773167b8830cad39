package ptx

import "strings"

// Op is an operation. Floating-point results round to nearest and are never
// fused with a neighbour, so they are the same bits on every target.
type Op uint8

// The operations. Their numeric values are not part of the API.
const (
	OpComment Op = iota + 1 // Text
	OpLabel
	OpBranch
	OpReturn
	OpTrap
	OpRaw // Text, with $0, $1, ... for Dst and then Src

	OpParam
	OpToGlobal
	OpSharedAddress
	OpThreadID
	OpBlockSize
	OpBlockID  // along axis Index
	OpGridSize // along axis Index
	OpClock

	OpMove
	OpBitcast
	OpConvert // to an integer: towards zero, saturating
	OpSplit   // 64 bits into their low and high words
	OpJoin
	OpSelect
	OpPackF16 // two F32s, rounded to nearest, into the high and the low half of a word
	OpPackBF16
	OpUnpackF16 // the low half of a word

	OpAdd
	OpSub
	OpMul
	OpMulHigh
	OpMulAdd
	OpMulAddWide // 32-bit factors, 64-bit sum
	OpDiv
	OpRem
	OpNeg
	OpAbs
	OpMin // of a NaN and a number: the number
	OpMax
	OpFloor
	OpSqrt
	OpRecip
	OpApproxRecip
	OpApproxRsqrt
	OpCopySign // the sign of Src[0] on the magnitude of Src[1]

	OpAnd
	OpOr
	OpXor
	OpNot
	OpShl
	OpShr
	OpOnesCount
	OpLeadingZeros
	OpReverseBits

	OpEq
	OpNe // true of a NaN, as in Go
	OpLt
	OpLe
	OpGt
	OpGe

	OpLoad
	OpStore
	OpPrefetch
	OpAtomicAdd
	OpAtomicMin
	OpAtomicMax
	OpAtomicAnd
	OpAtomicOr
	OpAtomicSwap
	OpAtomicCAS
	OpFence
	OpCopyAsync   // Index bytes to shared Src[0]+Offset; Src[2] of them from global Src[1], zeros after
	OpCommitAsync // closes a group of copies
	OpWaitAsync   // until at most Index groups are pending

	OpBarrier       // number Index, for Src[0] threads or, without it, the block
	OpBarrierArrive // the same without waiting
	OpBarrierCount  // barrier 0; counts the threads where Src[0] holds
	OpSyncWarp
	OpSleep

	OpShuffle // Src[0] from lane Src[1], within groups of Index lanes
	OpShuffleUp
	OpShuffleDown
	OpShuffleXor
	OpVoteAll
	OpVoteAny
	OpBallot
	OpMatch
	OpWarpAdd
	OpWarpMin
	OpWarpMax

	OpMMA8x8x4 // Src holds the fragments of A, B and C in turn
	OpMMA16x8x4
	OpMMA16x8x8
	OpMMA16x8x16
	OpMMAF16K8 // 16×8×8, with A and B in words of a narrow format, and C in F32
	OpMMAF16K16
	OpMMABF16K8
	OpMMABF16K16
	OpMMATF32K4
	OpMMATF32K8

	opCount
)

type typeSet uint8

const (
	untyped typeSet = 1 << 0
	preds   typeSet = 1 << Pred
	ints32  typeSet = 1<<S32 | 1<<U32
	ints64  typeSet = 1<<S64 | 1<<U64
	floats  typeSet = 1<<F32 | 1<<F64
	ints            = ints32 | ints64
	numbers         = ints | floats
	signed          = 1<<S32 | 1<<S64 | floats
	bits32          = ints32 | 1<<F32
	bits64          = ints64 | 1<<F64
)

func (s typeSet) has(t Type) bool { return s>>t&1 != 0 }

// opInfo drives the verifier and the printer.
//
// In a mnemonic, T stands for the instruction's type and B for the untyped
// bits of that size. Operands are a letter each: T the instruction's type, P a
// predicate, I a 32-bit integer, L a 64-bit integer, F an F32, N any number, S a
// number of T's size, A an address in the instruction's space. "V" is a vector
// of T, "?" an optional I and "*" anything.
type opInfo struct {
	mnemonic, floatMnemonic string
	types                   typeSet
	dst, src                string
	since                   Target
	version                 Version // of PTX, if a target that has the operation may have an earlier one
	pure                    bool
}

func pure(mnemonic, floatMnemonic string, types typeSet, dst, src string) opInfo {
	return opInfo{mnemonic: mnemonic, floatMnemonic: floatMnemonic, types: types, dst: dst, src: src, pure: true}
}

func effect(mnemonic string, types typeSet, dst, src string) opInfo {
	return opInfo{mnemonic: mnemonic, types: types, dst: dst, src: src}
}

func (o opInfo) from(t Target) opInfo {
	o.since = t
	return o
}

func mma(shape string, a, b, c int) opInfo {
	return effect("mma.sync.aligned."+shape+".row.col.T.T.T.T", 1<<F64, strings.Repeat("T", c), strings.Repeat("T", a+b+c))
}

// mixedMMA takes the number of words in a lane's fragment of B. That of A has twice as many.
func mixedMMA(shape, format string, b int) opInfo {
	info := effect("mma.sync.aligned."+shape+".row.col.f32."+format+"."+format+".f32", 1<<F32, "TTTT", strings.Repeat("I", 3*b)+"TTTT")
	info.version = 65
	return info
}

var ops = [opCount]opInfo{
	OpComment: effect("comment", untyped, "", ""),
	OpLabel:   effect("label", untyped, "", ""),
	OpBranch:  effect("bra", untyped, "", ""),
	OpReturn:  effect("ret", untyped, "", ""),
	OpTrap:    effect("trap", untyped, "", ""),
	OpRaw:     effect("raw PTX", untyped, "*", "*"),

	OpParam:         pure("ld.param.T", "", numbers, "T", ""),
	OpToGlobal:      pure("cvta.to.global.u64", "", ints64, "T", "T"),
	OpSharedAddress: pure("mov.u32", "", ints32, "T", ""),
	OpThreadID:      pure("mov.u32", "", ints32, "T", ""),
	OpBlockSize:     pure("mov.u32", "", ints32, "T", ""),
	OpBlockID:       pure("mov.u32", "", ints32, "T", ""),
	OpGridSize:      pure("mov.u32", "", ints32, "T", ""),
	OpClock:         effect("mov.u64", ints64, "T", ""),

	OpMove:    pure("mov.T", "", numbers|preds, "T", "T"),
	OpBitcast: pure("mov.B", "", numbers, "T", "S"),
	OpConvert: pure("cvt", "", numbers, "T", "N"),
	OpSplit:   pure("mov.b64", "", bits64, "II", "T"),
	OpJoin:    pure("mov.b64", "", bits64, "T", "II"),
	OpSelect:  pure("selp.T", "", numbers, "T", "TTP"),

	OpPackF16:   pure("cvt.rn.f16x2.f32", "", ints32, "T", "FF"),
	OpPackBF16:  pure("cvt.rn.bf16x2.f32", "", ints32, "T", "FF").from(SM80),
	OpUnpackF16: pure("cvt.f32.f16", "", 1<<F32, "T", "I"),

	OpAdd:         pure("add.T", "add.rn.T", numbers, "T", "TT"),
	OpSub:         pure("sub.T", "sub.rn.T", numbers, "T", "TT"),
	OpMul:         pure("mul.lo.T", "mul.rn.T", numbers, "T", "TT"),
	OpMulHigh:     pure("mul.hi.T", "", ints32|1<<U64, "T", "TT"),
	OpMulAdd:      pure("mad.lo.T", "fma.rn.T", numbers, "T", "TTT"),
	OpMulAddWide:  pure("mad.wide.T", "", ints32, "L", "TTL"),
	OpDiv:         pure("div.T", "div.rn.T", numbers, "T", "TT"),
	OpRem:         pure("rem.T", "", ints, "T", "TT"),
	OpNeg:         pure("neg.T", "", signed, "T", "T"),
	OpAbs:         pure("abs.T", "", signed, "T", "T"),
	OpMin:         pure("min.T", "", numbers, "T", "TT"),
	OpMax:         pure("max.T", "", numbers, "T", "TT"),
	OpFloor:       pure("cvt.rmi.T.T", "", floats, "T", "T"),
	OpSqrt:        pure("sqrt.rn.T", "", floats, "T", "T"),
	OpRecip:       pure("rcp.rn.T", "", floats, "T", "T"),
	OpApproxRecip: pure("rcp.approx.ftz.T", "", floats, "T", "T"),
	OpApproxRsqrt: pure("rsqrt.approx.ftz.T", "", floats, "T", "T"),
	OpCopySign:    pure("copysign.T", "", floats, "T", "TT"),

	OpAnd:          pure("and.B", "", ints|preds, "T", "TT"),
	OpOr:           pure("or.B", "", ints|preds, "T", "TT"),
	OpXor:          pure("xor.B", "", ints|preds, "T", "TT"),
	OpNot:          pure("not.B", "", ints|preds, "T", "T"),
	OpShl:          pure("shl.B", "", ints, "T", "TI"),
	OpShr:          pure("shr.T", "", ints, "T", "TI"),
	OpOnesCount:    pure("popc.B", "", ints, "I", "T"),
	OpLeadingZeros: pure("clz.B", "", ints, "I", "T"),
	OpReverseBits:  pure("brev.B", "", ints, "T", "T"),

	OpEq: pure("setp.eq.T", "", numbers, "P", "TT"),
	OpNe: pure("setp.ne.T", "setp.neu.T", numbers, "P", "TT"),
	OpLt: pure("setp.lt.T", "", numbers, "P", "TT"),
	OpLe: pure("setp.le.T", "", numbers, "P", "TT"),
	OpGt: pure("setp.gt.T", "", numbers, "P", "TT"),
	OpGe: pure("setp.ge.T", "", numbers, "P", "TT"),

	OpLoad:        effect("ld.T", numbers, "V", "A"),
	OpStore:       effect("st.T", numbers, "", "AV"),
	OpPrefetch:    effect("prefetch.global.L2", untyped, "", "L"),
	OpAtomicAdd:   effect("atom.add.T", numbers, "T", "AT"),
	OpAtomicMin:   effect("atom.min.T", ints, "T", "AT"),
	OpAtomicMax:   effect("atom.max.T", ints, "T", "AT"),
	OpAtomicAnd:   effect("atom.and.B", ints, "T", "AT"),
	OpAtomicOr:    effect("atom.or.B", ints, "T", "AT"),
	OpAtomicSwap:  effect("atom.exch.B", numbers, "T", "AT"),
	OpAtomicCAS:   effect("atom.cas.B", numbers, "T", "ATT"),
	OpFence:       effect("fence.acq_rel", untyped, "", ""),
	OpCopyAsync:   effect("cp.async", untyped, "", "ILI").from(SM80),
	OpCommitAsync: effect("cp.async.commit_group", untyped, "", "").from(SM80),
	OpWaitAsync:   effect("cp.async.wait_group", untyped, "", "").from(SM80),

	OpBarrier:       effect("bar.sync", untyped, "", "?"),
	OpBarrierArrive: effect("barrier.arrive", untyped, "", "I"),
	OpBarrierCount:  effect("bar.red.popc.u32", ints32, "T", "P"),
	OpSyncWarp:      effect("bar.warp.sync", untyped, "", ""),
	OpSleep:         effect("nanosleep.u32", untyped, "", "I"),

	OpShuffle:     effect("shfl.sync.idx.b32", bits32, "T", "TI"),
	OpShuffleUp:   effect("shfl.sync.up.b32", bits32, "T", "TI"),
	OpShuffleDown: effect("shfl.sync.down.b32", bits32, "T", "TI"),
	OpShuffleXor:  effect("shfl.sync.bfly.b32", bits32, "T", "TI"),
	OpVoteAll:     effect("vote.sync.all.pred", preds, "P", "P"),
	OpVoteAny:     effect("vote.sync.any.pred", preds, "P", "P"),
	OpBallot:      effect("vote.sync.ballot.b32", ints32, "T", "P"),
	OpMatch:       effect("match.any.sync.B", ints, "I", "T"),
	OpWarpAdd:     effect("redux.sync.add.T", ints32, "T", "T").from(SM80),
	OpWarpMin:     effect("redux.sync.min.T", ints32, "T", "T").from(SM80),
	OpWarpMax:     effect("redux.sync.max.T", ints32, "T", "T").from(SM80),

	OpMMA8x8x4:   mma("m8n8k4", 1, 1, 2).from(SM80),
	OpMMA16x8x4:  mma("m16n8k4", 2, 1, 4).from(SM90),
	OpMMA16x8x8:  mma("m16n8k8", 4, 2, 4).from(SM90),
	OpMMA16x8x16: mma("m16n8k16", 8, 4, 4).from(SM90),

	OpMMAF16K8:   mixedMMA("m16n8k8", "f16", 1),
	OpMMAF16K16:  mixedMMA("m16n8k16", "f16", 2).from(SM80),
	OpMMABF16K8:  mixedMMA("m16n8k8", "bf16", 1).from(SM80),
	OpMMABF16K16: mixedMMA("m16n8k16", "bf16", 2).from(SM80),
	OpMMATF32K4:  mixedMMA("m16n8k4", "tf32", 1).from(SM80),
	OpMMATF32K8:  mixedMMA("m16n8k8", "tf32", 2).from(SM80),
}

// IsPure reports whether op does nothing but compute its results from its own
// thread's operands.
func (op Op) IsPure() bool { return op < opCount && ops[op].pure }

func (op Op) isAtomic() bool  { return OpAtomicAdd <= op && op <= OpAtomicCAS }
func (op Op) isShuffle() bool { return OpShuffle <= op && op <= OpShuffleXor }
func (op Op) isMMA() bool     { return OpMMA8x8x4 <= op && op <= OpMMATF32K8 }
