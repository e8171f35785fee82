package xlsx

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/unzip"
)

// maxEntries bounds a workbook's sheets, links and styles, which are held in memory.
const maxEntries = 1 << 17

// A workbook is all that is needed to read the cells of its sheets. Goroutines may share it.
type workbook struct {
	ctx    context.Context
	onRead func()
	size   int64
	parts  map[string]*zip.File

	sheets []sheet
	// strings names the part with the shared strings, if there is one.
	strings  string
	styles   []numberStyle
	calendar calendar
	// recalculates says that its writer has left the formulas to whoever opens it.
	recalculates bool
}

type sheet struct {
	name, part string
	hidden     bool
}

func openWorkbook(ctx context.Context, content *location.Random, onRead func()) (*workbook, error) {
	files, err := unzip.List(content, content.Size())
	if errors.Is(err, unzip.ErrNotZip) {
		return nil, whyNoZip(content)
	} else if err != nil {
		return nil, err
	}
	w := &workbook{ctx: ctx, onRead: onRead, size: content.Size(), parts: map[string]*zip.File{}}
	for _, file := range files {
		w.parts[partKey(file.Name)] = file
	}
	main, err := w.findMain()
	if err != nil {
		return nil, err
	}
	if len(w.parts) < len(files) {
		return nil, damaged("two of its parts have one name")
	}
	links, err := w.linksOf(main)
	if err != nil {
		return nil, err
	}
	if err := w.readMain(main, links); err != nil {
		return nil, err
	}
	w.strings = links.ofKind("sharedStrings")
	if styles := links.ofKind("styles"); styles != "" {
		w.styles, err = readStyles(w.openPart(styles))
	}
	return w, err
}

func whyNoZip(content io.ReaderAt) error {
	var head [4]byte
	switch _, _ = content.ReadAt(head[:], 0); string(head[:]) {
	case "\xd0\xcf\x11\xe0":
		return errors.New("it is in Excel's old format, or has a password; save it as .xlsx with none")
	case "PK\x03\x04":
		return errors.New("it starts as a workbook or zip archive does, but is cut short; get a whole copy")
	}
	return errors.New("it is not an Excel workbook; save it as .xlsx")
}

// partKey evens out how programs spell a part's name.
func partKey(name string) string {
	if unescaped, err := url.PathUnescape(name); err == nil {
		name = unescaped
	}
	return strings.ToLower(path.Join("/", strings.ReplaceAll(name, `\`, "/")))
}

func (w *workbook) part(name string) *zip.File { return w.parts[partKey(name)] }

// findMain returns the name of the part that lists the sheets.
func (w *workbook) findMain() (string, error) {
	switch {
	case w.part("_rels/.rels") != nil:
	case w.part("content.xml") != nil && w.part("mimetype") != nil:
		return "", errors.New("it is an OpenDocument file; save it as .xlsx or CSV")
	default:
		return "", errors.New("it is a zip archive, not a workbook; an archive is opened if its name ends in .zip and it is not within another, so rename or unpack it")
	}
	links, err := w.linksOf("")
	main := links.ofKind("officeDocument")
	if err == nil && strings.HasSuffix(main, ".bin") {
		err = errors.New("it is in Excel's binary format; save it as .xlsx or CSV")
	}
	return cmp.Or(main, "xl/workbook.xml"), err
}

// links are the parts that one refers to, by id.
type links map[string]link

type link struct{ kind, part string }

// ofKind is for a kind of which there is at most one.
func (all links) ofKind(kind string) string {
	for _, l := range all {
		if l.kind == kind {
			return l.part
		}
	}
	return ""
}

func (w *workbook) linksOf(name string) (links, error) {
	folder, base := path.Split(name)
	p, all := w.openPart(folder+"_rels/"+base+".rels"), links{}
	for _, e := range p.children() {
		target := e.attr("Target")
		if !strings.HasPrefix(target, "/") {
			target = path.Join(folder, target)
		}
		all[e.attr("Id")] = link{path.Base(e.attr("Type")), target}
		p.checkList(len(all))
	}
	return all, p.finish()
}

// checkList bounds what is kept of a part, by its entries and by its bytes.
func (p *part) checkList(entries int) {
	const maxListSize = 32 << 20
	if entries > maxEntries || p.read > maxListSize {
		p.fail("a list is longer than any spreadsheet makes it")
	}
}

func (w *workbook) readMain(name string, links links) error {
	p := w.openPart(name)
	for name, e := range p.children() {
		switch name {
		case "workbookPr":
			w.calendar = calendarOf(e)
		case "calcPr":
			w.recalculates = e.is("fullCalcOnLoad")
		case "sheets":
			for _, e := range p.children() {
				switch link, found := links[e.attr("id")]; {
				case link.kind == "worksheet":
					w.sheets = append(w.sheets, sheet{string(unescape([]byte(e.attr("name")))), link.part, cmp.Or(e.attr("state"), "visible") != "visible"})
				case !found && e.attr("id") != "": // one with no id holds macros
					p.fail("the sheet %.100q is missing", e.attr("name"))
				}
				p.checkList(len(w.sheets))
			}
		}
	}
	if err := p.finish(); err != nil || len(w.sheets) > 0 {
		return err
	}
	return errors.New("it is an Office file that has no sheet of cells; save the table as .xlsx or CSV")
}

// verify unpacks a sheet and the strings without parsing them, which is quick. A checksum
// comes last, by when the garbled rows before it would have been written.
func (w *workbook) verify(s sheet) error {
	for _, name := range slices.DeleteFunc([]string{s.part, w.strings}, func(name string) bool { return w.part(name) == nil }) {
		content, err := unzip.Open(w.part(name))
		if err != nil {
			return err
		}
		end := &tail{onWrite: w.onRead}
		_, err = io.Copy(end, driver.UntilDone(w.ctx, content))
		if _ = content.Close(); err != nil {
			return err
		}
		if name == s.part && !bytes.Contains(end.bytes, []byte("worksheet")) {
			return damaged("in %s, %s", name, cutShort)
		}
	}
	return nil
}

// tail keeps the last of what is written to it.
type tail struct {
	bytes   []byte
	onWrite func()
}

func (t *tail) Write(p []byte) (int, error) {
	const length = 1024
	t.onWrite()
	t.bytes = append(t.bytes, p[max(len(p)-length, 0):]...)
	t.bytes = t.bytes[max(len(t.bytes)-length, 0):]
	return len(p), nil
}
