package verdict

import (
	"fmt"
	"runtime/debug"
)

// Panic is a recovered panic from a user's code.
type Panic struct {
	Message string
	Stack   string
}

func (p *Panic) Error() string { return "panic: " + p.Message }

// Contain calls fn, and returns its panic as an error.
func Contain(fn func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = &Panic{Message: fmt.Sprint(value), Stack: string(debug.Stack())}
		}
	}()
	return fn()
}
