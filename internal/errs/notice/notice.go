// Package notice is what a reader or a planner tells the user short of failing: what it
// has detected, assumed or left out.
//
// Notices are logged, and records' contents are logged only at the debug level. So a
// notice says where a value is, and quotes it only if it has been told that it may.
package notice

import (
	"log/slog"

	"github.com/tranche/tranche/internal/errs"
)

// A Notice is one such message.
type Notice struct {
	// Message is an error so that it can name an [errs.Setting].
	Message error
	// Warning says that the data may be wrong unless the user acts.
	Warning bool
}

// Infof formats a notice as [errs.Errorf] does.
func Infof(format string, args ...any) Notice { return Notice{Message: errs.Errorf(format, args...)} }

// Warnf is [Infof] for a warning.
func Warnf(format string, args ...any) Notice { return Notice{errs.Errorf(format, args...), true} }

func (n Notice) String() string {
	if n.Warning {
		return "warning: " + n.Message.Error()
	}
	return n.Message.Error()
}

// A Handler is given notices as they arise.
type Handler func(Notice)

// LogTo returns a handler that writes each notice at its level.
func LogTo(log *slog.Logger) Handler {
	return func(n Notice) {
		if n.Warning {
			log.Warn(n.Message.Error())
		} else {
			log.Info(n.Message.Error())
		}
	}
}

// WithFieldNames returns a handler for a Go program; see [errs.WithFieldNames].
func (h Handler) WithFieldNames() Handler {
	return func(n Notice) { h(Notice{errs.WithFieldNames(n.Message), n.Warning}) }
}

// All hands over each of the notices.
func (h Handler) All(notices []Notice) {
	for _, n := range notices {
		h(n)
	}
}
