package nights

// What the product does not do yet. While one of these is false, the scenarios
// avoid the case or the oracle excuses it.
const (
	// A half-done load is refused once its table is emptied, even one with triggers.
	noticesEmptiedTriggerTable = false
	// So is one that was killed, even if another load has put rows in since.
	noticesEmptiedTableAfterKill = false
	// An input is "already complete" only if it is the one that its instance ended with.
	knowsInstanceByLastInput = false
	// A record that an upsert replaces holds its second unique key until then, even
	// in a table that refers to itself.
	replacedRecordsHoldSecondKey = false
	// On PostgreSQL a record that an upsert replaces is held to the table's checks,
	// even if the table has a BEFORE trigger.
	checksReplacedRecordsDespiteTriggers = false
)
