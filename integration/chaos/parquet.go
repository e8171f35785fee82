package main

import (
	"bytes"
	"strings"

	"github.com/parquet-go/parquet-go"
)

// planParquetOnWorkers has one range of rows, so that workers take over from each other within it.
func planParquetOnWorkers(r *round, in input) {
	r.file, r.encode, r.workersMayRead = in.numbered(unreadable, refused), parquetOf, true
	written := r.expect("load", r.file, func(position int) (int, string) {
		return 1 + position, strings.Replace(lineOf(r.file[position]), ",", "\t", 1)
	})
	r.tables = []table{{name: r.name.table("rows"), after: written}}
	r.command = []string{"load", r.name.file(), "--table", r.name.table("rows")}
	r.appendedTo = []string{r.name.table("rows")}
}

func parquetOf(records []record) ([]byte, error) {
	type stored struct{ ID, Name string }
	rows := make([]stored, len(records))
	for i, r := range records {
		rows[i].ID, rows[i].Name, _ = strings.Cut(lineOf(r), ",")
	}
	var file bytes.Buffer
	err := parquet.Write(&file, rows, parquet.MaxRowsPerRowGroup(int64(len(rows)/3+1)), parquet.PageBufferSize(4<<10))
	return file.Bytes(), err
}
