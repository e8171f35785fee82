package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Building takes far longer than a quick test, so all mutants are built at once.
// Each is a changed copy of a function's body, put at the start of that function,
// and runs in its place if envMutant names it.
const envMutant = "TRANCHE_MUTANT"

const overlayName = "overlay.json"

// writeOverlay writes the mutated files into folder, and returns the argument of
// go's -overlay flag.
func writeOverlay(folder string, rules []rule) (string, error) {
	byFile := map[string][]rule{}
	for _, r := range rules {
		byFile[r.file] = append(byFile[r.file], r)
	}
	replaced := map[string]string{}
	var errs []error
	for file, rules := range byFile {
		source, err := os.ReadFile(file)
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", rules[0], err))
			continue
		}
		mutated, err := addMutants(file, string(source), rules)
		original, absErr := filepath.Abs(file) // as tests build in other folders
		replaced[original] = filepath.Join(folder, fmt.Sprintf("%d.go", len(replaced)))
		errs = append(errs, err, absErr, os.WriteFile(replaced[original], []byte(mutated), 0o600))
	}
	overlay, err := json.Marshal(map[string]map[string]string{"Replace": replaced})
	path := filepath.Join(folder, overlayName)
	return path, errors.Join(append(errs, err, os.WriteFile(path, overlay, 0o600))...)
}

// A splice replaces source[from:to].
type splice struct {
	from, to int
	text     string
}

// apply returns source[from:to] with the splices, which must not overlap.
func apply(source string, from, to int, splices []splice) string {
	slices.SortStableFunc(splices, func(a, b splice) int { return cmp.Compare(a.from, b.from) })
	var out strings.Builder
	for _, s := range splices {
		out.WriteString(source[from:s.from] + s.text)
		from = s.to
	}
	return out.String() + source[from:to]
}

type sourceFile struct {
	*token.File
	syntax *ast.File
	text   string
}

func addMutants(name, source string, rules []rule) (string, error) {
	files := token.NewFileSet()
	syntax, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
	if err != nil {
		return "", err
	}
	f := sourceFile{files.File(syntax.Pos()), syntax, source}
	afterPackage := f.Offset(syntax.Name.End())
	splices := []splice{{afterPackage, afterPackage, `; import mutantos "os"`}}
	var errs []error
	for _, r := range rules {
		if mutant, err := f.mutant(r); err != nil {
			errs = append(errs, fmt.Errorf("%s: in %s, %w", r, name, err))
		} else {
			splices = append(splices, mutant)
		}
	}
	return apply(source, 0, len(source), splices), errors.Join(errs...)
}

func (f sourceFile) mutant(r rule) (splice, error) {
	var edits []splice
	var fn *ast.FuncDecl
	for _, e := range r.edits {
		from, to, err := e.find(f.text)
		if err != nil {
			return splice{}, err
		}
		around := f.functionAround(from, to)
		overlaps := slices.ContainsFunc(edits, func(s splice) bool { return s.from < to && from < s.to })
		if around == nil || fn != nil && around != fn || overlaps {
			return splice{}, errors.New("the edits must lie apart, within one function's body")
		}
		fn, edits = around, append(edits, splice{from, to, e.replacement})
	}

	// Parameters are declared again, as := in the body must assign to them, not hide them.
	var parameters strings.Builder
	for _, field := range fn.Type.Params.List {
		for _, name := range field.Names {
			if name.Name != "_" {
				fmt.Fprintf(&parameters, "%[1]s := %[1]s; _ = %[1]s; ", name)
			}
		}
	}
	start := f.Offset(fn.Body.Lbrace) + 1
	body := parameters.String() + apply(f.text, start, f.Offset(fn.Body.Rbrace), edits)
	call := fmt.Sprintf("func() { %s }(); return", body)
	if results := fn.Type.Results; results != nil {
		call = fmt.Sprintf("return func() %s { %s }()", f.text[f.Offset(results.Pos()):f.Offset(results.End())], body)
	}
	// The line directives make the compiler blame the entry, and keep the file's own numbers.
	line := f.Line(fn.Body.Lbrace)
	return splice{start, start, fmt.Sprintf("/*line mutant of %[1]s in %[2]s:%[3]d*/ if mutantos.Getenv(%[4]q) == %[1]q { %[5]s }; /*line %[2]s:%[3]d*/",
		r.place, filepath.Base(f.Name()), line, envMutant, call)}, nil
}

func (f sourceFile) functionAround(from, to int) *ast.FuncDecl {
	for _, declaration := range f.syntax.Decls {
		if fn, ok := declaration.(*ast.FuncDecl); ok && fn.Body != nil && f.Offset(fn.Body.Lbrace) < from && to <= f.Offset(fn.Body.Rbrace) {
			return fn
		}
	}
	return nil
}
