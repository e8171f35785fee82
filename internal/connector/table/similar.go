package table

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/record/row"
	"github.com/tranche/tranche/internal/sqldb"
)

var (
	ownTable  = regexp.MustCompile(`(?i)^(tranche_|batch_(job|step)_(instance|execution))`)
	plainName = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
)

// NotesOnNewTable warns if the name of a table that is missing may be a slip for that
// of another: a similar one in its schema, or the same in another.
func NotesOnNewTable(ctx context.Context, tx sqldb.Tx, name string) ([]notice.Notice, error) {
	parsed, err := tx.DB.Dialect.ParseTableName(name)
	if err != nil {
		return nil, err
	}
	const slack, most = 3, 3 // characters, and tables to name
	wanted := parsed.Table.Folded
	length := utf8.RuneCountInString(wanted)
	neighbors, err := tx.DB.Dialect.Neighbors(ctx, tx, parsed, length-slack, length+slack)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", name, err)
	}
	var similar []string
	for _, n := range neighbors {
		meant := !n.Near && strings.EqualFold(n.Name, wanted) || n.Near && n.Name != wanted && row.Similar(n.Name, wanted)
		if !meant || ownTable.MatchString(n.Name) || len(similar) == most {
			continue
		}
		typed := asTyped(n.Name)
		if n.Schema != "" && (!n.Near || parsed.Schema.Folded != "") {
			typed = asTyped(n.Schema) + "." + typed
		}
		similar = append(similar, typed)
	}
	if len(similar) == 0 {
		return nil, nil
	}
	return []notice.Notice{notice.Warnf("table %s is new, and its name is close to that of the existing %s; "+
		"if that is a slip, write to the existing table, and drop the new one", name, strings.Join(similar, " or "))}, nil
}

// asTyped quotes a part of a table's name only where a user would have to.
func asTyped(name string) string {
	if plainName.MatchString(name) {
		return name
	}
	return sqldb.Quote(name)
}
