package xlsx

import (
	"regexp"
	"strconv"
	"strings"
)

// A numberStyle is what a cell's format makes of its number. Nothing else tells a date from a number.
type numberStyle uint8

const (
	plainNumber numberStyle = iota
	// zeroPadded is a number that is shown with leading zeros.
	zeroPadded
	date
	dateTime
	// instant is a dateTime that is labelled as UTC.
	instant
	clock
	duration
)

// readStyles returns the style for each index that a cell may have.
func readStyles(p *part) (styles []numberStyle, _ error) {
	custom := map[int]numberStyle{}
	var ids []int
	for list := range p.children() {
		if list != "numFmts" && list != "cellXfs" {
			continue
		}
		for _, e := range p.children() {
			id, _ := strconv.Atoi(e.attr("numFmtId")) // with none it is General
			if list == "numFmts" {
				custom[id] = styleOfCode(e.attr("formatCode"))
			} else {
				ids = append(ids, id)
			}
			if len(custom)+len(ids) > maxEntries {
				p.fail("there are more styles than a spreadsheet allows")
			}
		}
	}
	for _, id := range ids {
		style, isCustom := custom[id]
		if !isCustom {
			style = builtInStyle(id)
		}
		styles = append(styles, style)
	}
	return styles, p.finish()
}

// builtInStyle knows the formats that are not spelled out. Those from 27 to 36, and from 50, are Asian.
func builtInStyle(id int) numberStyle {
	switch {
	case id == 22, id == 77:
		return dateTime
	case id == 46, id == 79:
		return duration
	case 18 <= id && id <= 21, id == 32, id == 33, id == 45, id == 47, 75 <= id && id <= 80:
		return clock
	case 14 <= id && id <= 17, 27 <= id && id <= 36, 50 <= id && id <= 58, 71 <= id && id <= 81:
		return date
	}
	return plainNumber
}

var (
	// decoration matches quoted and escaped text, spacing, colors, conditions and locales.
	decoration  = regexp.MustCompile(`"[^"]*"|[\\_*].|\[[^\]]*\]|general`)
	elapsed     = regexp.MustCompile(`^\[(h+|m+|s+)\]$`)
	subsecond   = regexp.MustCompile(`s[.,]0+`)
	onlyPadding = regexp.MustCompile(`^0[- ]*0[-0 ]*$`)
)

func styleOfCode(code string) numberStyle {
	var isElapsed bool
	bare := decoration.ReplaceAllStringFunc(strings.ToLower(code), func(match string) string {
		if !elapsed.MatchString(match) {
			return ""
		}
		isElapsed = true
		return match[1:2]
	})
	bare, _, _ = strings.Cut(subsecond.ReplaceAllString(bare, "s"), ";")
	hasDay, hasTime := strings.ContainsAny(bare, "yd"), strings.ContainsAny(bare, "hs")
	switch {
	case onlyPadding.MatchString(bare):
		return zeroPadded
	case isElapsed:
		return duration
	case strings.ContainsAny(bare, "0#?"): // so any letters are a unit
		return plainNumber
	case hasDay && hasTime && strings.HasSuffix(strings.NewReplacer(`"`, "", `\`, "").Replace(code), utcLabel):
		return instant
	case hasDay && hasTime:
		return dateTime
	case hasTime:
		return clock
	case hasDay, strings.Contains(bare, "m"):
		return date
	}
	return plainNumber
}

// utcLabel ends the format of an instant, as a sheet's times have no zone.
const utcLabel = " UTC"
