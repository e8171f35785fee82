package jobctx

import "context"

// Command is what the command line asks of a manager beyond its public Config.
type Command struct {
	// Standby resumes an execution only if its manager has died, and nobody else
	// has taken over or asked it to stop.
	Standby bool
	// Recurring says that the input, like a table or a pipe, is new each time, so
	// that a complete instance is followed by another.
	Recurring bool
	// Confirms says that the command will tell the repository when it has reported
	// a completion. Until then, a recurring launch may be that of a user who has
	// not heard of it.
	Confirms bool
	// SameResult names the Shaping parameters that change how the work is done, but
	// not what it leaves.
	SameResult []string
	// Admit, if set, may refuse a launch that would start a new instance.
	Admit func(context.Context) error
}

type commandKey struct{}

// WithCommand returns the context for the command's manager.
func WithCommand(ctx context.Context, command Command) context.Context {
	return context.WithValue(ctx, commandKey{}, command)
}

// CommandOf returns what WithCommand was given, or the zero value.
func CommandOf(ctx context.Context) Command {
	command, _ := ctx.Value(commandKey{}).(Command)
	return command
}
