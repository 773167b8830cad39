package kernels

import (
	"github.com/ptxla/ptxla/ptx/builder"
	"github.com/ptxla/ptxla/ptx/tile"
)

// Given returns whether a launch gave a matrix for an optional view, and not nil.
// Nil has strides of 0, so its members and parts are null too.
func Given(v tile.View) builder.Pred { return v.First.Address().Ne(0) }
