// Package zip adds zip archives to the program that imports it. Wherever load or a reader of
// package source takes a file, an archive then stands for its members. Some of them are chosen
// as if it were a folder: data.zip/orders.csv, or data.zip/*.csv.
package zip

import (
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/zip"
)

func init() { location.RegisterZip(zip.Unpacker{}) }
