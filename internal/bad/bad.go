// Package bad makes the errors for bad input, which callers tell apart with errors.Is.
package bad

import (
	"errors"
	"fmt"
)

// The kinds of bad input. Package device exports and documents them.
var (
	ErrShape    = errors.New("bad shape")
	ErrArgument = errors.New("bad argument")
)

// Shape is fmt.Errorf for sizes that are impossible or do not go together.
func Shape(format string, args ...any) error {
	return &inputError{ErrShape, fmt.Errorf(format, args...)}
}

// Argument is fmt.Errorf for any other bad input.
func Argument(format string, args ...any) error {
	return &inputError{ErrArgument, fmt.Errorf(format, args...)}
}

// inputError adds a kind to an error, and nothing to its message.
type inputError struct{ kind, err error }

func (e *inputError) Error() string        { return e.err.Error() }
func (e *inputError) Is(target error) bool { return target == e.kind }
func (e *inputError) Unwrap() error        { return e.err }
