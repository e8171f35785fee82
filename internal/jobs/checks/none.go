package checks

// NeedsRows reports whether --expect-rows rules out an input with no records.
func (o Options) NeedsRows() bool { return o.expected.isSet() && !o.expected.allowsNone() }
