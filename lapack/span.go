package lapack

// span is the rows or columns [from, to).
type span struct{ from, to int }

func (r span) len() int { return r.to - r.from }
