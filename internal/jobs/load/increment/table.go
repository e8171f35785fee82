package increment

import (
	"context"
	"strings"

	"github.com/tranche/tranche/internal/connector/table"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/sqldb"
)

// A Table is one that the ledger may have files for, even if it has been dropped.
type Table struct {
	ledger.Table
	// Target is nil if the table does not exist.
	Target *table.Target
}

// FindTable looks a table up by the name that a user gave. The result has no name if
// there is neither such a table nor an entry for one.
func FindTable(ctx context.Context, tx sqldb.Tx, name string) (Table, error) {
	if target, err := table.FindTarget(ctx, tx, name); err != nil {
		return Table{}, err
	} else if target != nil {
		return Table{target.Table, target}, nil
	}
	dialect := tx.DB.Dialect
	parsed, err := dialect.ParseTableName(name)
	if err != nil {
		return Table{}, err
	}
	wanted, err := dialect.CanonicalName(ctx, tx, name)
	if err != nil {
		return Table{}, err
	}
	known, err := ledger.TablesWithFiles(ctx, tx)
	for _, other := range known {
		// Others are not looked up, as they may be in schemas that this role cannot use.
		if !strings.HasSuffix(strings.ToLower(other), strings.ToLower(sqldb.Quote(parsed.Table.Typed))) {
			continue
		}
		if canonical, err := dialect.CanonicalName(ctx, tx, other); err != nil || canonical == wanted {
			return Table{Table: ledger.Table{Name: other}}, err
		}
	}
	return Table{}, err
}
