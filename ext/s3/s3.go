// Package s3 lets a program read and write objects in Amazon S3, and in servers that speak
// its protocol. Import it for its effect:
//
//	import _ "github.com/tranche/tranche/ext/s3"
//
// The Path of a reader in package source may then be like s3://bucket/orders/*.csv.gz, and
// that of a sink.File like s3://bucket/out.csv; so may the files of the commands. The server
// and the credentials come from the usual AWS_* variables and files. See docs/places.md.
package s3

import (
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/s3"
)

func init() { location.Register(s3.Buckets{}) }
