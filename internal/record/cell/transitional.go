// Package cell forwards to packages row, parse and infer.
package cell

import (
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Forwarders.
type (
	Field   = row.Field
	Nulls   = row.Nulls
	Style   = parse.Style
	Reading = parse.Spec
	Mark    = parse.DecimalMark
	Profile = infer.Profile
	Place   = infer.Position
	Class   = infer.Class
)

// Forwarders.
const (
	Absent  = row.Absent
	Bare    = row.Unquoted
	Quoted  = row.Quoted
	String  = row.JSONString
	Literal = row.JSONLiteral
	Nested  = row.JSONNested
	Point   = parse.Point
	Comma   = parse.Comma
	Plain   = parse.AssumedPoint
	Words   = infer.Text
	Number  = infer.Number
	Moment  = infer.Time
	Truth   = infer.Boolean
	Code    = infer.Code
)

// Forwarders.
var (
	ParseStyle   = parse.NewStyle
	HasStyle     = parse.HasStyle
	Invalid      = parse.Invalid
	Show         = parse.Excerpt
	Classify     = infer.Classify
	Infer        = infer.Columns
	Bool         = parse.Bool
	Bytes        = parse.Bytes
	AppendTime   = row.AppendTime
	PlainInteger = parse.CanonicalInteger
)
