package xlsx

import (
	"archive/zip"
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/klauspost/compress/flate"

	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/record/row"
)

// The indexes of the styles. Drafts have them, so they cannot change. Each with a time of
// day is followed by one that shows milliseconds.
const (
	generalStyle = 0
	boldStyle    = 1
	// literalStyle keeps text from becoming a formula when its cell is edited.
	literalStyle   = 2
	dateStyle      = 3
	timestampStyle = 4
	instantStyle   = 6
	clockStyle     = 8
	// fixedStyle has no decimals, and each of the next has one more.
	fixedStyle = 10
)

const (
	schemas        = "http://schemas.openxmlformats.org/"
	mainSpace      = schemas + "spreadsheetml/2006/main"
	linkSpace      = schemas + "officeDocument/2006/relationships"
	linksStart     = `<Relationships xmlns="` + schemas + `package/2006/relationships">`
	contentType    = "application/vnd.openxmlformats-officedocument.spreadsheetml."
	xmlDeclaration = `<?xml version="1.0" encoding="UTF-8" standalone="yes"?>` + "\n"

	typesXML = `<Types xmlns="` + schemas + `package/2006/content-types">` +
		`<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/><Default Extension="xml" ContentType="application/xml"/>` +
		`<Override PartName="/xl/workbook.xml" ContentType="` + contentType + `sheet.main+xml"/>` +
		`<Override PartName="/xl/styles.xml" ContentType="` + contentType + `styles+xml"/>` +
		`<Override PartName="/xl/worksheets/sheet1.xml" ContentType="` + contentType + `worksheet+xml"/></Types>`
	rootLinksXML = linksStart + `<Relationship Id="rId1" Type="` + linkSpace + `/officeDocument" Target="xl/workbook.xml"/></Relationships>`
	linksXML     = linksStart + `<Relationship Id="rId1" Type="` + linkSpace + `/worksheet" Target="worksheets/sheet1.xml"/>` +
		`<Relationship Id="rId2" Type="` + linkSpace + `/styles" Target="styles.xml"/></Relationships>`
	workbookXML = `<workbook xmlns="` + mainSpace + `" xmlns:r="` + linkSpace + `"><sheets><sheet name="%s" sheetId="1" r:id="rId1"/></sheets></workbook>`
	stylesXML   = `<styleSheet xmlns="` + mainSpace + `"><numFmts count="%d">%s</numFmts>` +
		`<fonts count="2"><font><sz val="11"/><name val="Calibri"/></font><font><b/><sz val="11"/><name val="Calibri"/></font></fonts>` +
		`<fills count="2"><fill><patternFill patternType="none"/></fill><fill><patternFill patternType="gray125"/></fill></fills>` +
		`<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>` +
		`<cellStyleXfs count="1"><xf numFmtId="0" fontId="0" fillId="0" borderId="0"/></cellStyleXfs><cellXfs count="%d">%s</cellXfs>` +
		`<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>`
)

// packed is the time of every part, so that the same rows give the same bytes.
var packed = time.Date(2000, time.January, 1, 0, 0, 0, 0, time.UTC)

func pack(_ context.Context, file io.Writer, draft io.ReadSeeker, o format.EncoderOptions, stamp string) (err error) {
	if len(o.Columns) > maxColumns {
		return fmt.Errorf("a sheet holds at most %d columns; select fewer", maxColumns)
	}
	archive := zip.NewWriter(file)
	archive.RegisterCompressor(zip.Deflate, func(w io.Writer) (io.WriteCloser, error) { return flate.NewWriter(w, flate.DefaultCompression) })
	var last io.Writer
	for _, part := range [][2]string{
		{"[Content_Types].xml", typesXML},
		{"_rels/.rels", rootLinksXML},
		{"xl/workbook.xml", fmt.Sprintf(workbookXML, appendEscaped(nil, []byte(cmp.Or(o.Sheet, "Sheet1"))))},
		{"xl/_rels/workbook.xml.rels", linksXML},
		{"xl/styles.xml", styles()},
		{"xl/worksheets/sheet1.xml", sheetStart(o.Columns)},
	} {
		if last, err = archive.CreateHeader(&zip.FileHeader{Name: part[0], Method: zip.Deflate, Modified: packed}); err != nil {
			return err
		}
		if _, err := io.WriteString(last, xmlDeclaration+part[1]); err != nil {
			return err
		}
	}
	if err := finishSheet(bufio.NewWriter(last), bufio.NewReader(draft)); err != nil {
		return err
	}
	return errors.Join(archive.SetComment(stamp), archive.Close())
}

func styles() string {
	const firstID, rest = 164, ` fillId="0" borderId="0" xfId="0"/>`
	const days, seconds, utc = `yyyy\-mm\-dd`, "hh:mm:ss", `"` + utcLabel + `"`
	codes := []string{days, days + `\ ` + seconds, days + `\ ` + seconds + ".000", days + `\ ` + seconds + utc, days + `\ ` + seconds + ".000" + utc, seconds, seconds + ".000", "0"}
	for decimals := 1; decimals <= maxDigits; decimals++ {
		codes = append(codes, "0."+strings.Repeat("0", decimals))
	}
	var formats []byte
	cells := []byte(`<xf numFmtId="0" fontId="0"` + rest + `<xf numFmtId="0" fontId="1" applyFont="1"` + rest + `<xf numFmtId="0" fontId="0" quotePrefix="1"` + rest)
	for i, code := range codes {
		formats = fmt.Appendf(formats, `<numFmt numFmtId="%d" formatCode="%s"/>`, firstID+i, appendEscaped(nil, []byte(code)))
		cells = fmt.Appendf(cells, `<xf numFmtId="%d" fontId="0" applyNumberFormat="1"`+rest, firstID+i)
	}
	return fmt.Sprintf(stylesXML, len(codes), formats, dateStyle+len(codes), cells)
}

// sheetStart makes the columns wide enough, as a date or number that does not fit is shown as ####.
func sheetStart(columns []row.Column) string {
	start := []byte(`<worksheet xmlns="` + mainSpace + `"><cols>`)
	for i, column := range columns {
		width := 18
		if column.Kind.IsTime() && column.Kind != row.Date {
			width = 28
		}
		start = fmt.Appendf(start, `<col min="%d" max="%[1]d" width="%d" customWidth="1"/>`, i+1, width)
	}
	return string(start) + "</cols><sheetData>"
}

// finishSheet gives the draft's rows their numbers.
func finishSheet(out *bufio.Writer, draft *bufio.Reader) error {
	for rows, number := int64(0), []byte("1"); ; {
		line, err := draft.ReadSlice('\n')
		for found := true; found; {
			var before []byte
			before, line, found = bytes.Cut(line, []byte(rowMark))
			if _, _ = out.Write(before); found { // Flush reports any error
				_, _ = out.Write(number)
			}
		}
		switch {
		case err == nil && rows == maxRows:
			return errors.New("there are more rows than a sheet holds; select fewer, or choose another format")
		case err == nil:
			rows++
			number = strconv.AppendInt(number[:0], rows+1, 10)
		case errors.Is(err, io.EOF):
			_, _ = out.WriteString("</sheetData></worksheet>")
			return out.Flush()
		case !errors.Is(err, bufio.ErrBufferFull):
			return err
		}
	}
}
