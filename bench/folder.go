package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

const rowsPerFile = 10

// dropFiles writes the files from one number up to another, whose ids follow on.
func (r *rig) dropFiles(from, to int) error {
	for number := from; number < to; number++ {
		var text strings.Builder
		text.WriteString("id,name\n")
		for id := number * rowsPerFile; id < (number+1)*rowsPerFile; id++ {
			fmt.Fprintf(&text, "%d,person %[1]d\n", id)
		}
		if err := os.WriteFile(filepath.Join(r.scratch(), fmt.Sprintf("%07d.csv", number)), []byte(text.String()), 0o600); err != nil {
			return err
		}
	}
	return nil
}

// addFiles times the run that finds new files in a folder whose first ones are in.
func (r *rig) addFiles(old, added int) (usage, error) {
	if old == 0 {
		if err := r.reset("CREATE TABLE people (id bigint, name text)"); err != nil {
			return usage{}, err
		}
	}
	if err := r.dropFiles(old, old+added); err != nil {
		return usage{}, err
	}
	used, err := r.launch(r.tranche, "load", "*.csv", "--table", "people", "--new-files", "--db", r.db).expect(allWritten(added * rowsPerFile))
	if err != nil {
		return used, err
	}
	return used, r.checkPeople((old + added) * rowsPerFile)
}

// dropFolder loads a hundredth as many files as -rows, each by itself, and then one more.
func dropFolder(r *rig) ([]figure, error) {
	files := r.rows / 100
	var alone, oneMore usage
	many, few, err := r.compare(func() (used usage, err error) {
		if used, err = r.addFiles(0, files); err == nil {
			oneMore, err = r.addFiles(files, 1)
		}
		return used, err
	}, func() (_ usage, err error) {
		if alone, err = r.addFiles(0, 1); err != nil {
			return usage{}, err
		}
		return r.addFiles(0, files/10)
	})
	return []figure{
		timeOver("a tenth of the files", many, few, 10),
		{label: "time for each new file", unit: "ms", value: many.wall.Seconds() * 1000 / float64(files)},
		timeOver("the one new file alone", oneMore, alone, 0),
		{label: "time that the old files add", unit: "s", value: (oneMore.wall - alone.wall).Seconds(), atMost: 2},
	}, err
}
