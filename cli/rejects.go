package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli/internal/term"
	"github.com/tranche/tranche/internal/admin/rejectfile"
	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/engine/ledger"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/store/history"
	"github.com/tranche/tranche/internal/store/inspect"
	"github.com/tranche/tranche/internal/urlname"
)

func (s *session) rejectsCommand() *cobra.Command {
	var out string
	command := &cobra.Command{
		Use:   "rejects [EXECUTION]",
		Short: "Show the rejected records, or save them for fixing",
		Long: "Shows the records that an execution's instance has rejected, by default the latest's. --out saves them\n" +
			"under their original header, ready to fix and load; those under another header go to FILE-2, and so on.",
		Example: s.example("rejects", "rejects 42 --out bad.csv"),
		Args:    cobra.MaximumNArgs(1),
		RunE:    s.inspection(func(reader report.Reader, id int64) error { return s.rejects(reader, id, out) }),
	}
	command.Flags().StringVar(&out, "out", "", "the `file` to save them in, or - for standard output")
	return command
}

func (s *session) rejects(reader report.Reader, id int64, out string) error {
	e, err := reader.Find(s.stopping, id)
	if err != nil {
		return err
	}
	if err := inspect.CheckRejectsKept(e); err != nil {
		return err
	}
	rejects, err := inspect.FindRejects(s.stopping, reader.Store, e)
	switch {
	case err != nil:
		return err
	case out != "":
		return s.saveRejects(e, rejects, out)
	case s.json:
		return s.printRejectsJSON(rejects)
	}
	return s.printRejects(e, rejects)
}

func (s *session) printRejects(e history.Execution, rejects inspect.Rejects) error {
	const maxWidth = 120
	out, count := bufio.NewWriter(s.Stdout), 0
	for r, err := range rejects.All(s.stopping) {
		if count++; err != nil {
			return err
		}
		place := r.Source + " line"
		if r.Source == "" || rejects.IsRow(r) {
			place = cmp.Or(r.Source, "step "+r.Step) + " record"
		}
		fmt.Fprintf(out, "%s %d (%s): %s\n    %s\n", term.Printable(place), r.Line, r.Phase, term.Printable(r.Reason),
			term.Clip(term.Printable(string(r.Record)), maxWidth))
	}
	if count == 0 {
		s.log.Info(fmt.Sprintf("the instance of execution %d has no rejects", e.ID))
	}
	return out.Flush()
}

type rejectJSON struct {
	Execution int64  `json:"execution"`
	Step      string `json:"step"`
	Source    string `json:"source"`
	Line      int64  `json:"line"`
	Position  int64  `json:"position"`
	Phase     string `json:"phase"`
	Reason    string `json:"reason"`
	Record    string `json:"record"`
	// Bytes is set only if Record could not hold them.
	Bytes []byte `json:"record_base64,omitempty"`
}

func (s *session) printRejectsJSON(rejects inspect.Rejects) error {
	out, separator := bufio.NewWriter(s.Stdout), ""
	fmt.Fprint(out, "[")
	for r, err := range rejects.All(s.stopping) {
		if err != nil {
			return err
		}
		object := rejectJSON{r.Execution, r.Step, r.Source, r.Line, r.Position, string(r.Phase), r.Reason, string(r.Record), nil}
		if !utf8.Valid(r.Record) {
			object.Bytes = r.Record
		}
		line, err := json.Marshal(object)
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s%s", separator, line)
		separator = ",\n"
	}
	fmt.Fprintln(out, "]")
	return out.Flush()
}

func (s *session) saveRejects(e history.Execution, rejects inspect.Rejects, path string) error {
	saver, err := s.saverFor(e, rejects)
	if err != nil {
		return err
	}
	if path == "-" {
		flags, err := saver.Stream(s.Stdout, rejects.All(s.stopping))
		s.adviseFlags("them", flags)
		return err
	}
	saver.Path = path
	files, err := saver.Save(rejects.All(s.stopping))
	if err != nil {
		return err
	}
	for _, file := range files {
		s.adviseFlags(term.Printable(file.Path), file.Flags)
	}
	if s.json {
		return printJSON(s, map[string][]rejectfile.File{"files": files})
	}
	for _, file := range files {
		fmt.Fprintf(s.Stdout, "%s saved in %s\n", counted(file.Records, "reject"), term.Printable(file.Path))
	}
	return nil
}

func (s *session) adviseFlags(what, flags string) {
	if flags != "" {
		s.log.Warn(fmt.Sprintf("load %s with %s, or the records may not be read as the others were", what, flags))
	}
}

// saverFor finds the instance's headers, and every file that it has used.
func (s *session) saverFor(e history.Execution, rejects inspect.Rejects) (saver rejectfile.Saver, err error) {
	for _, path := range []string{s.store.Repository().Location, rejects.Ledger.DB.Location} {
		saver.Keep = append(saver.Keep, path, path+"-wal", path+"-shm")
	}
	attempts, err := history.History{DB: s.store.Repository()}.Executions(s.stopping, history.Filter{Instance: e.Instance})
	if err != nil {
		return saver, err
	}
	for _, attempt := range attempts {
		for _, value := range attempt.Launch.V.Params {
			saver.Keep = append(saver.Keep, filesNamed(s.stopping, value)...)
		}
	}
	saver.Sources = map[string]chunk.Header{}
	for _, step := range rejects.Steps {
		saver.Keep = append(saver.Keep, filesNamed(s.stopping, step.Spec.V.Params["out"])...) // a job file's export
		headers, err := ledger.StepRef{Ledger: rejects.Ledger, Step: step.ID}.Sections(s.stopping)
		if err != nil {
			return saver, err
		}
		for _, header := range headers {
			saver.Keep, saver.Header = append(saver.Keep, header.Source), header.Bytes
			saver.Sources[header.Source] = header
		}
	}
	return saver, nil
}

// filesNamed reads a parameter's value as local paths and globs, whatever its type.
func filesNamed(ctx context.Context, value string) (names []string) {
	for pattern := range strings.SplitSeq(value, "\n") {
		if urlname.IsURL(pattern) {
			continue
		}
		objects, _ := location.List(ctx, pattern) // most values name no file
		for _, object := range objects {
			names = append(names, cmp.Or(object.Archive, object.Name))
		}
	}
	return names
}
