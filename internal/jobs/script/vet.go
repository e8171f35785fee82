package script

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/sqldb/dialects"
)

// Vet finds what [Run] could not do, before any work: a :name that has no value, or a
// statement that cannot be part of Tranche's transaction.
func Vet(script string, args Args) error { return vet(script, args, refuseOutsider) }

// VetQueries is Vet for a script that may only read.
func VetQueries(script string, args Args) error { return vet(script, args, refuseUnlessQuery) }

// vet knows no database yet, so it passes what any dialect would. The connection is what
// keeps a transaction whole; this is so that the user hears of it at once.
func vet(script string, args Args, judge func(words []string) error) (err error) {
	for _, dialect := range slices.Backward(dialects.All) {
		if _, writable := dialect.(sqldb.WritableDialect); !writable {
			continue
		}
		if err = vetAs(dialect, script, args, judge); err == nil {
			break
		}
	}
	return err
}

func vetAs(syntax sqldb.Syntax, script string, args Args, judge func(words []string) error) error {
	statements := sqldb.SplitStatements(syntax, script)
	if len(statements) == 0 && script != "" {
		return errors.New("there is no statement in it")
	}
	for _, statement := range statements {
		var words []string
		for _, token := range syntax.Lexer().Tokens(statement) {
			words = append(words, strings.ToUpper(token))
		}
		if err := judge(words); err != nil {
			return err
		}
		if _, _, err := args.Bind(statement); err != nil {
			return err
		}
	}
	return nil
}

func refuseOutsider(words []string) error {
	opening := strings.Join(words[:min(4, len(words))], " ") + " "
	startsWith := func(starts ...string) bool {
		return slices.ContainsFunc(starts, func(start string) bool { return strings.HasPrefix(opening, start+" ") })
	}
	switch {
	case startsWith("ROLLBACK") && slices.Contains(words, "TO"), startsWith("SET LOCAL", "SET CONSTRAINTS"):
		return nil
	case startsWith("BEGIN", "START", "COMMIT", "END", "ABORT", "ROLLBACK", "PREPARE TRANSACTION"):
		return fmt.Errorf("leave %s out: the SQL runs in a transaction that Tranche begins and ends", words[0])
	case startsWith("VACUUM"):
		return errors.New("VACUUM cannot run in a transaction; use ANALYZE, or vacuum afterwards")
	case startsWith("CREATE", "DROP", "REINDEX") && strings.Contains(opening, " CONCURRENTLY "):
		return errors.New("leave CONCURRENTLY out, as it cannot be done in a transaction")
	case startsWith("PRAGMA") && !startsWith("PRAGMA OPTIMIZE", "PRAGMA DEFER_FOREIGN_KEYS"):
		return errors.New("a PRAGMA would be ignored in the transaction, or outlast it; only optimize and defer_foreign_keys can be used")
	case startsWith("SET", "RESET"):
		return fmt.Errorf("%s would outlast the transaction, on a connection that is used again; write SET LOCAL", words[0])
	}
	return nil
}

func refuseUnlessQuery(words []string) error {
	words = slices.DeleteFunc(words, func(word string) bool { return word == "(" })
	if len(words) > 0 && slices.Contains([]string{"SELECT", "WITH", "VALUES", "TABLE"}, words[0]) {
		return nil
	}
	return errors.New("it must be a query for the rows that are wrong, such as SELECT id FROM orders WHERE total < 0")
}
