package tranche

import (
	"time"

	"github.com/tranche/tranche/internal/param"
)

// A Param declares one of a job's parameters.
type Param struct {
	// Name is made of letters, digits, dots, dashes and underscores. Required.
	Name string
	// Help is one line for "run JOB --help".
	Help string
	// Type is [String] by default.
	Type Type
	// Required refuses a launch without the parameter.
	Required bool
	// Default is the value when none is given, written as on the command line.
	Default string
	// Role is [Identifying] by default.
	Role Role
}

// Type is the type of a parameter's value.
type Type int

// The types of parameters. The [Params] method of the same name reads each,
// unless another is named.
const (
	String = Type(param.String)
	Int    = Type(param.Int)
	Float  = Type(param.Float)
	Bool   = Type(param.Bool)
	Date   = Type(param.Date) // like 2026-01-31; read with Time
	Time   = Type(param.Time) // like 2026-01-31T23:59:00, in UTC unless it has an offset
	// Path is read with String. It is made absolute, so that a job can be
	// restarted from any folder. It may hold several paths, one on each line.
	// A URL loses its query and user info, which only the readers of package source can recall.
	Path = Type(param.Path)
)

// Role says what a parameter means for restarts.
type Role int

const (
	// Identifying parameters tell one instance of a job from another.
	Identifying = Role(param.Identifying)
	// Shaping parameters decide what is written. They do not identify the
	// instance, and may not change once it has committed records.
	Shaping = Role(param.Shaping)
	// Tuning parameters may differ from one execution to the next.
	Tuning = Role(param.Tuning)
	// Secret parameters are never stored or sent. A restart is given them
	// again, and each worker has its own. They are masked in the errors that
	// steps return.
	Secret = Role(param.Secret)
)

// Params holds the parameters of one launch. Each method returns the zero value
// for a parameter that has no value. Asking for one that is not declared, or is
// of another type, is a mistake in the job, and makes the launch fail.
type Params param.Values

// Has reports whether the parameter was given or has a default.
func (p Params) Has(name string) bool { return param.Values(p).Has(name) }

// String returns a [String] or [Path] parameter.
func (p Params) String(name string) string { return param.Values(p).String(name) }

// Int returns an [Int] parameter.
func (p Params) Int(name string) int64 { return param.Values(p).Int(name) }

// Float returns a [Float] parameter.
func (p Params) Float(name string) float64 { return param.Values(p).Float(name) }

// Bool returns a [Bool] parameter.
func (p Params) Bool(name string) bool { return param.Values(p).Bool(name) }

// Time returns a [Date] or [Time] parameter, in UTC.
func (p Params) Time(name string) time.Time { return param.Values(p).Time(name) }
