package sim

import (
	"flag"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const defaultSeeds = 2000

var (
	seeds  = flag.Uint64("seeds", defaultSeeds, "how many seeds to simulate")
	replay = flag.Uint64("seed", 0, "simulate only this seed, and print its trace")
)

func TestSimulation(t *testing.T) {
	seen := map[string]int{}
	if *replay != 0 {
		require.NoError(t, simulate(*replay, "", t.Output(), seen))
		return
	}
	for seed := uint64(1); seed <= *seeds; seed++ {
		require.NoError(t, simulate(seed, "", nil, seen), "replay it with: go test ./manager/internal/sim -run Simulation -v -seed %d", seed)
	}
	for _, event := range slices.Sorted(maps.Keys(seen)) {
		t.Logf("%9d %s", seen[event], event)
	}
	if *seeds < defaultSeeds {
		return
	}
	for _, event := range []string{
		"manager killed", "manager frozen", "zombie fenced out", "worker killed", "worker frozen", "broker wiped", "database restarted",
		"chunk lost", "chunk doubled", "chunk repeated", "chunk failed", "chunk fenced out", "chunk sent again", "group split", "chunk divided",
		"reply lost or doubled", "reply ignored", "answer to COMMIT lost", "transaction evicted", "claim stopped by the watermark alone",
		"file resumed with gaps", "keyed input resumed with gaps", "carried spans moved", "altered input refused",
		"part of a counted partition", "part of a range", "nothing left in a range", "reading dropped for a rival's commit",
		"partition resumed from the watermark", "ranges resumed with gaps", "parts joined", "claim stopped by the mark alone",
		"periodic checkpoint COMPLETED", "periodic checkpoint SUBSUMED", "periodic checkpoint ABORTED",
		"savepoint checkpoint COMPLETED", "savepoint checkpoint ABORTED", "final checkpoint COMPLETED",
	} {
		assert.Positive(t, seen[event], "no seed reached %q", event)
	}
}

func TestASeedReplaysExactly(t *testing.T) {
	traces := map[string]bool{}
	for seed := uint64(1); seed <= 20; seed++ {
		var first, second strings.Builder
		require.NoError(t, simulate(seed, "", &first, map[string]int{}))
		require.NoError(t, simulate(seed, "", &second, map[string]int{}))
		require.Equal(t, first.String(), second.String())
		traces[first.String()] = true
	}
	assert.Len(t, traces, 20)
}

func TestEachBrokenRuleIsCaught(t *testing.T) {
	for broken, symptom := range map[sabotage]string{
		fenceTakesNoLock:      "after its fence closed|lost count",
		gateIgnoresEpoch:      "after its fence closed",
		gateBeforeInsert:      "committed twice",
		foldJumpsGaps:         "passed a gap",
		foldDeletesAllRows:    "lost count",
		auditAsksBrokerLast:   "although the ledger had it",
		nothingIsSentAgain:    "stalled",
		firstPartIsRenumbered: "committed twice",
		partNeedNotFollow:     "committed twice|before the ledger covered",
		readingOutlivesRival:  "committed twice|passed a gap",
	} {
		t.Run(string(broken), func(t *testing.T) {
			for seed := uint64(1); seed <= defaultSeeds; seed++ {
				if err := simulate(seed, broken, nil, map[string]int{}); err != nil {
					t.Logf("seed %d, %v", seed, err)
					assert.Regexp(t, symptom, err.Error())
					return
				}
			}
			t.Error("no seed noticed")
		})
	}
}
