package elementwise

import (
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

func (w Walk) at(index [3]int) int {
	return w.Start + index[0]*w.Strides[0] + index[1]*w.Strides[1] + index[2]*w.Strides[2]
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
	if s.axes().count() == 0 {
		return nil
	}
	s.axes().simplify(s.operands - 1)
	piece{shape: s.Shape}.split(maxCount, func(p piece) bool {
		var l Launch
		part := s.part(p)
		part.plan(&l, card, &plan)
		err = queue(l)
		return err == nil
	})
	return err
}

func (s *Space) axes() axes { return axes{&s.Shape, s.walks[:s.operands]} }

func (s Space) part(p piece) Space {
	s.Shape = p.shape
	for i := range s.operands {
		s.walks[i].Start = s.walks[i].at(p.origin)
	}
	return s
}

// plan fills in l. It works in place, since copies of these structs would be most of a small call's cost.
func (s *Space) plan(l *Launch, card tuning.Card, plan *kernels.Plan) {
	if m, ok := plan.Variant().(Map); ok && (m.Op == Copy || m.Op == Conj) && m.planTiles(l, card, *s) {
		return
	}
	l.Plan = plan.With("count", s.axes().count(), "size_j", s.Shape[1], "size_k", s.Shape[2])
	s.listWalks(&l.Walks)
}

func (s *Space) listWalks(list *kernels.Tail) {
	list.Count = 4 * s.operands
	for i := range s.operands {
		w := &s.walks[i]
		list.Values[4*i] = w.Start
		*(*[3]int)(list.Values[4*i+1:]) = w.Strides
	}
}
