// Package mysql lets a program read from MySQL and MariaDB. Import it for its effect:
//
//	import _ "github.com/tranche/tranche/ext/mysql"
//
// A mysql:// or mariadb:// URL can then be the --from of copy and export, and the URL of a
// source.Query, whose DB may also be a handle of github.com/go-sql-driver/mysql. Such a
// database is only read: it can be neither a target nor the job repository.
//
// docs/mysql.md has the URL's options, and how each type is read.
package mysql

import (
	"github.com/tranche/tranche/internal/sqldb/dialects"
	"github.com/tranche/tranche/internal/sqldb/mysql"
)

func init() { dialects.Register(mysql.Dialect{}) }
