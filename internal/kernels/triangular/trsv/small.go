package trsv

import (
	"fmt"

	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/internal/kernels/failure"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

const minSmall, smallThreads = 4, 128

// maxSmall returns the largest order that [Small] solves. Its code has a division for each row, and a complex one is long.
func maxSmall(t ptx.Type) int { return builder.WarpSize / t.Parts() }

// Small solves many lower triangular systems of order at most Size, with any
// strides. A system has Size lanes of a warp, and a lane holds a row. No system waits for another.
type Small struct {
	DType ptx.Type
	Diag  kernels.Diag
	Size  int
}

// Name implements [kernels.Variant].
func (Small) Name() string { return "trsv-small" }

// Write implements [kernels.Variant].
func (v Small) Write(k *builder.Kernel, _ ptx.Class) {
	sys := declareStrided(k, v.DType, v.Diag)
	v.write(k, summary("A", kernels.Lower, v.Diag), sys, sys.x, nil)
}

func (v Small) write(k *builder.Kernel, doc string, sys system, b tile.View, checks *failure.Triangle) {
	k.Doc(doc+fmt.Sprintf("\nn is at most %d.", v.Size),
		fmt.Sprintf("ceil(batch / %d) x 1 x 1 blocks", smallThreads/v.Size))
	k.RequireThreads(smallThreads)

	k.Comment("Load a row a lane. Idle lanes stay for the shuffles, and solve 1 x = 1.")
	member, row := kernels.Over(k.GlobalID64(), v.Size), k.ThreadID().And(v.Size-1)
	active := member.Lt(sys.batch.Convert(ptx.S64)).And(row.Lt(sys.n))
	a, x := sys.a.Member(member).From(row, 0), b.Member(member).At(row, 0).When(active)
	columns := active.Select(row, 0)
	left := kernels.Unroll(v.Size-1, func(j int) builder.Value { return a.At(0, j).When(columns.Gt(j)).Load(0) })
	var diagonal builder.Value
	if !sys.unit {
		diagonal = a.At(0, row).When(active).LoadOr(0, 1)
	}
	rest := sys.conj.Apply(x.LoadOr(0, 1))

	k.Comment("Substitute. Lanes above the column keep what they have, whatever comes later.")
	if checks != nil {
		x = sys.x.Member(member).At(row, 0).When(active)
		checks.ReportElements(member, left)
		if !sys.unit {
			checks.ReportElements(member, []builder.Value{diagonal})
			checks.ReportPivot(member, row, sys.n, diagonal)
		}
	}
	for j := range v.Size {
		solved := rest.Shuffle(j, v.Size)
		if !sys.unit {
			// Every lane divides the same numbers, so none holds the warp on the slow path of division.
			solved = solved.Div(diagonal.Shuffle(j, v.Size))
			rest = row.Eq(j).Select(solved, rest)
		}
		if j < len(left) {
			rest = row.Gt(j).Select(left[j].MulSub(solved, rest), rest)
		}
	}
	x.Store(0, sys.conj.Apply(rest))
}
