package pipeline

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/format"
	"github.com/tranche/tranche/internal/format/input"
	"github.com/tranche/tranche/internal/jobctx"
	"github.com/tranche/tranche/internal/location"
	"github.com/tranche/tranche/internal/record/infer"
	"github.com/tranche/tranche/internal/record/parse"
	"github.com/tranche/tranche/internal/record/row"
)

// Expressions can use what is known about a record, as well as its fields.
const (
	fileVariable     = "_file"
	lineVariable     = "_line"
	instanceVariable = "_instance"
	startedVariable  = "_started"
)

var metadataKinds = map[string]row.Kind{fileVariable: row.Text, lineVariable: row.Integer, instanceVariable: row.Integer, startedVariable: row.Instant}

func isMetadata(word string) bool { return metadataKinds[word] != "" }

// metadata is part of the stored plan, so that every worker and every restart has the same.
type metadata struct {
	// Variables are those in use. Their fields follow a record's own, in this order.
	Variables []string `json:"variables"`
	Instance  string   `json:"instance"`
	Started   string   `json:"started"`
	// Files are the first of the input's files, if their names are in use.
	Files []namedFile `json:"files,omitempty"`
}

// A namedFile keeps its first name if a restart finds its content under another.
type namedFile struct {
	Label     string `json:"label"`
	Digest    string `json:"digest,omitempty"`
	FirstName string `json:"first_name,omitempty"`
}

// maxNamedFiles and maxNameBytes keep the plan well within the limit on a step's values.
const maxNamedFiles, maxNameBytes = 1000, 256 << 10

// useMetadata notes that an expression has a variable which is no field.
func (p *planner) useMetadata(ctx context.Context, variable string) error {
	if p.schema.Files == nil && (variable == fileVariable || variable == lineVariable) {
		return errs.Usage(fmt.Errorf("an expression uses %s, which only the records of a file have, and %s has no column of that name; here there are %s and %s",
			variable, p.schema.Source, instanceVariable, startedVariable))
	}
	if p.plan.Metadata == nil {
		execution := jobctx.From(ctx).Execution
		if execution.Started.IsZero() { // a dry run has no instance
			execution.Started = time.Now().Truncate(time.Millisecond)
		}
		p.plan.Metadata = &metadata{Instance: strconv.FormatInt(execution.Instance, 10), Started: execution.Started.UTC().Format("2006-01-02 15:04:05.999999-07:00")}
	}
	if m := p.plan.Metadata; !slices.Contains(m.Variables, variable) {
		m.Variables = append(m.Variables, variable)
	}
	return nil
}

// bindMetadata must come once all fields are selected, and have their specs.
func (p *planner) bindMetadata() {
	plan := p.plan
	if plan.Metadata == nil {
		return
	}
	for _, variable := range plan.Metadata.Variables {
		plan.Variables[variable] = len(plan.Specs)
		plan.Specs = append(plan.Specs, parse.Spec{Kind: metadataKinds[variable]})
		p.selected = append(p.selected, &infer.Profile{Name: variable, Kind: metadataKinds[variable]})
	}
	plan.Metadata = plan.Metadata.following(p.schema.Files)
}

// following returns the metadata for the files that the input has now.
func (m *metadata) following(files *input.Input) *metadata {
	if m == nil || !slices.Contains(m.Variables, fileVariable) {
		return m
	}
	objects, now, size := files.Objects(), *m, 0
	labels := map[string]bool{}
	for _, object := range objects {
		labels[object.Label] = true
	}
	gone := slices.DeleteFunc(slices.Clone(m.Files), func(f namedFile) bool { return labels[f.Label] })
	now.Files = nil
	for _, object := range objects[:min(len(objects), maxNamedFiles)] {
		file := m.fileOf(object, &gone)
		if size += len(file.Label) + len(file.FirstName); size > maxNameBytes {
			break
		}
		now.Files = append(now.Files, file)
	}
	return &now
}

// fileOf knows a file by its name, or else takes one with its content from those that are gone.
func (m *metadata) fileOf(object location.Object, gone *[]namedFile) namedFile {
	name := m.nameOf(object.Label)
	isKnown := slices.ContainsFunc(m.Files, func(f namedFile) bool { return f.Label == object.Label })
	if at := slices.IndexFunc(*gone, func(f namedFile) bool { return f.Digest != "" && f.Digest == object.Digest }); at >= 0 && !isKnown {
		name, *gone = m.nameOf((*gone)[at].Label), slices.Delete(*gone, at, at+1)
	}
	if name == object.Label {
		name = ""
	}
	return namedFile{object.Label, object.Digest, name}
}

func (m *metadata) nameOf(label string) string {
	for _, file := range m.Files {
		if file.FirstName != "" && file.Label == label {
			return file.FirstName
		}
	}
	return strings.ToValidUTF8(label, "\uFFFD")
}

// A describer appends to a record's fields those of its metadata.
type describer func(fields []row.Field, line int64) []row.Field

// describer returns that for the records of one source. Without metadata, it adds nothing.
func (m *metadata) describer(source string) describer {
	if m == nil {
		return func(fields []row.Field, _ int64) []row.Field { return fields }
	}
	texts := map[string]string{fileVariable: m.nameOf(source), instanceVariable: m.Instance, startedVariable: m.Started}
	constant, lineAt := make([]row.Field, len(m.Variables)), slices.Index(m.Variables, lineVariable)
	for i, variable := range m.Variables {
		if constant[i] = (row.Field{Text: []byte(texts[variable]), Form: row.JSONString}); metadataKinds[variable] == row.Integer {
			constant[i].Form = row.JSONLiteral
		}
	}
	return func(fields []row.Field, line int64) []row.Field {
		own := len(fields)
		if fields = append(fields, constant...); lineAt >= 0 {
			fields[own+lineAt].Text = strconv.AppendInt(nil, line, 10)
		}
		return fields
	}
}

// preview visits the first records of the files, with the fields that a worker would have.
func (p *plan) preview(ctx context.Context, look func(context.Context, format.Selection, input.FieldVisitor) error, visit input.FieldVisitor) error {
	source, describe := "", p.Metadata.describer("")
	return look(ctx, p.selection(), func(at infer.Position, fields []row.Field, fault error) bool {
		if at.Source != source {
			source, describe = at.Source, p.Metadata.describer(at.Source)
		}
		if fault == nil {
			fields = describe(slices.Clip(fields), at.Line)
		}
		return visit(at, fields, fault)
	})
}
