// Package all adds every extension to the program that imports it, as the stock binary does.
//
// An extension is a format, a place or a database that most programs do not need. Each is a
// package beside this one, and a program links only those that it imports. The manager and the
// workers must import the same ones.
package all

import (
	// Each registers itself.
	_ "github.com/tranche/tranche/ext/doris"
	_ "github.com/tranche/tranche/ext/https"
	_ "github.com/tranche/tranche/ext/mysql"
	_ "github.com/tranche/tranche/ext/parquet"
	_ "github.com/tranche/tranche/ext/s3"
	_ "github.com/tranche/tranche/ext/xlsx"
	_ "github.com/tranche/tranche/ext/zip"
)
