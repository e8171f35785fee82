package tranche_test

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var update = flag.Bool("update", false, "rewrite testdata/api.txt")

// TestPublicAPI makes every change to the API deliberate. A line may be added to
// the list, but once it is released it may never change or go.
func TestPublicAPI(t *testing.T) {
	const golden, budget = "testdata/api.txt", 200
	lines := publicAPI(t)
	listing := strings.Join(lines, "\n") + "\n"
	if *update {
		require.NoError(t, os.WriteFile(golden, []byte(listing), 0o644))
	}
	want, err := os.ReadFile(golden)
	require.NoError(t, err)
	assert.Equal(t, string(want), listing, "if the change is meant, run: go test . -run TestPublicAPI -update")

	kinds := map[string]int{}
	for _, line := range lines {
		kinds[strings.Fields(line)[1]]++
	}
	t.Log(kinds)
	assert.Less(t, kinds["type"]+kinds["func"]+kinds["method"], budget, "exported types, functions and methods")
}

// publicAPI returns a line for each exported name of each importable package.
func publicAPI(t *testing.T) (lines []string) {
	require.NoError(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		switch name := filepath.Base(path); {
		case err != nil:
			return err
		case entry.IsDir() && (name == "internal" || name == "testdata" || path != "." && name[0] == '.'):
			return filepath.SkipDir
		case !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil || file.Name.Name == "main" || !ast.FileExports(file) {
			return err
		}
		for _, declaration := range file.Decls {
			for _, line := range describe(declaration) {
				lines = append(lines, file.Name.Name+": "+line)
			}
		}
		return nil
	}))
	slices.Sort(lines)
	return slices.Compact(lines)
}

func describe(declaration ast.Decl) (lines []string) {
	switch d := declaration.(type) {
	case *ast.FuncDecl:
		if d.Recv == nil {
			return []string{"func " + d.Name.Name + signature(d.Type)}
		}
		if receiver := types.ExprString(d.Recv.List[0].Type); ast.IsExported(strings.TrimPrefix(receiver, "*")) {
			return []string{fmt.Sprintf("method (%s) %s%s", receiver, d.Name, signature(d.Type))}
		}
	case *ast.GenDecl:
		for _, spec := range d.Specs {
			switch s := spec.(type) {
			case *ast.ValueSpec:
				for _, name := range s.Names {
					lines = append(lines, d.Tok.String()+" "+name.Name)
				}
			case *ast.TypeSpec:
				lines = append(lines, describeType(s)...)
			}
		}
	}
	return lines
}

func describeType(s *ast.TypeSpec) (lines []string) {
	head := "type " + s.Name.Name + listOf("[", s.TypeParams, "]")
	switch t := s.Type.(type) {
	case *ast.StructType:
		for _, field := range t.Fields.List {
			if len(field.Names) == 0 {
				lines = append(lines, fmt.Sprintf("field %s embeds %s", s.Name, typeText(field.Type)))
			}
			for _, name := range field.Names {
				lines = append(lines, fmt.Sprintf("field %s.%s %s", s.Name, name, typeText(field.Type)))
			}
		}
		return append(lines, head+" struct")
	case *ast.InterfaceType:
		for _, method := range t.Methods.List {
			text := "embeds " + typeText(method.Type)
			if function, ok := method.Type.(*ast.FuncType); ok {
				text = method.Names[0].Name + signature(function)
			}
			lines = append(lines, fmt.Sprintf("method (%s) %s", s.Name, text))
		}
		return append(lines, head+" interface")
	default:
		return []string{head + " " + typeText(t)}
	}
}

// typeText leaves out the names of parameters, which may change.
func typeText(t ast.Expr) string {
	if function, ok := t.(*ast.FuncType); ok {
		return "func" + signature(function)
	}
	return types.ExprString(t)
}

func signature(f *ast.FuncType) string {
	return listOf("[", f.TypeParams, "]") + listOf("(", f.Params, ")") + listOf(" (", f.Results, ")")
}

func listOf(opening string, list *ast.FieldList, closing string) string {
	if list == nil {
		return ""
	}
	var each []string
	for _, field := range list.List {
		each = append(each, slices.Repeat([]string{typeText(field.Type)}, max(1, len(field.Names)))...)
	}
	return opening + strings.Join(each, ", ") + closing
}
