package xlsx

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs/notice"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/location"
)

// parts are a workbook's, by name.
type parts map[string]string

const sheetPart, stringsPart = "xl/worksheets/sheet1.xml", "xl/sharedStrings.xml"

// book has the styles of an export, and one sheet with these rows.
func book(rows string) parts {
	return parts{
		"_rels/.rels": rootLinksXML, "xl/workbook.xml": fmt.Sprintf(workbookXML, "Data"), "xl/styles.xml": styles(),
		"xl/_rels/workbook.xml.rels": strings.Replace(linksXML, "</", `<Relationship Id="s" Type="x/sharedStrings" Target="/XL/sharedStrings.xml"/></`, 1),
		sheetPart:                    `<worksheet><dimension ref="A1"/><sheetData>` + rows + `</sheetData></worksheet>`,
	}
}

func (p parts) with(name, content string) parts { p[name] = content; return p }

func (p parts) edited(name, old, replacement string) parts {
	return p.with(name, strings.Replace(p[name], old, replacement, 1))
}

// withSheet adds a second sheet.
func (p parts) withSheet(attributes, rows string) parts {
	return p.edited("xl/workbook.xml", "</sheets>", `<sheet `+attributes+` r:id="2"/></sheets>`).with("xl/2.xml", book(rows)[sheetPart]).
		edited("xl/_rels/workbook.xml.rels", "</", `<Relationship Id="2" Type="x/worksheet" Target="2.xml"/></`)
}

func (p parts) zipped(t *testing.T, method uint16) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	for _, name := range slices.Sorted(maps.Keys(p)) {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		require.NoError(t, err)
		_, _ = w.Write([]byte(p[name]))
	}
	require.NoError(t, archive.Close())
	return file.Bytes()
}

func save(t *testing.T, content []byte) string {
	path := filepath.Join(t.TempDir(), "in.xlsx")
	require.NoError(t, os.WriteFile(path, content, 0o600))
	return path
}

// rowOf makes a row with no references. A cell that is not XML is a number or a text.
func rowOf(cells ...string) string {
	for i, text := range cells {
		switch {
		case text == "":
			cells[i] = "<c/>"
		case text[0] >= '0' && text[0] <= '9':
			cells[i] = "<c><v>" + text + "</v></c>"
		case text[0] != '<':
			cells[i] = `<c t="inlineStr"><is><t>` + text + "</t></is></c>"
		}
	}
	return "<row>" + strings.Join(cells, "") + "</row>"
}

// reading is what comes of a workbook.
type reading struct {
	info format.Info
	// records are like 2:1,"a", and each is followed by its error if it is bad.
	records []string
	notices string
	err     error
}

func read(t *testing.T, file format.File, path string) (got reading) {
	objects, err := location.List(t.Context(), path)
	require.NoError(t, err)
	file.Object = objects[0]
	r, err := Format{}.Open(t.Context(), &file)
	if err != nil {
		return reading{err: err}
	}
	defer r.Close()
	got.info, got.notices = r.Info(), fmt.Sprintln(r.Info().Warnings)
	binding, err := got.info.Layout.Bind(format.Selection{Names: got.info.Layout.Names})
	require.NoError(t, err)
	parser := binding.NewParser()
	got.err = r.Records(func(n notice.Notice) { got.notices += n.String() + "\n" }, func(record *format.Record) error {
		text := fmt.Sprintf("%d:%s", record.Line, record.Bytes)
		if _, err := parser.Parse(record.Bytes); err != nil {
			text += " " + strings.Split(err.Error(), ";")[0]
		}
		got.records = append(got.records, text)
		return nil
	})
	return got
}

func TestWorkbooksOfOtherProgramsGiveTheSameRecords(t *testing.T) {
	common := []string{
		`2:"integer",42`, `3:"rounded",1234.567`, `4:"percent",0.125`, `5:"money",-7.25`, `6:"unit",3`, `7:"padded",1234`, `8:"zeros","007"`,
		`9:"truth",true`, `10:"date","2024-02-29"`, `11:"hidden time","2024-01-31 13:05:00"`, `12:"timestamp","2024-01-31 23:59:59.25"`,
		`13:"time","13:05:59"`, `14:"duration","36:30:00"`, "15:\"lines\",\" a \"\"b\"\"\nc \"", `16:"rich","Zoë"`,
		`17:"error",#DIV/0! column "value": the cell has the error #DIV/0!`,
	}
	const noResult = `,#UNCALCULATED column "value": the cell's formula has no stored result`
	for name, formulas := range map[string][]string{
		"openpyxl":    {`18:"formula"` + noResult, `19:"blank formula"` + noResult},
		"1904":        {`18:"formula"` + noResult, `19:"blank formula"` + noResult},
		"libreoffice": {`18:"formula",84`, `19:"blank formula",`},
	} {
		got := read(t, format.File{}, "testdata/"+name+".xlsx")
		require.NoError(t, got.err, name)
		assert.Equal(t, slices.Concat(common, formulas), got.records, name)
		assert.Contains(t, got.notices, "B7 has a format that pads its number with zeros", name)
	}
}

func TestCells(t *testing.T) {
	styled := func(style int, serial string) string { return fmt.Sprintf(`<c s="%d"><v>%s</v></c>`, style, serial) }
	for cell, want := range map[string]string{
		"1.1000000000000001": "1.1", "1.5E3": "1500", "1E-5": "0.00001", "12345678901234567891": "12345678901234567891", "1.23456789012346E+17": "1.23456789012346E+17",
		styled(dateStyle, "1"): `"1900-01-01"`, styled(dateStyle, "59"): `"1900-02-28"`, styled(dateStyle, "60"): `"1900-02-29"`, styled(dateStyle, "61"): `"1900-03-01"`,
		styled(dateStyle, "0"): `"1900-01-00"`, styled(dateStyle, "-1"): `"1899-12-29"`, styled(dateStyle, "2958465"): `"9999-12-31"`, styled(dateStyle, "20240131"): "20240131",
		styled(timestampStyle, "45322.999999999"): `"2024-02-01 00:00:00"`, styled(timestampStyle, "0.5"): `"12:00:00"`, styled(instantStyle, "45322.5"): `"2024-01-31 12:00:00+00:00"`,
		styled(clockStyle, "0"): `"00:00:00"`, styled(clockStyle, "-0.0625"): `"-01:30:00"`, styled(clockStyle, "45322.5"): `"2024-01-31 12:00:00"`,
		`<c t="d" s="3"><v>2024-01-31T00:00:00</v></c>`: `"2024-01-31"`, `<c t="d"><v>2024-01-31T13:05:00+01:00</v></c>`: `"2024-01-31T13:05:00+01:00"`,
		"a_x000D_b_x005F_x0041__xD83D__xDE00__xD800_":                                            "\"a\rb_x0041_😀_xD800_\"",
		`<c t="inlineStr"><is><r><t>東</t></r><r><rPr/><t>京</t></r><rPh><t>トウ</t></rPh></is></c>`: `"東京"`,
		`<c t="inlineStr"><is><t/></is></c>`:                                                     `""`, `<c t="s"><v>1</v></c>`: `"b&"`, `<c t="s" s="3"/>`: "", `<c t="b"><v>0</v></c>`: "false",
		`<c t="str"><f>A1</f><v>#N/A</v></c>`: `"#N/A"`, `<c t="e"><v>#N/A</v></c>`: "#N/A",
		`<c t="str"><f t="shared" si="0"/></c>`: `#UNCALCULATED column "b": the cell's formula has no stored result`,
		"a_x0000_":                              "\"a\x00\" column \"b\": in \"a\\x00\", the text has a NUL byte, which a database cannot store",
	} {
		p := book(rowOf("a", "b")+rowOf("x", cell)).with(stringsPart, `<sst><si><t>a</t></si><si><t>b&amp;</t><phoneticPr/></si></sst>`)
		got := read(t, format.File{Options: format.Options{Nulls: []string{"#N/A"}}}, save(t, p.zipped(t, zip.Store)))
		require.NoError(t, got.err, cell)
		assert.Equal(t, []string{`2:"x",` + want}, got.records, cell)
	}
}

func TestNumberFormats(t *testing.T) {
	for style, codes := range map[numberStyle][]string{
		plainNumber: {"General", "0.00E+00", `0 "days"`, `#,##0\ \d`, "[Red]0;d", `_-* #,##0_m`, "0.00 USD", "@", `General" m"`, "[$SEK]General", "0"},
		zeroPadded:  {"00000", `000\-00\-0000`},
		date:        {"DD.MM.YYYY", "[$-F800]dddd\\,\\ mmmm\\ dd", "mmm", `yyyy"年"m"月"`, "m/d/yy;@", `[$-411]ggge"年"m"月"d"日"`},
		dateTime:    {"m/d/yy h:mm", "yyyy-mm-dd hh:mm:ss.000"},
		instant:     {`yyyy\-mm\-dd\ hh:mm:ss\ "UTC"`},
		clock:       {"h:mm AM/PM", "mm:ss.0", "[$-x-systime]h:mm:ss"},
		duration:    {"[h]:mm:ss", "[mm]", "[ss].00"},
	} {
		for _, code := range codes {
			assert.Equal(t, style, styleOfCode(code), code)
		}
	}
}

func TestSheets(t *testing.T) {
	table := rowOf("id", "name") + rowOf("1", "a")
	cell := func(reference string) string { return `<row><c r="` + reference + `"><v>7</v></c></row>` }
	strict := strings.NewReplacer("<worksheet>", `<x:worksheet xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main">`, "</", "</x:", "<", "<x:")
	for name, c := range map[string]struct {
		parts   parts
		options format.Options
		want    []string
		notice  string
		err     string
	}{
		"strict, with prefixes": {parts: book("").with(sheetPart, strict.Replace(book(table)[sheetPart])), want: []string{`2:1,"a"`}},
		"sparse":                {parts: book(table + cell("B9") + "<row/>" + rowOf("2")), want: []string{`2:1,"a"`, "9:,7", "11:2,"}, notice: "empty rows left out: 7"},
		"one column":            {parts: book(rowOf("n") + cell("A2") + cell("A4")), want: []string{"2:7", "3:", "4:7"}},
		"an unnamed column":     {parts: book(table + rowOf("2", "b", "c")), want: []string{`2:1,"a"`, `3:2,"b","c"`}},
		"the last cell": {
			parts: book(table + cell("XFD1048576")), want: []string{`2:1,"a"`, "1048576:" + string(commas[1:]) + `7 column XFD is outside the table, but holds "7"`},
		},
		"merged": {
			parts: book(table+rowOf("", "b")).edited(sheetPart, "</sheetData>", `</sheetData><mergeCells><mergeCell ref="A2:A3"/></mergeCells>`),
			want:  []string{`2:1,"a"`, `3:,"b"`}, notice: "A2:A3 are merged",
		},
		"a placeholder": {
			parts: book(table+rowOf("<c><f>1+1</f><v>0</v></c>")).edited("xl/workbook.xml", "</workbook>", `<calcPr fullCalcOnLoad="1"/></workbook>`),
			want:  []string{`2:1,"a"`, "3:0,"}, notice: "A3 has a formula whose result, 0,",
		},
		"a title":       {parts: book(rowOf("Report") + "<row/>" + table), want: []string{`4:1,"a"`}, notice: "--skip-lines 2"},
		"a margin":      {parts: book(rowOf("Report") + rowOf("", "id", "name") + rowOf("", "1", "a")), want: []string{`3:,1,"a"`}, notice: "--skip-lines 1"},
		"few names":     {parts: book(rowOf("Report", "draft") + strings.Repeat(rowOf("a", "b", "c", "d", "e"), 2)), err: "--skip-lines"},
		"totals":        {parts: book(table + rowOf("Total", "1")), want: []string{`2:1,"a"`, `3:"Total",1`}, notice: "line 3: it looks like a row of totals"},
		"skipped":       {parts: book(rowOf("a", "b") + table + rowOf("End")), options: format.Options{SkipLines: 1, SkipFooter: 1}, want: []string{`3:1,"a"`}},
		"no header":     {parts: book(rowOf("1", "a")), options: format.Options{NoHeader: true, Columns: []string{"x", "y", "z"}}, want: []string{`1:1,"a",`}},
		"data on top":   {parts: book(rowOf("1", "a") + rowOf("2", "b")), err: "line 1 looks like data, not a header: add --no-header"},
		"too few names": {parts: book(table), options: format.Options{Columns: []string{"x"}}, err: "it has 2 columns, counting from A, but 1 are named"},
		"for text":      {parts: book(table), options: format.Options{Delimiter: ";"}, err: "no use for --delimiter"},
		"empty":         {parts: book("<row><c/></row>"), err: "empty, without even a header"},

		"two sheets":   {parts: book(table).withSheet(`name="More"`, table), err: `choose one of "Data", "More", as with --sheet Data`},
		"a hidden one": {parts: book(table).withSheet(`name="More" state="hidden"`, rowOf("n")), want: []string{`2:1,"a"`}},
		"a named one":  {parts: book(table).withSheet(`name="More" state="veryHidden"`, rowOf("n")+rowOf("5")), options: format.Options{Sheet: "more"}, want: []string{"2:5"}},
		"a wrong name": {parts: book(table).withSheet(`name="More" state="hidden"`, ""), options: format.Options{Sheet: "x"}, err: `give --sheet one of "Data", "More" (hidden)`},

		"cut":            {parts: book(table).edited(sheetPart, "</sheetData></worksheet>", ""), err: cutShort},
		"cut far down":   {parts: book(table+strings.Repeat(rowOf("1"), 300)).edited(sheetPart, "</sheetData></worksheet>", ""), err: cutShort},
		"cut strings":    {parts: book(table+rowOf(`<c t="s"><v>1</v></c>`)).with(stringsPart, "<sst><si><t>a</t></si><si><t>b"), err: cutShort},
		"missing string": {parts: book(table+rowOf(`<c t="s"><v>0</v></c>`)).with(stringsPart, "<sst/>"), err: "a cell's text is missing"},
		"malformed":      {parts: book(table + "<row></c>"), err: "the XML is malformed"},
		"a row twice":    {parts: book(table + cell("A2")), err: "the row after row 2 is out of place"},
		"a cell twice":   {parts: book(table + rowOf("1", `<c r="A3"/>`)), err: `the cell "A3" is out of place`},
		"too far right":  {parts: book(table + cell("XFE3")), err: "more cells than a sheet holds"},
		"too far down":   {parts: book(table + cell("A1048577")), err: "out of place"},
		"a giant text":   {parts: book(table + rowOf(strings.Repeat("a", 2*maxToken))), err: "longer than 1 MiB"},
		"giant runs":     {parts: book(table + rowOf("<c><is>"+strings.Repeat("<t>"+strings.Repeat("a", 9000)+"</t>", 200)+"</is></c>")), err: "longer than 1 MiB"},
		"deep":           {parts: book(table + strings.Repeat("<a>", 100)), err: "nested too deeply"},
		"xlsb":           {parts: book("").edited("_rels/.rels", "workbook.xml", "workbook.bin"), err: "Excel's binary format"},
		"ods":            {parts: parts{"mimetype": "", "content.xml": ""}, err: "OpenDocument"},
		"an archive":     {parts: parts{"a.csv": "a"}, err: "a zip archive, not a workbook"},
	} {
		t.Run(name, func(t *testing.T) {
			got := read(t, format.File{Options: c.options}, save(t, c.parts.zipped(t, zip.Deflate)))
			if c.err == "" {
				require.NoError(t, got.err)
			} else {
				require.ErrorContains(t, got.err, c.err)
			}
			assert.Equal(t, c.want, got.records)
			assert.Contains(t, got.notices, c.notice)
		})
	}
}

func TestDamageIsFoundBeforeAnyRecord(t *testing.T) {
	whole := book(rowOf("n")+strings.Repeat(rowOf("1"), 999)+rowOf("777")).zipped(t, zip.Store)
	for problem, content := range map[string][]byte{
		"checksum": bytes.Replace(whole, []byte("777"), []byte("778"), 1), "cut short": whole[:len(whole)/2],
		"has a password": []byte("\xd0\xcf\x11\xe0\xa1\xb1"), "not an Excel workbook": []byte("a,b\n"),
	} {
		got := read(t, format.File{}, save(t, content))
		require.ErrorContains(t, got.err, problem)
		assert.Empty(t, got.records)
	}
}

func TestRepeatedStringsAreBounded(t *testing.T) {
	p := book(strings.Repeat(rowOf(`<c t="s"><v>0</v></c>`), 1000)).with(stringsPart, "<sst><si><t>"+strings.Repeat("a", maxToken/2)+"</t></si></sst>")
	objects, err := location.List(t.Context(), save(t, p.zipped(t, zip.Deflate)))
	require.NoError(t, err)
	r, err := Format{}.Open(t.Context(), &format.File{Object: objects[0], Options: format.Options{NoHeader: true}})
	require.NoError(t, err)
	defer r.Close()
	require.ErrorContains(t, r.Records(func(notice.Notice) {}, func(*format.Record) error { return nil }), "zip bomb")
}

func TestStringsBeyondMemory(t *testing.T) {
	const count = pageSize + 100
	text := func(i int) string { return strings.Repeat(fmt.Sprint("s", i%count), i%count%7*100) }
	shared, rows, want := []string{"<sst>"}, []string{rowOf("a", "b")}, []string(nil)
	for i := range count {
		shared = append(shared, "<si><t>"+text(i)+"</t></si>")
		rows = append(rows, rowOf(fmt.Sprintf(`<c t="s"><v>%d</v></c><c t="s"><v>%d</v></c>`, i, i*9/10)))
		want = append(want, fmt.Sprintf("%d:%q,%q", i+2, text(i), text(i*9/10)))
	}
	p := book(strings.Join(rows, "")).with(stringsPart, strings.Join(shared, "")+"</sst>")
	require.Greater(t, len(p[stringsPart]), heldSize+2*flushSize)
	got := read(t, format.File{}, save(t, p.zipped(t, zip.Store)))
	require.NoError(t, got.err)
	require.True(t, slices.Equal(want, got.records))
}

func TestAnEditKeepsWhatWasDetected(t *testing.T) {
	before := read(t, format.File{}, save(t, book(rowOf("Report")+"<row/>"+rowOf("id", "name")+rowOf("1", "a", "note")+rowOf("2", "b")).zipped(t, zip.Store)))
	edited := book(rowOf("Report", "draft")+rowOf("id", "name")+rowOf("2", "b")).withSheet(`name="Notes"`, rowOf("n"))
	after := read(t, format.File{KnownShape: before.info.Shape, KnownRule: before.info.Rule}, save(t, edited.zipped(t, zip.Store)))
	require.NoError(t, after.err)
	assert.Equal(t, before.info.Layout, after.info.Layout)
	assert.Equal(t, []string{`5:2,"b"`, `3:2,"b"`}, append(before.records[1:], after.records...))
}
