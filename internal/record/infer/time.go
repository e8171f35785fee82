package infer

import (
	"slices"

	"github.com/tranche/tranche/internal/record/parse"
)

// observeDate takes text that is known to be meant as a date.
func (p *Profile) observeDate(text []byte, at Position) Class {
	d, ok := parse.ScanLayout(p.Given.Layout, text)
	if !ok {
		if d, ok = parse.ScanDateTime(text); !ok {
			return Text
		}
	}
	return p.observeTime(d, text, at)
}

func (p *Profile) observeTime(d parse.DateTime, text []byte, at Position) Class {
	dayFits, monthFits := d.Valid(), d.Unordered && d.Swapped().Valid()
	if d.Unordered {
		dayFits, monthFits = dayFits && p.Given.Order != parse.MonthFirst, monthFits && p.Given.Order != parse.DayFirst
	}
	switch {
	case !dayFits && !monthFits, p.Kind == "" && d.Unusual && !p.hasGivenZone(d, text):
		return Text
	case d.ShortYear:
		if p.shortYear.note(text, at); d.Unordered {
			p.shortOrder.note(dayFits, monthFits, text, at)
		}
		return Text
	case d.Unordered:
		if p.unordered = true; d.Day != d.Month {
			p.order.note(dayFits, monthFits, text, at)
		}
	}
	if d.Nanos%1000 != 0 {
		p.nanos.note(text, at)
	}
	if d.HasZone {
		p.zoned++
	}
	if d.Epoch && d.Unusual {
		p.oddEpoch.note(text, at)
	}
	p.timed, p.pastMidnight = p.timed || d.HasClock, p.pastMidnight || d.HasTimeOfDay()
	p.offset, p.epoch = p.offset || d.Offset != 0 || d.ZoneName != "" || d.Epoch, p.epoch || d.Epoch
	return Time
}

// hasGivenZone reports whether a time's abbreviation is one of the user's zone.
func (p *Profile) hasGivenZone(d parse.DateTime, text []byte) bool {
	if d.ZoneName == "" || p.Given.Zone == "" {
		return false
	}
	return slices.ContainsFunc([]parse.DateOrder{parse.DayFirst, parse.MonthFirst}, func(order parse.DateOrder) bool {
		style := p.Given
		style.Order = order
		_, err := style.Time(text)
		return err == nil
	})
}
