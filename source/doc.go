// Package source has ready-made readers for chunk steps: files, queries,
// generated rows and functions. Each can be restarted at any record.
package source
