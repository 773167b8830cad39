package qr

import (
	"github.com/ptxla/ptxla/internal/kernels"
	"github.com/ptxla/ptxla/ptx"
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// ApplyStrips multiplies matrices by reflectors, one at a time. A block holds a strip of whole columns, and a thread Rows rows.
type ApplyStrips struct {
	DType ptx.Type
	Rows  int
}

// Name implements [kernels.Variant].
func (ApplyStrips) Name() string { return "ormqr-strips" }

// Write implements [kernels.Variant].
func (v ApplyStrips) Write(k *builder.Kernel, _ ptx.Class) {
	k.Doc("Multiplies each m x n member of c from the left by Q or its transpose.", stripGrid(v.DType, v.Rows))
	s := declareStrip(k, v.DType, v.Rows)
	count := k.Param("count", ptx.S32, "number of reflectors, from 1 to m")
	transposed := k.Param("transposed", ptx.S32, "0 multiplies by Q, and 1 by its transpose").Ne(0)
	a, tau := declareReflectors(k, v.DType)
	c := tile.DeclareView(k, "c", v.DType, "the matrix to multiply, in place")

	member, index := kernels.DivMod(k.BlockID(builder.X), s.strips)
	a, tau, c = a.Member(member), tau.Member(member), c.Member(member)
	s.place(index)
	s.load(c)

	k.Comment("Apply the reflectors, a stage at a time.")
	lastStage := count.Sub(1).And(s.stage.Neg())
	k.For(0, count, s.stage, func(done builder.Value) {
		from := transposed.Select(done, lastStage.Sub(done))
		staged := s.stage.Min(count.Sub(from))
		s.fetch(a, tau, from, staged)
		k.If(s.warpEnd().Gt(0), func() {
			s.follow(from, staged, func(turn builder.Value) builder.Value { return transposed.Select(turn, staged.Sub(1).Sub(turn)) })
		})
	})

	k.Comment("Store the product.")
	k.Barrier()
	s.unload()
	k.Barrier()
	s.drain(s.crewErrand(), c, func(builder.Value, []builder.Value) {})
}

// fetch fills the first lines with count reflectors of a, at most a stage, from the one in column from on. It holds barriers.
func (s *strip) fetch(a, tau tile.View, from, count builder.Value) {
	k, stageBits := s.k, s.stage.TrailingZeros()
	i := k.ThreadID().And(s.stage.Sub(1))
	e := errand{from.Add(i), k.ThreadID().Shr(stageBits), k.BlockSize().Shr(stageBits), s.line(i)}
	k.Barrier()
	k.If(i.Lt(count), func() {
		factor := tau.At(e.j, 0).When(e.rank.Eq(0)).Load(0)
		s.fill(e, a, e.j, true)
		e.line.When(e.rank.Eq(0)).Store(0, factor.Neg())
	})
	k.Barrier()
}

// follow applies what [strip.fetch] has brought. order gives the line to take in each turn.
func (s *strip) follow(from, count builder.Value, order func(turn builder.Value) builder.Value) {
	k, firstBand := s.k, from.Add(s.padRows).Shr(s.groupBits).And(-s.band())
	for top := 0; top < s.rows; top += s.band() {
		k.If(firstBand.Eq(top), func() {
			k.For(0, count, 1, func(turn builder.Value) { s.reflect(s.line(order(turn)), top, nil) })
		})
	}
}
