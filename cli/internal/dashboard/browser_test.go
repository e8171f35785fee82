package dashboard

import (
	"context"
	"fmt"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/testutil/testbed"
)

func findBrowser(t *testing.T) string {
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	require.FailNow(t, "the dashboard's tests need a browser: install chromium or Google Chrome, and put it on PATH")
	return ""
}

type tab struct {
	t   *testing.T
	ctx context.Context
}

// openTab starts a browser. Any script error or breach of the content policy
// fails the test.
func openTab(t *testing.T) tab {
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(findBrowser(t)), chromedp.WindowSize(1280, 900),
		chromedp.DisableGPU, chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.WSURLReadTimeout(testTimeout))
	ctx, endTime := context.WithTimeout(context.Background(), 4*testTimeout)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, endTab := chromedp.NewContext(ctx)
	var listening sync.WaitGroup
	t.Cleanup(func() { endTab(); endBrowser(); endTime(); listening.Wait() })
	require.NoError(t, chromedp.Do(ctx))
	messages := chromedp.Console(ctx)
	listening.Go(func() {
		for message, err := range messages {
			if err == nil && message.Source != "network" && (message.IsException() || message.Type == chromedp.ConsoleError) {
				t.Errorf("the page complains: %s", message)
			}
		}
	})
	return tab{t, ctx}
}

func (b tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	require.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func (b tab) click(selector string) { b.t.Helper(); b.do(chromedp.Click(chromedp.CSS(selector))) }

func (b tab) holds(expression string) {
	b.t.Helper()
	yes, err := chromedp.Run(b.ctx, chromedp.Evaluate[bool](expression))
	require.NoError(b.t, err)
	assert.True(b.t, yes, expression)
}

// shows waits until the element's visible text has all the parts.
func (b tab) shows(selector string, parts ...string) {
	b.t.Helper()
	require.EventuallyWithT(b.t, func(c *assert.CollectT) {
		text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string](fmt.Sprintf(`document.querySelector(%q).innerText`, selector)))
		require.NoError(c, err)
		for _, part := range parts {
			assert.Contains(c, text, part)
		}
	}, testTimeout, 2*poll, selector)
	b.holds(`document.getElementById("injected") === null`)
}

func TestAnOperatorWatchesStopsAndAbandons(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.Postgres(t))
	config := r.config
	config.Token = "sesame"
	web := httptest.NewServer(New(config))
	t.Cleanup(web.Close)
	address := "http://ann:sesame@" + web.Listener.Addr().String()
	b := openTab(t)
	b.do(chromedp.Navigate(address))
	b.shows("#executions", "No job has run")

	// From here on, the page must keep up without being loaded again.
	require.Equal(t, "FAILED", r.start(markup, markup, "0", 0)())
	b.shows(".card.failed", markup, "refused "+markup)
	wait := r.start(markup, markup, "2", 11)
	b.shows(`.card[href="/executions/2"]`, "label="+markup)
	b.click(".card")

	b.shows("#notice", "Nothing is being committed", "chunk 9 (", "has held it")
	b.shows("h1", markup, "#2", "stuck")
	b.shows("#written", "8")
	b.shows(".meter", "Watermark 10")
	b.shows("#steps", markup, "started")
	b.shows("#rejects", "notes.csv:4", "refused "+markup, `3,bad <img id=injected src=x>\u202e\x1b`)
	b.shows("#attempts", "#1", "failed", markup)
	b.shows("#parameters", markup)
	b.shows("#workers", "chunk 9")
	b.holds(`document.querySelector("#chunks .oldest").title === "Chunk 9: open"`)
	b.holds(`document.querySelector("#throughput .trace").getBBox().height > 50`)
	b.do(chromedp.EmulateViewport(375, 700))
	b.holds(`document.documentElement.scrollWidth <= 375`)
	b.do(chromedp.EmulateViewport(1280, 900), chromedp.Navigate(address+"/workers"))
	b.shows("#workers", markup+" #2 chunk 9")
	b.click("#workers a")

	b.shows("#stop", "Stop")
	b.click("#stop")
	b.shows("dialog[open]", "Stop execution 2?")
	b.click("#cancel")
	assert.Equal(t, report.Stuck, call[report.Report](r, "GET", "/executions/2").State)
	b.click("#stop")
	b.click("#proceed")
	b.shows("h1", "stopp")
	assert.Equal(t, "STOPPED", wait())
	assert.Equal(t, "savepoint", testbed.Get[string](t, r.config.Reader.Store.Repository(), `SELECT stop_request FROM tranche_execution WHERE job_execution_id = 2`))
	b.shows(`[data-action="restart"] code`, "tranche restart 2 --db postgres://ann@db/my%20shop")
	b.shows("body:not(:has(dialog[open])) h1", "stopped")
	b.shows("#checkpoints", "savepoint")

	b.click("#abandon")
	b.shows("dialog[open]", "Abandon instance 1?", "never be resumed")
	b.click("#proceed")
	b.shows("h1", "abandoned")
	assert.Equal(t, report.Abandoned, call[report.Report](r, "GET", "/executions/2").State)

	b.do(chromedp.Navigate(address), chromedp.SendKeys(chromedp.CSS(`[name="job"]`), markup), chromedp.SendKeys(chromedp.CSS(`[name="status"]`), "f"))
	b.click("form button")
	b.shows("#executions:not(:has(.abandoned))", "failed", markup)
	b.holds(fmt.Sprintf(`document.querySelector('[name="job"]').value === %q`, markup))

	web.Close()
	b.shows("#offline:not([hidden])", "Not updated since")
}
