package elementwise

import (
	"cmp"
	"slices"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/tuning"
)

// maxCount is the most elements in one launch, whose indices then fit in 32 bits.
const maxCount = 1 << 30

// Walk gives each index (i, j, k) the number Start + i·Strides[0] + j·Strides[1] + k·Strides[2].
// For a matrix that is the offset of an element. With no matrix it is a
// coordinate, such as the distance from the diagonal, that survives any reordering of the axes.
type Walk struct {
	Start   int
	Strides [3]int
}

// Space is the indices that a kernel visits, and the walk of each of its operands, in their order.
type Space struct {
	Shape    [3]int
	walks    [5]Walk // as many as Scatter has; an array spares each step of a plan an allocation
	operands int
}

// With returns s with further operands.
func (s Space) With(walks ...Walk) Space {
	for _, w := range walks {
		s.walks[s.operands] = w
		s.operands++
	}
	return s
}

// Launch is the plan for a piece of a space. Its launcher adds the scalars, the matrices and the walks.
type Launch struct {
	kernels.Plan
	Walks kernels.Tail // the start and strides of each operand
}

// Run calls queue with the launches that run the kernel of plan over s, until one fails: none if s is empty,
// and otherwise one unless it is huge. They visit the last operand in the order of memory.
func (s Space) Run(card tuning.Card, plan kernels.Plan, queue func(Launch) error) (err error) {
	if s.count() == 0 {
		return nil
	}
	s.simplify()
	s.split(maxCount, func(piece Space) bool {
		var l Launch
		piece.plan(&l, card, &plan)
		err = queue(l)
		return err == nil
	})
	return err
}

// plan fills in l. It and the steps below work in place, since copies of these structs would be most of a small call's cost.
func (s *Space) plan(l *Launch, card tuning.Card, plan *kernels.Plan) {
	if m, ok := plan.Variant().(Map); ok && (m.Op == Copy || m.Op == Conj) && (Transpose{m.DType, m.Op == Conj}).plan(l, card, *s) {
		return
	}
	l.Plan = plan.With("count", s.count(), "size_j", s.Shape[1], "size_k", s.Shape[2])
	s.listWalks(&l.Walks)
}

func (s *Space) count() int { return s.Shape[0] * s.Shape[1] * s.Shape[2] }

func abs(n int) int { return max(n, -n) }

func (s *Space) swapAxes(a, b int) {
	s.Shape[a], s.Shape[b] = s.Shape[b], s.Shape[a]
	for i := range s.operands {
		strides := &s.walks[i].Strides
		strides[a], strides[b] = strides[b], strides[a]
	}
}

// sort puts axes of size 1 first, and then the others by falling stride in the last operand. It is stable.
func (s *Space) sort() {
	strides := &s.walks[s.operands-1].Strides
	for _, a := range [...]int{0, 1, 0} {
		if cmp.Or(min(s.Shape[a], 2)-min(s.Shape[a+1], 2), abs(strides[a+1])-abs(strides[a])) > 0 {
			s.swapAxes(a, a+1)
		}
	}
}

// simplify sorts the axes, and joins neighbours that every operand walks as one.
func (s *Space) simplify() {
	s.sort()
	for inner := 1; inner < 3; inner++ {
		jumps := func(w Walk) bool { return w.Strides[inner-1] != s.Shape[inner]*w.Strides[inner] }
		if !slices.ContainsFunc(s.walks[:s.operands], jumps) {
			s.Shape[inner-1], s.Shape[inner] = 1, s.Shape[inner-1]*s.Shape[inner]
		}
	}
	s.sort()
}

// split halves the outermost axis until no piece has more than limit elements.
func (s Space) split(limit int, yield func(Space) bool) bool {
	if s.count() <= limit {
		return yield(s)
	}
	axis := slices.IndexFunc(s.Shape[:], func(size int) bool { return size > 1 })
	rest := s
	s.Shape[axis] = 1 << (kernels.CeilLog2(s.Shape[axis]) - 1) // a power of two keeps the rest aligned
	rest.Shape[axis] -= s.Shape[axis]
	for i, w := range s.walks {
		rest.walks[i].Start += s.Shape[axis] * w.Strides[axis]
	}
	return s.split(limit, yield) && rest.split(limit, yield)
}

func (s *Space) listWalks(list *kernels.Tail) {
	list.Count = 4 * s.operands
	for i := range s.operands {
		w := &s.walks[i]
		list.Values[4*i] = w.Start
		*(*[3]int)(list.Values[4*i+1:]) = w.Strides
	}
}
