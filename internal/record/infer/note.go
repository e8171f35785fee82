package infer

import "log/slog"

// A Note says what was detected or assumed about an input.
type Note struct {
	Text string
	// Warning says that the data may be wrong unless the user acts.
	Warning bool
}

func (n Note) String() string {
	if n.Warning {
		return "warning: " + n.Text
	}
	return n.Text
}

// Log writes each note at its level.
func Log(log *slog.Logger, notes []Note) {
	for _, note := range notes {
		if note.Warning {
			log.Warn(note.Text)
		} else {
			log.Info(note.Text)
		}
	}
}
