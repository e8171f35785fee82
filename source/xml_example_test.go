package source_test

import (
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
)

// xmlElements reads the elements of one name from a file of any size. The manager only finds
// them, and workers unmarshal them. Each is sent as it is in the file, with its line, so a
// restart can recognize it, and a bad one is named and stored as a reject.
type xmlElements[T any] struct{ Path, Name string }

func (x xmlElements[T]) Read(_ context.Context, feed *chunk.Feed[T]) error {
	file, err := os.Open(x.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := feed.Header(chunk.Header{Source: x.Path}); err != nil {
		return err
	}
	for decoder := xml.NewDecoder(file); ; {
		start := decoder.InputOffset()
		line, _ := decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) { // a file that is cut short gives another error
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", x.Path, err)
		}
		if element, ok := token.(xml.StartElement); !ok || element.Name.Local != x.Name {
			continue
		}
		if err := decoder.Skip(); err != nil {
			return fmt.Errorf("%s: %w", x.Path, err)
		}
		raw := make([]byte, decoder.InputOffset()-start)
		if _, err := file.ReadAt(raw, start); err != nil {
			return err
		}
		if err := feed.Raw(chunk.Record{Bytes: raw, Line: int64(line)}); err != nil {
			return err
		}
	}
}

func (xmlElements[T]) Decode(context.Context, chunk.Header) (func(raw []byte) (T, error), error) {
	return func(raw []byte) (item T, err error) {
		err = xml.Unmarshal(raw, &item)
		return item, err
	}, nil
}

// XML needs a reader of one's own, as its records need not be lines. The job fails at a bad
// element, and resumes once that is fixed.
func Example_xml() {
	type Trade struct {
		ISIN     string `xml:"isin,attr"`
		Quantity int    `xml:"quantity"`
	}
	const trades = `<?xml version="1.0"?>
<trades>
  <trade isin="XS01"><quantity>5</quantity></trade>
  <trade isin="XS02">
    <quantity>ten</quantity>
  </trade><trade isin="XS03"><quantity>15</quantity></trade>
</trades>`
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	in, out := filepath.Join(folder, "trades.xml"), filepath.Join(folder, "trades.csv")

	job := tranche.Job{Name: "trades", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[Trade, Trade]{
			Name: "convert", Reader: xmlElements[Trade]{Path: in, Name: "trade"}, Writer: sink.File[Trade]{Path: out}, ChunkSize: 1,
		}}, nil
	}}
	for _, text := range []string{trades, strings.Replace(trades, "ten", "10", 1)} {
		if err := os.WriteFile(in, []byte(text), 0o600); err != nil {
			log.Panic(err)
		}
		var messages strings.Builder
		app := cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard, Stderr: &messages}
		code := app.Run(context.Background(), []string{"run", "trades", "--db", filepath.Join(folder, "trades.db")})
		fmt.Println("exit code", code, regexp.MustCompile(`trades.xml line \d+`).FindAllString(messages.String(), 1))
	}
	written, _ := os.ReadFile(out)
	fmt.Print(string(written))
	// Output:
	// exit code 1 [trades.xml line 4]
	// exit code 0 []
	// isin,quantity
	// XS01,5
	// XS02,10
	// XS03,15
}
