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

// asParquet writes the standard input's rows as pyarrow does by default: with Snappy, in row
// groups of 2²⁰ rows and pages of 1 MiB, and with dictionaries until those reach 1 MiB.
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
		parquet.MaxRowsPerRowGroup(1<<20), parquet.PageBufferSize(1<<20), parquet.DictionaryMaxBytes(1<<20))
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
	return []figure{timeOver("a load of CSV", used, baseline, 1), peakMemory("its", used, localMemoryMiB)}, err
}
