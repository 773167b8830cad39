package device

// OwnedByScope counts the matrices that the scope of s would free.
func (s *Stream) OwnedByScope() int { return len(s.scope.owned) }
