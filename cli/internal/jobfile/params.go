package jobfile

import (
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/internal/jobs"
	"github.com/tranche/tranche/internal/param"
	"github.com/tranche/tranche/internal/urlname"
)

var (
	paramKeys  = []string{"type", "default", "required", "identifying", "secret", "help"}
	paramTypes = map[string]tranche.Type{
		"string": tranche.String, "integer": tranche.Int, "int": tranche.Int, "float": tranche.Float,
		"boolean": tranche.Bool, "bool": tranche.Bool, "date": tranche.Date, "time": tranche.Time, "path": tranche.Path,
	}
	paramName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_-]{0,99}$`)
)

func (f *File) parseParams(section entry) error {
	if section.value.kind != mapping && !section.value.blank {
		return section.mistakef("takes a declaration for each name, such as day: {type: date}")
	}
	variables, bound := map[string]string{}, map[string]string{}
	for _, e := range section.value.entries {
		p, err := f.parseParam(e)
		if err != nil {
			return err
		}
		if variable := param.EnvName(p.Name); p.Role == tranche.Secret {
			if other, taken := variables[variable]; taken {
				return mistakef(e.line, "the secrets %s and %s would both be %s; rename one", other, p.Name, variable)
			}
			variables[variable] = p.Name
		}
		if other, taken := bound[bindName(p.Name)]; taken {
			return mistakef(e.line, "the parameters %s and %s would both be :%s in SQL; rename one", other, p.Name, bindName(p.Name))
		}
		bound[bindName(p.Name)], f.Params = p.Name, append(f.Params, p)
	}
	return nil
}

func (f *File) parseParam(declared entry) (p tranche.Param, err error) {
	switch p.Name = declared.key; {
	case !paramName.MatchString(p.Name):
		return p, mistakef(declared.line, "%q cannot name a parameter; use up to 100 letters, digits, dashes and underscores, with no digit first", p.Name)
	case p.Name == jobs.Target || p.Name == jobs.FilePath:
		return p, mistakef(declared.line, "Tranche has a parameter %s of its own; choose another name", p.Name)
	case declared.value.kind != mapping && !declared.value.blank:
		return p, declared.mistakef("takes a declaration, such as {type: date} or {default: eu}")
	}
	if err := f.checkKeys(declared.value, "a parameter", paramKeys); err != nil {
		return p, err
	}
	switches := map[string]bool{"identifying": true, "required": true}
	for _, e := range declared.value.entries {
		switch e.key {
		case "type":
			p.Type, err = parseType(e)
		case "default":
			p.Default, err = e.text()
			switches["required"] = false
		case "help":
			p.Help, err = e.text()
		}
		if err != nil {
			return p, err
		}
	}
	for _, key := range []string{"identifying", "required", "secret"} {
		if e, given := declared.value.get(key); given {
			if switches[key], err = e.boolean(); err != nil {
				return p, err
			}
		}
	}
	switch p.Required = switches["required"]; {
	case switches["secret"] && p.Default != "":
		return p, mistakef(declared.line, "the secret %s cannot have a default, which would be no secret; set %s", p.Name, param.EnvName(p.Name))
	case switches["secret"]:
		p.Role = tranche.Secret
	case !switches["identifying"]:
		p.Role = tranche.Tuning // each step refuses a change that would shape its data
	}
	if p.Type == tranche.Path && p.Default != "" {
		p.Default = f.resolvePath(p.Default)
	}
	spec := param.Spec{Name: p.Name, Type: param.Type(p.Type), Required: p.Required, Default: p.Default}
	if err := param.Validate([]param.Spec{spec}); err != nil {
		return p, mistakef(declared.line, "%s", strings.NewReplacer("Default", "default", "Required", "required").Replace(err.Error()))
	}
	return p, nil
}

func parseType(e entry) (tranche.Type, error) {
	name, err := e.text()
	t, known := paramTypes[name]
	if err == nil && !known {
		err = e.mistakef("is string, integer, float, boolean, date, time or path, not %q; the nearest is %q", name, nearest(name, slices.Sorted(maps.Keys(paramTypes))))
	}
	return t, err
}

func findParam(params []tranche.Param, name string) (tranche.Param, bool) {
	i := slices.IndexFunc(params, func(p tranche.Param) bool { return p.Name == name })
	if i < 0 {
		return tranche.Param{}, false
	}
	return params[i], true
}

// resolvePath takes a relative path from the file's folder, so that cron and a shell
// in any folder mean the same.
func (f *File) resolvePath(path string) string {
	if filepath.IsAbs(path) || !param.IsFile(path) {
		return urlname.Keep(path)
	}
	return filepath.Join(f.folder, path)
}

// resolveDatabase does the same for a SQLite file, unless a parameter names it: that
// comes from the command line or the environment, like --db.
func (f *File) resolveDatabase(e entry, source string) string {
	if source == "" || strings.HasPrefix(e.value.text, "${") || strings.ContainsAny(source, ":=") {
		return source
	}
	return f.resolvePath(source)
}
