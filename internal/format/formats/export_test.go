package formats

// All is the list, for the conformance suite.
var All = all
