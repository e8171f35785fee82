package input

import (
	"fmt"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
)

// Scan visits each record of the first file, with the prefix that comes before it, and
// returns the prefix that is all of the file. It takes the place of [Feed].
func (in *Input) Scan(visit func(before format.Prefix, record *format.Record)) (format.Prefix, error) {
	seen := format.HeaderPrefix(in.first.Info())
	err := in.first.Records(func(notice.Notice) {}, func(record *format.Record) error {
		visit(seen, record)
		seen = seen.With(record.Bytes)
		return nil
	})
	return seen, err
}

// rest is a reader that leaves out [format.Options.Skip].
type rest struct {
	format.Reader
	source string
	skip   format.Prefix
}

func (r rest) Records(notify notice.Handler, visit format.Visitor) error {
	seen := format.HeaderPrefix(r.Info())
	return r.Reader.Records(notify, func(record *format.Record) error {
		if seen.Records == r.skip.Records {
			return visit(record)
		}
		if seen = seen.With(record.Bytes); seen.Records == r.skip.Records && seen != r.skip {
			return fmt.Errorf("%s is no longer read as it was when its first %d records were loaded", r.source, seen.Records)
		}
		return nil
	})
}
