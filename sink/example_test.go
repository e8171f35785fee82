package sink_test

import (
	"context"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/tranche/tranche"
	"github.com/tranche/tranche/chunk"
	"github.com/tranche/tranche/cli"
	"github.com/tranche/tranche/sink"
	"github.com/tranche/tranche/source"
)

func ExampleHTTP() {
	type Order struct {
		ID    string `json:"id"`
		Cents int    `json:"cents"`
	}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		fmt.Print(r.Header.Get("Idempotency-Key"), " ")
		_, _ = io.Copy(os.Stdout, r.Body)
	}))
	defer server.Close()

	writer := sink.HTTP[Order]{URL: server.URL, MaxItems: 1, Key: func(o Order) string { return "order-" + o.ID }}

	// In a job, the workers make this call.
	if err := writer.Write(context.Background(), &chunk.Batch[Order]{Items: []Order{{"a1", 250}, {"a2", 999}}}); err != nil {
		fmt.Println(err)
	}
	// Output:
	// order-a1 {"id":"a1","cents":250}
	// order-a2 {"id":"a2","cents":999}
}

type Payment struct {
	Account, Payee string
	Cents          int64
}

// runJob writes the payments with the writer that is made for a folder, and prints the files there.
func runJob(newWriter func(folder string) chunk.Writer[Payment], payments ...Payment) {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Panic(err)
	}
	defer os.RemoveAll(folder) //nolint:errcheck // a temporary folder
	reader := source.Func[Payment](func(_ context.Context, emit func(Payment) error) error {
		for _, payment := range payments {
			if err := emit(payment); err != nil {
				return err
			}
		}
		return nil
	})
	job := tranche.Job{Name: "pay", Steps: func(tranche.Params) ([]tranche.Step, error) {
		return []tranche.Step{tranche.ChunkStep[Payment, Payment]{Name: "write", Reader: reader, Writer: newWriter(folder), SkipLimit: "1"}}, nil
	}}
	cli.App{Jobs: []tranche.Job{job}, Stdout: io.Discard}.Run(context.Background(), []string{"run", "pay", "--db", filepath.Join(folder, "pay.db")})
	paths, _ := filepath.Glob(filepath.Join(folder, "*.txt"))
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		fmt.Printf("%s:\n%s", filepath.Base(path), text)
	}
}

// fixedWidth relies on fmt, which pads a short value and lets a long one overflow.
func fixedWidth(width int, format string, values ...any) (string, error) {
	line := fmt.Sprintf(format, values...)
	if utf8.RuneCountInString(line) != width || strings.ContainsAny(line, "\r\n") {
		return "", fmt.Errorf("a value does not fit its field in %q", line)
	}
	return line + "\n", nil
}

// A payee that is too long is cut, by the precision in %-10.10s. An account that is too
// long rejects its payment, which is then not in the trailer's totals either.
func ExampleText_fixedWidth() {
	runJob(func(folder string) chunk.Writer[Payment] {
		return sink.Text[Payment]{
			Path: filepath.Join(folder, "bank.txt"),
			Render: func(p Payment) (string, error) {
				return fixedWidth(25, "D%-6s%-10.10s%08d", p.Account, p.Payee, p.Cents)
			},
			Sums: func(p Payment) map[string]int64 { return map[string]int64{"cents": p.Cents} },
			Footer: func(_ context.Context, count int64, sums map[string]int64) (string, error) {
				return fixedWidth(25, "T%08d%016d", count, sums["cents"])
			},
		}
	}, Payment{"DE01", "Zoë", 250}, Payment{"DE0123456", "Max", 70}, Payment{"FR02", "Bartholomew Ltd", 1000})
	// Output:
	// bank.txt:
	// DDE01  Zoë       00000250
	// DFR02  Bartholome00001000
	// T000000020000000000001250
}

func ExampleRoute() {
	type Refund struct {
		Account string
		Cents   int64
	}
	toRefund := func(p Payment) (Refund, error) { return Refund{p.Account, -p.Cents}, nil }
	direction := func(p Payment) string {
		if p.Cents < 0 {
			return "back"
		}
		return "out"
	}
	runJob(func(folder string) chunk.Writer[Payment] {
		payments := sink.File[Payment]{Path: filepath.Join(folder, "payments.txt"), Format: "csv"}
		refunds := sink.File[Refund]{Path: filepath.Join(folder, "refunds.txt"), Format: "csv"}
		return sink.Route(direction, map[string]chunk.Writer[Payment]{
			"out":  payments,
			"back": sink.Map(toRefund, refunds),
		})
	}, Payment{"DE01", "Zoë", 250}, Payment{"DE02", "Max", -70}, Payment{"FR03", "Léa", 1000})
	// Output:
	// payments.txt:
	// account,payee,cents
	// DE01,Zoë,250
	// FR03,Léa,1000
	// refunds.txt:
	// account,cents
	// DE02,70
}
