package sqldb

import "context"

// A SharedPlan is the part of a [Plan] whose step may not create helper tables. It keeps its
// keys and staged rows in tables of the ledger that all such steps share, and its Stage
// is a temporary table that only the finishing transaction has.
type SharedPlan struct {
	// Step and Member mark the rows that are this writer's.
	Step   string `json:"step"`
	Member string `json:"member,omitempty"`
	// Scratch is the temporary table that checks a batch as a staging table would, and
	// RowType the one whose type reads a staged row's text. StageDDL makes both.
	Scratch string `json:"scratch,omitempty"`
	RowType string `json:"rowType,omitempty"`
	// UniqueKeys are those that staged rows may not repeat.
	UniqueKeys []HashedKey `json:"uniqueKeys,omitempty"`
}

// A HashedKey is a unique key as SQL on a row's columns.
type HashedKey struct {
	// Hash is the same for rows that repeat the key, and seldom for others.
	Hash string `json:"hash"`
	// Applies is the condition that a row is bound by the key.
	Applies string `json:"applies"`
}

// A SharedHelper does for a [SharedPlan] what DDL does for helper tables of its own.
type SharedHelper interface {
	Create(ctx context.Context) error
	// Exists reports false once someone has emptied the shared tables.
	Exists(ctx context.Context) (bool, error)
	// Restage holds the staged rows to the plan's present StageDDL.
	Restage(ctx context.Context) error
	Shift(ctx context.Context, shift Shift) error
	// Gather makes the plan's Stage for the rest of the transaction, unless that is done.
	Gather(ctx context.Context) error
	Drop(ctx context.Context) error
	// StagedIn tells a user where the staged rows are.
	StagedIn() string
}

// HelperRights say where a role can keep an upsert's keys and staged rows.
type HelperRights struct {
	// Create says that it may make helper tables, and Temporary that it may make the
	// temporary ones that a [SharedPlan] needs.
	Create, Temporary bool
	// Shareable says that the ledger has tables for such a plan.
	Shareable bool
}
