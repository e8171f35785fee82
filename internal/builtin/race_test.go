//go:build race

package builtin_test

const underRaceDetector = true
