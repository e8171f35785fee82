// Package zip makes objects of the members of zip archives.
package zip

import (
	"archive/zip"
	"context"
	"errors"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"

	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/location/unzip"
)

// Unpacker is the [driver.Unpacker].
type Unpacker struct{}

// Members implements [driver.Unpacker].
func (Unpacker) Members(ctx context.Context, source driver.Archive) (map[string]driver.Object, error) {
	a := &archive{Archive: source}
	opened, err := a.open(ctx)
	if err != nil {
		return nil, err
	}
	a.allowance.Store(unzip.Allowance(opened.size))
	members := map[string]driver.Object{}
	for index, file := range opened.files {
		name := nameOf(file)
		if file.Mode().IsDir() || strings.HasSuffix(file.Name, `\`) || isClutter(name) {
			continue
		}
		m := &member{archive: a, index: index, size: int64(file.UncompressedSize64), fault: unzip.Check(file)}
		switch {
		case members[name] != nil:
			m.fault = errors.New("the archive has several files of this name; unpack it, and load the right one")
		case strings.EqualFold(path.Ext(name), ".zip"):
			m.fault = errors.New("it is an archive within another; unpack the outer one, and load this")
		}
		members[name] = m
	}
	return members, nil
}

// nameOf returns a path that can be stored and shown. Names that are not UTF-8 are in the code page of DOS.
func nameOf(file *zip.File) string {
	name := file.Name
	if !utf8.ValidString(name) {
		name, _ = charmap.CodePage437.NewDecoder().String(name) // it has every byte
	}
	return path.Join("/", strings.Map(func(r rune) rune {
		switch {
		case r == '\\':
			return '/'
		case unicode.IsControl(r):
			return '_'
		}
		return r
	}, name))[1:]
}

// isClutter knows hidden files, and those that systems and spreadsheets leave in a folder.
func isClutter(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return part == "" || part[0] == '.' || strings.HasPrefix(part, "~$") || slices.Contains([]string{"__macosx", "thumbs.db", "desktop.ini"}, strings.ToLower(part))
	})
}

type archive struct {
	driver.Archive
	// allowance is how many more bytes may come of the members that are compressed once more.
	allowance atomic.Int64
}

// An opening is an archive's bytes and its list, which its members share. No caller owns
// it, so it is released when nothing refers to it.
type opening struct {
	of    *archive
	files []*zip.File
	size  int64
	// Its reads end with ctx, which a reader cancels if it must give one up.
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// recent has the latest openings, which spare each member the list, and perhaps a download.
// They are few, as a folder may have thousands of archives.
var recent struct {
	sync.Mutex
	openings [4]*opening
	next     int
}

func (a *archive) open(ctx context.Context) (*opening, error) {
	recent.Lock()
	all := recent.openings
	recent.Unlock()
	for _, o := range all {
		if o != nil && o.of == a && o.ctx.Err() == nil {
			return o, nil
		}
	}
	o := &opening{of: a}
	o.ctx, o.cancel = context.WithCancelCause(context.WithoutCancel(ctx))
	defer o.endWith(ctx)()
	content, release, err := a.Open(o.ctx)
	if err != nil {
		return nil, err
	}
	o.size = content.Size()
	if o.files, err = unzip.List(content, o.size); err != nil {
		release()
		return nil, err
	}
	runtime.AddCleanup(o, func(release func()) { release() }, release)
	recent.Lock()
	defer recent.Unlock()
	recent.openings[recent.next], recent.next = o, (recent.next+1)%len(recent.openings)
	return o, nil
}

// endWith has ctx end the opening's reads, until stop is called.
func (o *opening) endWith(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { o.cancel(context.Cause(ctx)) })
}
