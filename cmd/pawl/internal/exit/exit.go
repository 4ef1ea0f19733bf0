// Package exit gives errors their exit codes.
package exit

import (
	"errors"
	"fmt"
	"strings"

	"github.com/pawl/pawl/events/desired"
)

// Scripts depend on these numbers.
const (
	Done = iota
	Failed
	Invalid
	Halted
	Locked
	WorkFound
)

type codedError struct {
	error
	code int
}

func (e codedError) Unwrap() error { return e.error }

// With returns an error that makes pawl exit with a code.
func With(code int, err error) error { return codedError{err, code} }

// BadInput returns an error for a mistake in the command line or in a file that it names.
func BadInput(format string, args ...any) error {
	return With(Invalid, fmt.Errorf(format, args...))
}

// Code returns the exit code for an error that is not nil.
func Code(err error) int {
	if coded, ok := errors.AsType[codedError](err); ok {
		return coded.code
	}
	if errors.As(err, new(desired.Problems)) {
		return Invalid
	}
	return Failed
}

// Indent indents the later lines of an error, so that it can be listed under a heading.
func Indent(err error) error { return indented{err} }

type indented struct{ error }

func (e indented) Error() string { return strings.ReplaceAll(e.error.Error(), "\n", "\n  ") }
func (e indented) Unwrap() error { return e.error }
