package history

// How the launches of the stock command's jobs are told from others.
const (
	// BuiltInVersion starts the version of load, copy and export.
	BuiltInVersion = "tranche/"
	// JobFileVersion is the version of a job file's job.
	JobFileVersion = "job-file/1"
	// ParentParam is the parameter with the id of the step that has launched a load.
	ParentParam = "launched-by"
)
