package main

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"
)

// asWorkbook writes an input's rows as Excel does, with dates as numbers and texts as shared
// strings. Each cell has a string of its own, which is the most that a reader may have to keep.
func asWorkbook(csv input) (input, error) {
	in := input{path: csv.path + ".xlsx", sum: csv.sum}
	if _, err := os.Stat(in.path); err == nil {
		return in, nil
	}
	file, err := os.Create(in.path)
	if err != nil {
		return in, err
	}
	archive := zip.NewWriter(file)
	add := func(name, start string, middle func(io.Writer), end string) {
		part, createErr := archive.Create(name)
		if err = errors.Join(err, createErr); err != nil {
			return
		}
		w := bufio.NewWriter(part)
		if fmt.Fprint(w, start); middle != nil {
			middle(w)
		}
		fmt.Fprint(w, end)
		err = w.Flush()
	}
	link := func(kind string) string {
		return fmt.Sprintf(`<Relationship Id="%s" Type="/%[1]s" Target="%[1]s.xml"/>`, kind)
	}
	add("_rels/.rels", "<Relationships>"+link("officeDocument"), nil, "</Relationships>")
	add("_rels/officeDocument.xml.rels", "<Relationships>"+link("worksheet")+link("styles")+link("sharedStrings"), nil, "</Relationships>")
	add("officeDocument.xml", `<workbook><sheets><sheet name="Customers" id="worksheet"/>`, nil, "</sheets></workbook>")
	add("styles.xml", `<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/>`, nil, "</cellXfs></styleSheet>")
	add("worksheet.xml", "<worksheet><sheetData>", func(w io.Writer) { writeCells(w, io.Discard, csv.sum.rows) }, "</sheetData></worksheet>")
	add("sharedStrings.xml", "<sst>", func(w io.Writer) { writeCells(io.Discard, w, csv.sum.rows) }, "</sst>")
	return in, errors.Join(err, archive.Close(), file.Sync(), file.Close())
}

func writeCells(sheet, shared io.Writer, rows int) {
	const daysTo1970 = 25569
	texts := 0
	for index := range rows + 1 {
		fields := strings.Split(customersHeader, ",")
		if index > 0 {
			fields = customer(index, 0)
		}
		fmt.Fprintf(sheet, `<row r="%d">`, index+1)
		for i, text := range fields {
			switch fmt.Fprintf(sheet, `<c r="%c%d"`, 'A'+i, index+1); {
			case index > 0 && i == 0:
				fmt.Fprintf(sheet, `><v>%s</v></c>`, text)
			case index > 0 && i == dateField:
				day, _ := time.Parse(time.DateOnly, text)
				fmt.Fprintf(sheet, ` s="1"><v>%d</v></c>`, day.Unix()/86400+daysTo1970)
			default:
				fmt.Fprintf(sheet, ` t="s"><v>%d</v></c>`, texts)
				fmt.Fprint(shared, "<si><t>")
				_ = xml.EscapeText(shared, []byte(text)) // Flush reports any error
				fmt.Fprint(shared, "</t></si>")
				texts++
			}
		}
		fmt.Fprint(sheet, "</row>")
	}
}

func workbookLoad(r *rig) ([]figure, error) {
	csv, err := r.input(shape{rows: r.rows / 10})
	if err != nil {
		return nil, err
	}
	in, err := asWorkbook(csv)
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.load(in), r.load(csv))
	return []figure{timeOver("a load of CSV", used, baseline, 0), peakMemory("its", used, localMemoryMiB)}, err
}
