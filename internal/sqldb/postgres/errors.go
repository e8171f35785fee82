package postgres

import (
	"errors"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/lib/pq"
	"github.com/lib/pq/pqerror"

	"github.com/tranche/tranche/internal/sqldb"
)

// diagnoses are by SQLSTATE, or else by its class. Any other error is permanent.
var diagnoses = map[string]sqldb.Diagnosis{
	"22":    {Class: sqldb.BadData},   // data exception
	"2200H": {Class: sqldb.Permanent}, // a sequence has run out
	"23":    {Class: sqldb.BadData},   // integrity constraint violation
	"21000": {Class: sqldb.BadData},   // cardinality violation
	"44000": {Class: sqldb.BadData},   // WITH CHECK OPTION violation
	"P0001": {Class: sqldb.BadData},   // RAISE EXCEPTION

	"40001": {Class: sqldb.Contended}, // serialization failure
	"57014": {Class: sqldb.Contended, Cause: sqldb.StatementTimeout},
	"40P01": {Class: sqldb.Contended, Cause: sqldb.Deadlock},
	"55P03": {Class: sqldb.Contended, Cause: sqldb.LockTimeout},

	"08":    {Class: sqldb.Unavailable}, // connection exception
	"57P01": {Class: sqldb.Unavailable}, // shutdown
	"57P02": {Class: sqldb.Unavailable}, // crash
	"57P03": {Class: sqldb.Unavailable}, // starting or stopping
	"53300": {Class: sqldb.Unavailable, Cause: sqldb.NoRoom},
	"25P03": {Class: sqldb.Unavailable}, // idle in transaction for too long
	"25006": {Class: sqldb.Unavailable, Cause: sqldb.WriteRefused},

	"42501": {Cause: sqldb.Denied},

	"28": {Cause: sqldb.LoginRefused}, // invalid authorization
	"3D": {Cause: sqldb.LoginRefused}, // no such database
}

// serverLimits are the files of PostgreSQL's source that report limits of the
// server: transaction ids, commands and the size of a table. They share their
// code with a value that is too large, and their messages may be translated.
var serverLimits = []string{"varsup.c", "multixact.c", "xact.c", "md.c", "bufmgr.c", "localbuf.c"}

// A statedError is any driver's error that has a SQLSTATE.
type statedError interface {
	error
	SQLState() string
}

// serverError returns what the server has said, whichever driver reports it.
func serverError(err error) (*pq.Error, bool) {
	switch stated, _ := errors.AsType[statedError](err); e := stated.(type) {
	case nil:
		return nil, false
	case *pq.Error:
		return e, true
	case *pgconn.PgError:
		return &pq.Error{
			Severity: e.Severity, Code: pqerror.Code(e.Code), Message: e.Message, Detail: e.Detail, Hint: e.Hint, Where: e.Where, Schema: e.SchemaName,
			Table: e.TableName, Column: e.ColumnName, DataTypeName: e.DataTypeName, Constraint: e.ConstraintName, File: e.File, Routine: e.Routine,
		}, true
	default:
		return &pq.Error{Code: pqerror.Code(e.SQLState()), Message: e.Error()}, e.SQLState() != ""
	}
}

func (Dialect) Diagnose(err error) (sqldb.Diagnosis, bool) {
	server, ok := serverError(err)
	switch {
	case !ok && errors.Is(err, pq.ErrInFailedTransaction):
		return sqldb.Diagnosis{Cause: sqldb.FailedEarlier}, true
	case !ok:
		return sqldb.Diagnosis{}, false
	case server.Routine == "ImportSnapshot", server.Routine == "SetTransactionSnapshot": // the code varies with the version
		return sqldb.Diagnosis{Cause: sqldb.SnapshotGone}, true
	case server.Code == "42704" && strings.Contains(server.Message, noRowChanged):
		return sqldb.Diagnosis{Cause: sqldb.NoRowChanged}, true
	case server.Code == "42501" && server.Routine == "ExecWithCheckOptions", // a row that a policy forbids, not a missing privilege
		server.Code == "54000" && server.File != "" && !slices.Contains(serverLimits, server.File):
		return sqldb.Diagnosis{Class: sqldb.BadData}, true
	}
	code := string(server.Code)
	if diagnosis, listed := diagnoses[code]; listed {
		return diagnosis, true
	}
	return diagnoses[code[:min(2, len(code))]], true
}
