//go:build race

package jobs_test

const underRaceDetector = true
