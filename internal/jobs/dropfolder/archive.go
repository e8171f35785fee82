package dropfolder

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/sqldb"
	"github.com/tranche/tranche/internal/urlname"
)

// checkArchive refuses a folder whose files the patterns could match.
func checkArchive(archive, patterns string) error {
	if archive == "" {
		return nil
	}
	if slices.ContainsFunc(append(strings.Split(patterns, "\n"), archive), urlname.IsURL) {
		return errs.Usage(errors.New("--archive moves only local files, as an object cannot be moved in one step; leave it out, since --new-files does not download old objects again"))
	}
	if slices.ContainsFunc(strings.Split(patterns, "\n"), location.ChoosesMembers) {
		return errs.Usage(errors.New("--archive would move a zip file away with the members that are not loaded; name the zip file itself, or leave --archive out"))
	}
	info, err := os.Stat(archive)
	if err == nil && !info.IsDir() {
		return errs.Usage(fmt.Errorf("--archive %s is not a folder", archive))
	}
	for pattern := range strings.SplitSeq(patterns, "\n") {
		folder := filepath.Dir(pattern)
		matches, _ := filepath.Match(resolve(folder), resolve(archive)) // a malformed pattern matches nothing
		if input, err := os.Stat(folder); matches || err == nil && os.SameFile(input, info) {
			return errs.Usage(fmt.Errorf("--archive %s is a folder of the input %s; name one that it does not match", archive, pattern))
		}
	}
	return nil
}

// resolve follows the links in as much of a path as exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if parent := filepath.Dir(path); parent != path {
		return filepath.Join(resolve(parent), filepath.Base(path))
	}
	return path
}

// The reasons to leave a file for a later run.
var (
	errChanged = errors.New("it has changed since it was read")
	errOpen    = errors.New("its sender still has it open")
)

// A parcel is a file to move, with the objects that it holds: itself, or the members of a zip file.
type parcel struct {
	path    string
	objects []location.Object
	entries []ledger.Entry
	// members is how many objects a zip file has in all, and size is that of the file as it is moved.
	members int
	size    int64
}

func parcelOf(file location.Object, entries ...ledger.Entry) *parcel {
	return &parcel{path: file.Name, objects: []location.Object{file}, entries: entries}
}

// addToParcel reports whether all of the object's parcel is now in.
func (p *pass) addToParcel(object location.Object, entry ledger.Entry) (_ *parcel, complete bool) {
	if object.Archive == "" {
		return parcelOf(object, entry), true
	}
	if p.parcels == nil {
		p.parcels = map[string]*parcel{}
		for _, member := range p.objects {
			p.parcels[member.Archive] = cmp.Or(p.parcels[member.Archive], &parcel{path: member.Archive})
			p.parcels[member.Archive].members++
		}
	}
	zip := p.parcels[object.Archive]
	zip.objects, zip.entries = append(zip.objects, object), append(zip.entries, entry)
	return zip, len(zip.objects) == zip.members
}

// moveAway archives a file whose records are in, or a zip file with the last of its members.
//
// The move is recorded before it and after it, so that wherever a run is killed, the
// next can tell an edit of this file from a new file at its path.
func (p *pass) moveAway(ctx context.Context, file File, object location.Object, entry ledger.Entry) (File, error) {
	whole, complete := p.addToParcel(object, entry)
	if !complete {
		return file, nil
	}
	var ledgerErr error
	note := func(path string, moved bool) error {
		ledgerErr = p.db.Write(context.WithoutCancel(ctx), func(ctx context.Context, tx sqldb.Tx) error {
			for _, entry := range whole.entries {
				if err := entry.NoteArchive(ctx, tx, path, whole.size, moved); err != nil {
					return err
				}
			}
			return nil
		})
		return ledgerErr
	}
	moved, err := whole.archive(ctx, p.archive, func(path string) error { return note(path, false) })
	switch {
	case err == nil:
		file.ArchivedAs = moved
		return file, note(moved, true)
	case ledgerErr != nil:
		return file, ledgerErr
	case isMissing(file.Path): // a run that overlaps has moved it
		return file, nil
	case ctx.Err() != nil:
		return file, err
	case errors.Is(err, errChanged), errors.Is(err, errOpen):
		file.Reason = "it is not archived, as " + err.Error()
	default:
		file = file.with(file.Outcome, fmt.Errorf("%s is in, but cannot be archived: %w; the next run will try again", file.Path, err))
	}
	return file, note("", false)
}

// archive moves the file into the folder, under a name that is free, and calls announce with that first.
func (p *parcel) archive(ctx context.Context, folder string, announce func(path string) error) (string, error) {
	if err := os.MkdirAll(folder, 0o777); err != nil { //nolint:gosec // as the umask has it
		return "", err
	}
	read, err := p.asItWasRead(ctx)
	if err != nil {
		return "", err
	}
	p.size = read.Size()
	const attempts = 10
	for attempt := 1; ; attempt++ {
		path := freeName(folder, filepath.Base(p.path))
		if err := announce(path); err != nil {
			return "", err
		}
		if err := move(p.path, path, read); !errors.Is(err, fs.ErrExist) || attempt == attempts {
			return path, err
		}
	}
}

// asItWasRead describes the file, or fails if it no longer has the content that was loaded.
func (p *parcel) asItWasRead(ctx context.Context) (fs.FileInfo, error) {
	info, err := os.Stat(p.path)
	if err != nil {
		return nil, err
	}
	now, err := location.ListPresent(ctx, p.path)
	if err != nil {
		return nil, err
	}
	slices.SortFunc(p.objects, func(a, b location.Object) int { return strings.Compare(a.Name, b.Name) })
	if !slices.EqualFunc(now, p.objects, func(a, b location.Object) bool { return a.Name == b.Name }) {
		return nil, errChanged
	}
	for i, object := range p.objects {
		if object.Stamp != "" && now[i].Stamp == object.Stamp {
			continue
		}
		if _, err := location.Fingerprint(ctx, now[i:i+1]); err != nil || now[i].Digest != object.Digest {
			return nil, errChanged
		}
	}
	return info, nil
}

// freeName numbers a name that is taken, as in orders.2.csv.gz.
func freeName(folder, name string) string {
	stem, extensions := name, ""
	if dot := strings.Index(name[1:], "."); dot >= 0 {
		stem, extensions = name[:dot+1], name[dot+1:]
	}
	path := filepath.Join(folder, name)
	for number := 2; exists(path); number++ {
		path = filepath.Join(folder, fmt.Sprintf("%s.%d%s", stem, number, extensions))
	}
	return path
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isUnchanged(path string, read fs.FileInfo) bool {
	now, err := os.Stat(path)
	return err == nil && os.SameFile(now, read) && now.Size() == read.Size() && now.ModTime().Equal(read.ModTime())
}

// move fails with errChanged unless what it would move is the file that was read.
func move(from, to string, read fs.FileInfo) error {
	if info, err := os.Lstat(from); err == nil && info.Mode()&fs.ModeSymlink != 0 { // a link would no longer lead to its file
		return moveByCopy(from, to, read)
	}
	switch err := renameNoReplace(from, to); {
	case errors.Is(err, syscall.EXDEV):
		return moveByCopy(from, to, read)
	case err != nil || isUnchanged(to, read):
		return err
	}
	// A sender has written to it or replaced it at the last moment.
	if err := renameNoReplace(to, from); err != nil {
		return fmt.Errorf("it changed as it was moved to %s, and cannot be put back (%s); move that file back under another name", to, err.Error())
	}
	return errChanged
}

// moveByCopy removes the original only once the copy is durable under its name.
func moveByCopy(from, to string, read fs.FileInfo) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	if isOpenForWriting(source) { // what it wrote next would not reach the copy
		return errOpen
	}
	temporary, err := os.CreateTemp(filepath.Dir(to), ".tranche-")
	if err != nil {
		return err
	}
	defer os.Remove(temporary.Name()) //nolint:errcheck // it has usually been renamed
	_, err = io.Copy(temporary, source)
	_ = temporary.Chmod(read.Mode().Perm()) // not every file system has modes
	if err := errors.Join(err, temporary.Sync(), temporary.Close(), os.Chtimes(temporary.Name(), read.ModTime(), read.ModTime())); err != nil {
		return err
	}
	if !isUnchanged(from, read) {
		return errChanged
	}
	if err := renameNoReplace(temporary.Name(), to); err != nil {
		return err
	}
	if folder, err := os.Open(filepath.Dir(to)); err == nil {
		_, _ = folder.Sync(), folder.Close() // not every system can
	}
	if err = errChanged; isUnchanged(from, read) {
		err = os.Remove(from)
	}
	if err != nil {
		_ = os.Remove(to) // or each run would add a copy
	}
	return err
}

// renameIfFree is renameNoReplace where the system cannot do that in one step.
func renameIfFree(from, to string) error {
	if exists(to) {
		return &os.LinkError{Op: "rename", Old: from, New: to, Err: fs.ErrExist}
	}
	return os.Rename(from, to)
}
