package textfile

import (
	"bytes"

	"github.com/tranche/tranche/internal/errs"
)

// A BinaryError says what a file is whose first bytes show that it does not hold records of text.
type BinaryError struct {
	// Format names the format that reads such files, if there is one.
	Format string

	signature, what string
}

func (e *BinaryError) Error() string { return "it is not CSV or JSON but " + e.what }

const sqliteSignature = "SQLite format 3\x00"

var signatures = []BinaryError{
	{"xlsx", "PK\x03\x04", "an Excel workbook or a zip archive"},
	{"parquet", "PAR1\x15", "a Parquet file"},
	{"", "\xd0\xcf\x11\xe0", "an Excel workbook in the old format, or one with a password; save it as .xlsx with none"},
	{"", "<?xml", "XML"},
	{"", "<!DOCTYPE", "a web page"},
	{"", "<!doctype", "a web page"},
	{"", "<html", "a web page"},
	{"", "%PDF-", "a PDF document"},
	{"", sqliteSignature, "a SQLite database"},
	{"", "BZh91AY", "compressed with bzip2; pipe it through bzcat"},
	{"", "\xfd7zXZ", "compressed with xz; pipe it through xzcat"},
}

func checkSignature(head []byte) error {
	for _, kind := range signatures {
		if !bytes.HasPrefix(head, []byte(kind.signature)) {
			continue
		}
		if kind.signature == sqliteSignature {
			return errs.Errorf("%w; use %s", &kind, errs.Setting{Flag: "tranche copy", Field: "source.Query"})
		}
		return &kind
	}
	return nil
}
