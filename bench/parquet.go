package main

import (
	"errors"
	"os"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
)

type storedCustomer struct {
	Index            int64  `parquet:"Index"`
	CustomerID       string `parquet:"Customer Id,dict"`
	FirstName        string `parquet:"First Name,dict"`
	LastName         string `parquet:"Last Name,dict"`
	Company          string `parquet:"Company,dict"`
	City             string `parquet:"City,dict"`
	Country          string `parquet:"Country,dict"`
	Phone1           string `parquet:"Phone 1,dict"`
	Phone2           string `parquet:"Phone 2,dict"`
	Email            string `parquet:"Email,dict"`
	SubscriptionDate int32  `parquet:"Subscription Date,date"`
	Website          string `parquet:"Website,dict"`
}

// asParquet writes the standard input's rows much as pyarrow does by default: with Snappy, in row groups
// of 2²⁰ rows, and with dictionaries until those reach 1 MiB, which is checked every 20,000 rows.
func (r *rig) asParquet(csv input) (input, error) {
	in := input{path: csv.path + ".parquet", sum: csv.sum}
	if _, err := os.Stat(in.path); err == nil {
		return in, nil
	}
	file, err := os.Create(in.path)
	if err != nil {
		return in, err
	}
	writer := parquet.NewGenericWriter[storedCustomer](file, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.MaxRowsPerRowGroup(1<<20), parquet.PageBufferSize(4*20_000), parquet.DictionaryMaxBytes(1<<20),
		// A child's peak memory starts from this process's, so the row group waits on disk.
		parquet.ColumnPageBuffers(parquet.NewFileBufferPool(r.dir, "pages-*")))
	for index := 1; index <= r.rows && err == nil; index++ {
		f := customer(index, 0)
		number, _ := strconv.ParseInt(f[0], 10, 64)
		day, _ := time.Parse(time.DateOnly, f[dateField])
		_, err = writer.Write([]storedCustomer{{number, f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8], f[9], int32(day.Unix() / 86400), f[11]}})
	}
	return in, errors.Join(err, writer.Close(), file.Sync(), file.Close())
}

func parquetLoad(r *rig) ([]figure, error) {
	csv, err := r.input(shape{rows: r.rows})
	if err != nil {
		return nil, err
	}
	in, err := r.asParquet(csv)
	if err != nil {
		return nil, err
	}
	used, baseline, err := r.compare(r.load(in), r.load(csv))
	if err != nil {
		return nil, err
	}
	creating, inferring, err := r.compare(r.loadIntoNewTable(in), r.loadIntoNewTable(csv))
	return []figure{
		timeOver("a load of CSV", used, baseline, 1), timeOver("CSV, if the load creates the table", creating, inferring, 1), peakMemory("its", used, localMemoryMiB),
	}, err
}

func (r *rig) loadIntoNewTable(in input) trial {
	return r.intoCustomers(in.sum, func() (usage, error) { return r.launchLoad(in, "--key", "index").expect(allWritten(in.sum.rows)) }, "DROP TABLE customers")
}
