package doris

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/connector"
	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/testutil/fakedoris"
)

func TestATableHasOneName(t *testing.T) {
	const name = "doris://fe:8030/db/t"
	for _, url := range []string{"doris://u@fe/db", "doris://v:hush@FE:8030/db/?tls=true&hosts=a,b&batch-size=1MiB"} {
		for _, table := range []string{"t", name} {
			got, err := Server{}.Qualify(url, table)
			require.NoError(t, err)
			assert.Equal(t, name, got)
		}
	}
	_, err := Server{}.Qualify("doris://u@fe/other", name)
	assert.ErrorIs(t, err, errs.ErrRefused)
}

func TestABadURLIsNotQuoted(t *testing.T) {
	for _, url := range []string{
		"", "doris://fe/db", "doris://u:hush@fe", "doris://u:hush@fe/db/t", "doris://u:hush%@fe/db", "doris://u:hush/x@fe/db", "doris://u:x@hush/y?z@fe/db", "doris://u:x@hush/y#@fe/db",
		"doris://u@fe/db?password=hush", "doris://u@fe/db?tls=hush", "doris://u@fe/db?batch-size=1GB", "doris://u@fe/db?hosts=a&hosts=b", "doris://u@fe/db?loaded=l&resend=l",
	} {
		_, err := Server{}.Qualify(url, "t")
		require.ErrorIs(t, err, errs.ErrUsage, url)
		assert.NotContains(t, err.Error(), "hush")
	}
	for _, table := range []string{"db.t", "{name}", "../x", "doris://u:hush@fe/db/t"} {
		_, err := Server{}.Qualify("doris://u@fe/db", table)
		require.ErrorIs(t, err, errs.ErrUsage, table)
		assert.NotContains(t, err.Error(), "hush")
	}
}

// This sends nothing.
func TestWhereARedirectMayLead(t *testing.T) {
	a, err := parseAddress("doris://u:hush@fe.test/db?tls=true&hosts=be.test,192.0.2.0/25,*.doris.test", "t")
	require.NoError(t, err)
	for location, want := range map[string]string{
		"https://u:hush@fe.test:8040/x?y":  "https://fe.test:8040/x?y",
		"https://u:hush/#%@BE.test:8040/x": "https://BE.test:8040/x",
		"https://192.0.2.7/x":              "https://192.0.2.7/x",
		"https://be1.doris.test/x":         "https://be1.doris.test/x",
		"/x":                               "https://fe.test:8030/x",
		"https://u:hush@192.0.2.200/x":     "add hosts=192.0.2.200 to",
		"https://notdoris.test/x":          "add hosts=notdoris.test to",
		"http://u:hush@be.test/x":          "from HTTPS to HTTP",
		"https://u:hush@be.test:port/":     "no HTTP address",
		"ftp://be.test/":                   "no HTTP address",
		"":                                 "no HTTP address",
	} {
		if to, err := a.follow(a.endpoint(), location); strings.HasPrefix(want, "https") {
			require.NoError(t, err)
			assert.Equal(t, want, to.String())
		} else {
			require.ErrorContains(t, err, want)
			assert.NotContains(t, err.Error(), "hush")
		}
	}
}

func TestABadRedirectFailsTheBatchAndShowsNoPassword(t *testing.T) {
	b := newBed(t)
	b.server.Plan(fakedoris.BadLocation)
	err := b.start().send()
	require.ErrorContains(t, err, "no HTTP address")
	assert.NotContains(t, err.Error(), "hush")

	m := b.launch("")
	m.sender.(*sender).hosts = nil
	require.ErrorContains(t, m.send(), "add hosts="+b.server.BackendHost())
	b.holds()
	b.launch("").completes(all...)
}

func TestWhyATableCannotBeDescribed(t *testing.T) {
	server := fakedoris.With(t, "t", fakedoris.NewMemory("n INT"))
	describe := func(url, table string) error {
		_, err := Server{}.Describe(t.Context(), connector.Remote{URL: url, Name: table})
		return err
	}
	for want, err := range map[string]error{
		"create it there":    describe(server.URL(), "missing"),
		"check the password": describe(strings.Replace(server.URL(), "hush", "wrong", 1), "t"),
		"404 Not Found":      describe(strings.Replace(server.URL(), "/db", "/other", 1), "t"),
	} {
		assert.ErrorIs(t, err, errs.ErrRefused)
		assert.ErrorContains(t, err, want)
	}
	err := describe(server.URL()+"&tls=true", "t")
	assert.ErrorIs(t, err, errs.ErrUnreachable)
	assert.NotErrorIs(t, err, errs.ErrRefused)
}
