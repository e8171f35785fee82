// Package https lets a program read files from the web. Import it for its effect:
//
//	import _ "github.com/tranche/tranche/ext/https"
//
// The Path of a reader in package source, and a file of the load command, may then be an
// https:// or http:// URL. Its query and user info are never stored or shown, if it comes in
// a parameter of type Path or with the role Secret. See docs/places.md.
package https

import (
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/https"
)

func init() { location.Register(https.Web{}) }
