package jobctx

import "context"

// MetaSchema returns the schema of the running job's ledger, or "" for the
// connection's.
func MetaSchema(ctx context.Context) string {
	if target := From(ctx).Target; target != nil {
		return target.MetaSchema
	}
	return ""
}
