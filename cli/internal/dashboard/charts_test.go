package dashboard

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/tranche/tranche/internal/admin/report"
	"github.com/tranche/tranche/internal/store/history"
)

func TestGauge(t *testing.T) {
	steps := []history.StepProgress{{Committed: 1200, Watermark: 1000, Total: 1500}}
	samples := []history.Sample{{Seconds: 10, Records: 1000}, {Seconds: 15, Records: 1100}, {Seconds: 20, Records: 1200}}
	running := report.Summary{State: report.Running}
	assert.Equal(t, gauge{Done: 1200, Watermark: 1000, Total: 1500, Rate: 20, Live: true, Left: 15}, gaugeOf(running, steps, samples))
	assert.Equal(t, gauge{Done: 1200, Watermark: 1000, Total: 1500, Rate: 60}, gaugeOf(report.Summary{State: report.Dead}, steps, samples))
	assert.Zero(t, gaugeOf(running, append(steps, history.StepProgress{Committed: 5}), nil).Total, "one step's size is not known")
	assert.InDelta(t, 99.9, gauge{Total: 1e6}.Percent(1e6-1), 0)
}

func TestPlot(t *testing.T) {
	p := plotOf([]history.Sample{{Seconds: 1, Records: 380}, {Seconds: 2, Records: 380}, {Seconds: 4, Records: 780}, {Seconds: 4.01, Records: 900}})
	assert.Equal(t, "M0,5.0L12.50,5.0L37.50,100.0L75.00,50.0H100", p.Line)
	assert.Equal(t, [3]float64{400, 200, 0}, p.Rates)
	assert.Equal(t, [3]float64{0, 2, 4}, p.Times)
	assert.Empty(t, plotOf([]history.Sample{{}, {}}).Line)
	assert.Equal(t, "M0,100.0L25.00,100.0L75.00,100.0H100", plotOf([]history.Sample{{Seconds: 1}, {Seconds: 2}}).Line)
}

func TestChunkMap(t *testing.T) {
	m := mapOf(history.StepProgress{FirstChunk: 2, Chunks: "crcof"})
	assert.Equal(t, []cell{{1, "committed"}, {2, "committed"}, {3, "resent"}, {4, "ahead"}, {5, "open"}, {6, "failed"}}, m.Cells)
	assert.EqualValues(t, 3, m.Oldest)
	assert.Equal(t, cell{900, "open"}, mapOf(history.StepProgress{FirstChunk: 900, Chunks: "o"}).Cells[40])
}

func TestRate(t *testing.T) {
	for n, want := range map[float64]string{0: "0", 0.004: "0", 2.5: "2.5", 999: "999", 999.7: "1k", 12345: "12.3k", 2e6: "2M"} {
		assert.Equal(t, want, rate(n))
	}
}
