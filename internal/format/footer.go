package format

import (
	"fmt"

	"github.com/tranche/tranche/internal/errs/notice"
)

// WithoutFooter is for a table that is not text. It visits the records that each gives,
// except for the footer, and points out a last one that looks like totals.
func (f *File) WithoutFooter(layout Layout, notify notice.Handler, visit Visitor, each func(Visitor) error) error {
	p := newPass(f.Object, f.Options.SkipFooter, notify, visit)
	if err := each(p.visit); err != nil {
		return err
	}
	p.tellOfEnd(layout, true)
	return nil
}

func newPass(source fmt.Stringer, footerRows int, notify notice.Handler, visit Visitor) *pass {
	p := &pass{source: source, notify: notify}
	p.visit = func(record *Record) error {
		p.seen.see(record)
		return visit(record)
	}
	if footerRows > 0 {
		p.footer = footer{held: make([]Record, footerRows), visit: p.visit}
		p.visit = p.footer.hold
	}
	return p
}

func (p *pass) warn(line int64, problem error) {
	if problem != nil {
		p.notify(notice.Warnf("%s line %d: %w", p.source, line, problem))
	}
}

// tellOfEnd is told whether the last record that was seen is the file's last.
func (p *pass) tellOfEnd(layout Layout, ended bool) {
	if line := p.footer.line(); line > 0 {
		p.notify(notice.Infof("%s: the footer that is left out starts on line %d", p.source, line))
	}
	if ended {
		p.warn(p.seen.likelyTotals(layout, len(p.footer.held)))
	}
}
