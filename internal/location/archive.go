package location

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location/driver"
	"github.com/tranche/tranche/internal/urlname"
)

// This file has an archive stand for its members. They are named as if it were a folder, as
// in data.zip/2026/orders.csv, and may be chosen so, as in data.zip/*.csv.

var (
	unpacker driver.Unpacker
	// archiveEnd and intoArchive match where an archive's name ends.
	archiveEnd  = regexp.MustCompile(`(?i)\.zip$`)
	intoArchive = regexp.MustCompile(`(?i)\.zip[/\\]`)
	// zippedFile matches the end of a name like orders.csv.zip, but not that of orders.2026.zip.
	zippedFile = regexp.MustCompile(`(?i)(\.[a-z]{3,})\.zip$`)
)

// RegisterZip adds the unpacker of zip archives. It may be called only from an init function.
func RegisterZip(u driver.Unpacker) { unpacker = u }

// ChoosesMembers reports whether a pattern is of some of an archive's members.
func ChoosesMembers(pattern string) bool { return len(waysToSplit(pattern)) > 0 }

// A selection is the members that a glob matches, in the archives that another does.
type selection struct{ archives, members string }

// waysToSplit returns what a pattern may mean, as a folder's name may end in .zip too.
func waysToSplit(pattern string) (ways []selection) {
	text, query := cutQuery(pattern)
	for _, at := range intoArchive.FindAllStringIndex(text, -1) {
		archives, members := text[:at[1]-1], strings.ReplaceAll(text[at[1]:], `\`, "/")
		if urlname.IsWeb(text) {
			members, _ = url.PathUnescape(members) // a name's path is valid
		}
		isHost := urlname.IsURL(text) && strings.Count(archives, "/") == 2
		if info, err := os.Stat(archives); !isHost && (err != nil || !info.IsDir()) {
			ways = append(ways, selection{urlname.Keep(archives + query), members})
		}
	}
	return ways
}

// cutQuery takes apart the URL that a name stands for, as a member's path goes before any query.
func cutQuery(name string) (text, query string) {
	if !urlname.IsWeb(name) {
		return name, ""
	}
	whole, _ := urlname.Resolve(urlname.Keep(name)) // without it, the listing says what to do
	whole, _, _ = strings.Cut(whole, "#")
	text, _, _ = strings.Cut(whole, "?")
	return text, whole[len(text):]
}

// inArchive returns the name of a member, or the pattern of several.
func inArchive(archive, member string) string {
	text, query := cutQuery(archive)
	switch {
	case text == "":
		return archive
	case urlname.IsWeb(text):
		member = (&url.URL{Path: member, RawPath: member}).EscapedPath()
	}
	return urlname.Keep(text + "/" + member + query)
}

// findArchives returns those of which a pattern chooses members. There are none if it is an ordinary one.
func findArchives(ctx context.Context, pattern string) (archives []driver.Object, members string, err error) {
	for _, way := range waysToSplit(pattern) {
		if folder, ok := locationOf(way.archives).(driver.FolderLocation); ok {
			archives, err = folder.ListPresent(ctx, way.archives)
		}
		if len(archives) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
			return archives, way.members, err
		}
	}
	return nil, "", nil
}

// listUnpacked is list, with the members of each archive in its place. Unless it is strict, an
// archive that cannot be read is listed itself and fails later, so that it keeps no other file out.
func listUnpacked(ctx context.Context, pattern string, list func(context.Context, string) ([]driver.Object, error), strict bool) (objects []Object, err error) {
	matches, glob, err := findArchives(ctx, pattern)
	if err == nil && len(matches) == 0 {
		matches, err = list(ctx, urlname.Keep(pattern))
	}
	if err != nil {
		return nil, err
	}
	for _, match := range matches {
		object := newObject(match)
		if object.Pipe || !archiveEnd.MatchString(object.Base) {
			objects = append(objects, object)
			continue
		}
		members, err := object.members(ctx)
		switch {
		case err == nil:
			objects = append(objects, object.choose(members, glob)...)
		case glob == "" && object.isNoArchive(ctx):
			objects = append(objects, object)
		case unpacker == nil:
			return nil, err
		case strict || ctx.Err() != nil:
			return nil, driver.CannotRead(object.Label, err)
		default:
			objects = append(objects, newObject(unreadable{match, err}))
		}
		if strict && len(objects) == 0 && len(matches) == 1 {
			return nil, fmt.Errorf("no file in %s matches %s; it has %s", object, glob, someOf(members))
		}
	}
	if strict && len(objects) == 0 {
		return nil, fmt.Errorf("no file matches %s", urlname.Of(pattern))
	}
	return objects, nil
}

func (o Object) members(ctx context.Context) (map[string]driver.Object, error) {
	if unpacker == nil {
		return nil, errs.NotLinked("reading a zip archive", "zip")
	}
	members, err := unpacker.Members(ctx, archive{o})
	if err == nil && len(members) == 0 {
		err = errors.New("it has no files")
	}
	return members, err
}

// isNoArchive reports whether the object's first bytes show that only its name is an archive's.
func (o Object) isNoArchive(ctx context.Context) bool {
	content, err := o.Open(ctx)
	if err != nil {
		return false
	}
	defer content.Close()
	head, err := io.ReadAll(io.LimitReader(content, 3))
	startsSo := func(signature string) bool { return strings.HasPrefix(signature, string(head)) }
	return err == nil && !slices.ContainsFunc([]string{"PK\x03", "PK\x05", "PK\x07"}, startsSo)
}

func someOf(members map[string]driver.Object) string {
	const most = 5
	names := slices.Sorted(maps.Keys(members))
	if len(names) > most {
		return fmt.Sprintf("%q and %d more", names[:most], len(names)-most)
	}
	return fmt.Sprintf("%q", names)
}

// choose returns the members that a glob matches, sorted by name. One with no slash holds for
// the files of every folder, and an empty one for all.
func (o Object) choose(members map[string]driver.Object, glob string) (chosen []Object) {
	names := []string{glob}
	if members[glob] == nil {
		anyFolder := !strings.Contains(glob, "/") && strings.ContainsAny(glob, "*?[")
		names = slices.DeleteFunc(slices.Sorted(maps.Keys(members)), func(name string) bool {
			if anyFolder {
				name = path.Base(name)
			}
			matches, _ := path.Match(glob, name) // a malformed pattern matches nothing
			return !matches && glob != ""
		})
	}
	for _, name := range names {
		info := driver.Info{Name: inArchive(o.Name, name), Base: path.Base(name), Size: members[name].Info().Size, Modified: o.Modified, Stamp: o.Stamp, Private: o.Private}
		info.Label, info.Archive = info.Name, o.Name
		chosen = append(chosen, newObject(member{members[name], info}))
	}
	return chosen
}

type member struct {
	driver.Object
	info driver.Info
}

func (m member) Info() driver.Info           { return m.info }
func (m member) ForLookAhead() driver.Object { return m }

// archive is the [driver.Archive].
type archive struct{ object Object }

func (a archive) Open(ctx context.Context) (*io.SectionReader, func(), error) {
	content, err := a.object.OpenRandom(ctx)
	if err != nil {
		return nil, nil, err
	}
	return content.SectionReader, content.Close, nil
}

// Verify passes an archive that has no ranges: that is read from a copy, and would be downloaded for each member.
func (a archive) Verify(ctx context.Context) error {
	if !a.object.HasRanges() {
		return nil
	}
	return a.object.source.Verify(ctx)
}

type unreadable struct {
	driver.Object
	err error
}

func (u unreadable) ForLookAhead() driver.Object                            { return u }
func (u unreadable) Open(context.Context) (driver.Reader, error)            { return nil, u.err }
func (u unreadable) Fingerprint(context.Context, io.Writer) (string, error) { return "", u.err }
