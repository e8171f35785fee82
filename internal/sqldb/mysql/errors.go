package mysql

import (
	"errors"

	client "github.com/go-sql-driver/mysql"

	"github.com/tranche/tranche/internal/sqldb"
)

const (
	syntaxError = 1064
	noSuchTable = 1146
	noDatabase  = 1049
)

// diagnoses are by the server's number. Any other error is permanent.
var diagnoses = map[uint16]sqldb.Diagnosis{
	1205: {Class: sqldb.Contended, Cause: sqldb.LockTimeout},
	1213: {Class: sqldb.Contended, Cause: sqldb.Deadlock},
	1317: {Class: sqldb.Contended, Cause: sqldb.StatementTimeout}, // KILL QUERY
	1969: {Class: sqldb.Contended, Cause: sqldb.StatementTimeout}, // max_statement_time
	3024: {Class: sqldb.Contended, Cause: sqldb.StatementTimeout}, // max_execution_time
	1412: {Class: sqldb.Contended},                                // the table is newer than the transaction
	1615: {Class: sqldb.Contended},                                // it has changed since the statement was prepared

	1040: {Class: sqldb.Unavailable, Cause: sqldb.NoRoom},
	1203: {Class: sqldb.Unavailable, Cause: sqldb.NoRoom}, // max_user_connections
	1226: {Class: sqldb.Unavailable, Cause: sqldb.NoRoom}, // a limit of the account's
	1047: {Class: sqldb.Unavailable},                      // a Galera node is not ready
	1053: {Class: sqldb.Unavailable},                      // shutdown
	1927: {Class: sqldb.Unavailable},                      // KILL
	4031: {Class: sqldb.Unavailable},                      // idle for too long

	1792: {Cause: sqldb.WriteRefused},

	1142: {Cause: sqldb.Denied},
	1143: {Cause: sqldb.Denied}, // for a column

	noDatabase: {Cause: sqldb.LoginRefused},
	1044:       {Cause: sqldb.LoginRefused}, // to the database
	1045:       {Cause: sqldb.LoginRefused},
	1130:       {Cause: sqldb.LoginRefused}, // from this host
	1698:       {Cause: sqldb.LoginRefused}, // without a password
	1820:       {Cause: sqldb.LoginRefused}, // the password has expired
	1862:       {Cause: sqldb.LoginRefused},
	3118:       {Cause: sqldb.LoginRefused}, // the account is locked
	4151:       {Cause: sqldb.LoginRefused},
	3159:       {Cause: sqldb.LoginRefused}, // without TLS
}

func (Dialect) Diagnose(err error) (sqldb.Diagnosis, bool) {
	switch number := numberOf(err); {
	case number != 0:
		return diagnoses[number], true
	case errors.Is(err, client.ErrInvalidConn):
		return sqldb.Diagnosis{Class: sqldb.Unavailable}, true
	case errors.Is(err, errLogin):
		return sqldb.Diagnosis{Cause: sqldb.LoginRefused}, true
	}
	return sqldb.Diagnosis{}, false
}

// errLogin marks the driver's own reasons for not logging in, which waiting does not change.
var errLogin = errors.New("cannot log in")

// numberOf is 0 unless the error is the server's.
func numberOf(err error) uint16 {
	if server, ok := errors.AsType[*client.MySQLError](err); ok {
		return server.Number
	}
	return 0
}
