package device

import "github.com/ptxla/ptxla/ptx"

// As is the part of OpenAs that needs no GPU.
func (info Info) As(target ptx.Target) (Info, error) { return info.as(target) }

// WholePages returns memory that can be pinned.
var WholePages = wholePages

// OwnedByScope counts the matrices that the scope of s would free.
func (s *Stream) OwnedByScope() int { return len(s.scope.owned) }

// MaxStages is how many pinned buffers a device's transfers share.
const MaxStages = maxStages
