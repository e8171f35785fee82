package fake

// Prefix is replaced by location.Object.Sample.
const Prefix = prefix

// Is is replaced by location.Object.Generated and location.IsGenerated.
func Is(path string) bool { return Generator{}.Claims(path) }
