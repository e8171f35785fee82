package listen_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/listen"
)

func TestLoopbackNeedsNoCredential(t *testing.T) {
	for text, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "LocalHost:1": "127.0.0.1:1", "127.0.0.2:0": "127.0.0.2:0", "[::1]:80": "[::1]:80",
	} {
		address, err := listen.Parse(text)
		require.NoError(t, err, text)
		assert.Equal(t, want, address.String())
		assert.NoError(t, address.Check(false, ""), text)
	}
}

func TestOtherAddressesNeedOne(t *testing.T) {
	for _, text := range []string{"0.0.0.0:80", "[::]:80", "192.0.2.1:80", "host.example:80", "127.0.0.1.example:80", "0:80"} {
		address, err := listen.Parse(text)
		require.NoError(t, err, text)
		err = address.Check(false, "set one")
		assert.ErrorIs(t, err, errs.ErrUsage, text)
		assert.ErrorContains(t, err, "set one")
		assert.NoError(t, address.Check(true, ""), text)
	}
}

func TestMalformedAddresses(t *testing.T) {
	for _, text := range []string{"", "localhost", "65536", "-1", "::1", "http://localhost:80", "host:http"} {
		_, err := listen.Parse(text)
		assert.ErrorIs(t, err, errs.ErrUsage, text)
	}
}
