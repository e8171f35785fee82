package errs

import "fmt"

// NotLinked is the error for using what needs a package below ext that the program lacks.
func NotLinked(what, extension string) error {
	return Usage(fmt.Errorf(`%s is not part of this program; add: import _ "github.com/tranche/tranche/ext/%s"`, what, extension))
}
