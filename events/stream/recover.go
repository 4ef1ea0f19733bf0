package stream

import (
	"fmt"
	"runtime/debug"
)

// recoverPanic turns a panic into an error. A service works for every cluster, so a bug that
// one cluster's message triggers would otherwise crash each replica in turn.
func recoverPanic(work func() error) (err error) {
	defer func() {
		if p := recover(); p != nil {
			err = fmt.Errorf("a bug in pawl: %v\n%s", p, debug.Stack())
		}
	}()
	return work()
}
