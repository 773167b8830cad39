package ptx

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxThreads    = 1024
	minRegisters  = 24 // of a thread: ptxas raises a lower limit
	maxRegisters  = 255
	maxBarriers   = 16
	maxParamBytes = 4096 // that every driver can pass
	maxReported   = 10   // later errors mostly follow from these
)

var (
	identifier     = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*$`)
	rawPlaceholder = regexp.MustCompile(`\$[0-9]+`)

	// ptxas takes these for keywords or for symbols of its own.
	reservedNames = []string{"A7", "WARP_SZ", "function_name", "inlined_at"}
)

// Verify reports what would make k invalid PTX for its target. Each error
// begins with the position of the part at fault.
func (k *Kernel) Verify() error {
	if err := k.Target.Check(); err != nil {
		return err
	}
	v := verifier{Kernel: k, written: newPerRegister[Type](k), placed: map[int]int{}}
	v.declarations()
	for i := range k.Body {
		if k.Body[i].Op == OpLabel {
			v.placed[k.Body[i].Index]++
		}
	}
	for i := range k.Body {
		in := &k.Body[i]
		if err := v.instr(in); err != nil {
			v.fail(in.Pos, "%w", err)
		}
		for _, dst := range in.Dst {
			v.written.set(dst.Reg, dst.Type)
		}
	}
	return errors.Join(v.errs...)
}

type verifier struct {
	*Kernel
	written perRegister[Type] // so far
	placed  map[int]int       // how often each label stands in the body
	errs    []error
	faulty  []Pos // one error for each is enough
}

func (v *verifier) fail(pos Pos, format string, args ...any) {
	err := pos.Errorf(format, args...)
	repeated := pos != (Pos{}) && slices.Contains(v.faulty, pos) || slices.ContainsFunc(v.errs, func(e error) bool { return e.Error() == err.Error() })
	if !repeated && len(v.errs) < maxReported {
		v.errs, v.faulty = append(v.errs, err), append(v.faulty, pos)
	}
}

func (v *verifier) declarations() {
	type key struct{ kind, name string }
	declared := map[key]bool{}
	declare := func(pos Pos, kind, name string) {
		if !identifier.MatchString(name) {
			v.fail(pos, "%s name %q is not an ASCII letter followed by letters, digits and underscores", kind, name)
		} else if declared[key{kind, name}] {
			v.fail(pos, "%s %q is declared twice", kind, name)
		}
		declared[key{kind, name}] = true
	}

	declare(v.Pos, "kernel", v.Name)
	if slices.Contains(reservedNames, v.Name) {
		v.fail(v.Pos, "kernel name %q is reserved in PTX", v.Name)
	}
	if v.Threads < 0 || v.Threads > maxThreads {
		v.fail(v.Pos, "a block has 1 to %d threads, not %d", maxThreads, v.Threads)
	}
	if v.BlocksPerSM < 0 || v.BlocksPerSM > 0 && v.Threads == 0 {
		v.fail(v.Pos, "blocks per multiprocessor (%d) must be positive, and needs a block size", v.BlocksPerSM)
	}
	if v.Registers != 0 && (v.Registers < minRegisters || v.Registers > maxRegisters || v.BlocksPerSM > 0) {
		v.fail(v.Pos, "a limit on registers (%d) must be from %d to %d, and excludes one on blocks per multiprocessor", v.Registers, minRegisters, maxRegisters)
	}
	paramBytes := 0
	for _, p := range v.Params {
		declare(p.Pos, "parameter", p.Name)
		if !numbers.has(p.Type) && (!p.Pointer || !p.Type.IsComplex()) {
			v.fail(p.Pos, "parameter %q cannot have type %v", p.Name, p.Type)
			continue
		}
		size := p.Type.Size()
		if p.Pointer {
			size = U64.Size()
		}
		if paramBytes = (paramBytes+size-1)/size*size + size; paramBytes > maxParamBytes {
			v.fail(p.Pos, "the parameters take more than %d bytes", maxParamBytes)
		}
	}
	room, launchSized := v.Target.MaxSharedBytes(), 0
	for _, array := range v.Shared {
		declare(array.Pos, "shared array", array.Name)
		if array.Bytes < 0 || array.Bytes > room {
			v.fail(array.Pos, "shared array %q takes %d bytes, and %d of %v's %d are left",
				array.Name, array.Bytes, room, v.Target, v.Target.MaxSharedBytes())
			continue
		}
		room -= array.Bytes
		if array.Bytes == 0 {
			if launchSized++; launchSized > 1 {
				v.fail(array.Pos, "only one shared array can be sized at launch")
			}
		}
	}
}

func (v *verifier) instr(in *Instr) error {
	if in.Op == 0 || in.Op >= opCount {
		return fmt.Errorf("unknown operation %d", in.Op)
	}
	info := &ops[in.Op]
	if !info.types.has(in.Type) {
		name, _, _ := strings.Cut(strings.TrimSuffix(info.mnemonic, ".B"), ".T")
		return fmt.Errorf("%s is not defined on %v", name, in.Type)
	}
	var err error
	if v.Target < info.since {
		err = fmt.Errorf("needs %v or later, and the target is %v", info.since, v.Target)
	} else if err = v.operands(in); err == nil {
		err = v.modifiers(in)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", in.baseMnemonic(), err)
	}
	return nil
}

func (v *verifier) operands(in *Instr) error {
	if err := in.match("result", ops[in.Op].dst, in.Dst); err != nil {
		return err
	}
	if err := in.match("operand", ops[in.Op].src, in.Src); err != nil {
		return err
	}
	for _, dst := range in.Dst {
		if t := v.written.get(dst.Reg); dst.Reg <= 0 || t != 0 && t != dst.Type {
			return fmt.Errorf("a result must be a register of type %v", dst.Type)
		}
	}
	for _, src := range in.Src {
		if src.Reg != 0 && v.written.get(src.Reg) != src.Type {
			return fmt.Errorf("register %d is read before any %v is written to it", src.Reg, src.Type)
		}
	}
	if in.Guard != (Operand{}) && v.written.get(in.Guard.Reg) != Pred {
		return errors.New("the guard is not a predicate that has been set")
	}
	return nil
}

// match checks operands against a signature from the table of operations.
func (in *Instr) match(role, signature string, operands []Operand) error {
	switch head, vector := strings.CutSuffix(signature, "V"); {
	case signature == "*":
		return nil
	case signature == "?":
		signature = strings.Repeat("I", min(len(operands), 1))
	case vector:
		n := len(operands) - len(head)
		if n != 1 && n != 2 && n != 4 || n*in.Type.Size() > 16 {
			return fmt.Errorf("a vector has 1, 2 or 4 elements and at most 16 bytes, not %d of %v", n, in.Type)
		}
		signature = head + strings.Repeat("T", n)
	}
	if len(operands) != len(signature) {
		return fmt.Errorf("takes %d %ss, not %d", len(signature), role, len(operands))
	}
	for i, operand := range operands {
		if allowed := in.allowed(signature[i]); !allowed.has(operand.Type) {
			return fmt.Errorf("mixed types: %s %d is %v, want %v", role, i+1, operand.Type, allowed)
		}
	}
	return nil
}

func (in *Instr) allowed(letter byte) typeSet {
	switch {
	case letter == 'T':
		return 1 << in.Type
	case letter == 'P':
		return preds
	case letter == 'F':
		return 1 << F32
	case letter == 'N':
		return numbers
	case letter == 'S' && in.Type.Size() == 4:
		return bits32
	case letter == 'S':
		return bits64
	case letter == 'I', letter == 'A' && in.Space == Shared:
		return ints32
	}
	return ints64
}

func (s typeSet) String() string {
	var names []string
	for t := Pred; t <= F64; t++ {
		if s.has(t) {
			names = append(names, t.String())
		}
	}
	return strings.Join(names, " or ")
}

func (v *verifier) modifiers(in *Instr) error {
	if in.Space > Shared || in.Order > AcquireRelease || in.Scope > System || in.Cache > CacheReadOnly {
		return errors.New("unknown space, order, scope or cache policy")
	}
	if in.Offset < math.MinInt32 || in.Offset > math.MaxInt32 {
		return fmt.Errorf("offset %d does not fit in 32 bits", in.Offset)
	}
	switch op := in.Op; {
	case op == OpLabel, op == OpBranch:
		if v.placed[in.Index] != 1 {
			return fmt.Errorf("label %d is placed %d times", in.Index, v.placed[in.Index])
		}
		return inRange("label", in.Index, len(v.Labels))
	case op == OpParam:
		return inRange("parameter", in.Index, len(v.Params))
	case op == OpSharedAddress:
		return inRange("shared array", in.Index, len(v.Shared))
	case op == OpBlockID, op == OpGridSize:
		return inRange("axis", in.Index, 3)
	case op == OpWaitAsync:
		return inRange("pending group count", in.Index, 64)
	case op == OpBarrier, op == OpBarrierArrive:
		return checkBarrier(in)
	case op == OpLoad, op == OpStore, op.isAtomic():
		return checkAccess(in)
	case op == OpCopyAsync && in.Index != 4 && in.Index != 8 && in.Index != 16:
		return fmt.Errorf("copies 4, 8 or 16 bytes, not %d", in.Index)
	case op.isShuffle() && (in.Index < 1 || in.Index > 32 || in.Index&(in.Index-1) != 0):
		return fmt.Errorf("a group has 1, 2, 4, 8, 16 or 32 lanes, not %d", in.Index)
	case op == OpRaw:
		return checkRaw(in)
	}
	return nil
}

func inRange(what string, i, n int) error {
	if i < 0 || i >= n {
		return fmt.Errorf("%s %d is not in [0, %d)", what, i, n)
	}
	return nil
}

func checkBarrier(in *Instr) error {
	for _, count := range in.Src {
		if count.Reg == 0 && (count.Bits == 0 || count.Bits%32 != 0 || count.Bits > maxThreads) {
			return fmt.Errorf("a barrier joins whole warps, not %d threads", int32(count.Bits))
		}
	}
	return inRange("barrier", in.Index, maxBarriers)
}

func checkAccess(in *Instr) error {
	switch {
	case in.Op == OpLoad && (in.Order == Release || in.Order == AcquireRelease):
		return errors.New("a load cannot release")
	case in.Op == OpStore && (in.Order == Acquire || in.Order == AcquireRelease):
		return errors.New("a store cannot acquire")
	case in.Op.isAtomic() && in.Order == Weak:
		return errors.New("an atomic cannot be weak")
	case in.Cache != CacheAll && (in.Order != Weak || in.Space != Global):
		return errors.New("only a weak access to global memory has a cache policy")
	case in.Cache == CacheReadOnly && in.Op != OpLoad:
		return errors.New("writes through a read-only pointer")
	}
	return nil
}

func checkRaw(in *Instr) error {
	if strings.ContainsFunc(in.Text, func(r rune) bool { return r != '\n' && r != '\t' && !isPrintable(r) }) {
		return fmt.Errorf("%q is not printable ASCII", in.Text)
	}
	for _, placeholder := range rawPlaceholder.FindAllString(in.Text, -1) {
		if i, err := strconv.Atoi(placeholder[1:]); err != nil || i >= len(in.Dst)+len(in.Src) {
			return fmt.Errorf("%s names none of the %d results and operands", placeholder, len(in.Dst)+len(in.Src))
		}
	}
	for _, operand := range slices.Concat(in.Dst, in.Src) {
		if !(numbers | preds).has(operand.Type) {
			return fmt.Errorf("a result or operand cannot have type %v", operand.Type)
		}
	}
	return nil
}
