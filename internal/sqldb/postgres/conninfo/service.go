package conninfo

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strings"
)

// readService returns a service's parameters from the first file that has it.
func readService(service string) (map[string]value, error) {
	paths := serviceFiles()
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if errors.Is(err, fs.ErrNotExist) && path != os.Getenv("PGSERVICEFILE") {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the service file: %w; check PGSERVICEFILE", err)
		}
		values, err := parseService(string(content), service)
		if err != nil {
			return nil, fmt.Errorf("in the service file %s, %w", path, err)
		} else if values != nil {
			return values, nil
		}
	}
	return nil, fmt.Errorf("the service %q is not defined in %s; check service= and PGSERVICE", service, strings.Join(paths, " or "))
}

func serviceFiles() []string {
	paths := []string{os.Getenv("PGSERVICEFILE")}
	if paths[0] == "" {
		paths[0] = filepath.Join(userDirectory(), ".pg_service.conf")
	}
	if system := os.Getenv("PGSYSCONFDIR"); system != "" {
		paths = append(paths, filepath.Join(system, "pg_service.conf"))
	}
	return paths
}

func userDirectory() string {
	if runtime.GOOS == "windows" {
		return filepath.Join(os.Getenv("APPDATA"), "postgresql")
	}
	if home := os.Getenv("HOME"); home != "" {
		return home
	}
	if current, err := user.Current(); err == nil {
		return current.HomeDir
	}
	return "/"
}

// parseService returns nil if the file has no such service.
func parseService(content, service string) (map[string]value, error) {
	var values map[string]value
	for i, line := range strings.Split(content, "\n") {
		line = strings.TrimSpace(line)
		header, isHeader := strings.CutPrefix(line, "[")
		switch {
		case isHeader && values != nil:
			return values, nil
		case isHeader:
			if name, _, _ := strings.Cut(header, "]"); strings.TrimSpace(name) == service {
				values = map[string]value{}
			}
		case values != nil && line != "" && line[0] != '#':
			name, text, isPair := strings.Cut(line, "=")
			name = strings.TrimSpace(name)
			if _, known := keywords[name]; !known || !isPair || name == "service" {
				// The line is not quoted, as it may hold a password.
				return nil, fmt.Errorf("line %d is not a connection parameter such as dbname=sales", i+1)
			}
			if _, repeated := values[name]; !repeated {
				values[name] = value{strings.TrimSpace(text), serviceFile}
			}
		}
	}
	return values, nil
}
