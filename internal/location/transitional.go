package location

import "context"

// The files transitional_*.go are replaced by package textfile.

// Path is replaced by [Object].
//
//go:fix inline
type Path = Object

// Expand is replaced by [List].
func Expand(patterns string) ([]Object, error) { return List(context.Background(), patterns) }
