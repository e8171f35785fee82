package relay

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestRoundTripsAreDelayedAndCounted(t *testing.T) {
	echo, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer echo.Close()
	go func() {
		if conn, err := echo.Accept(); err == nil {
			_, _ = io.Copy(conn, conn)
			_ = conn.Close()
		}
	}()
	const roundTrip = 10 * time.Millisecond
	r, err := Start(t.Context(), "echo://"+echo.Addr().String(), roundTrip)
	require.NoError(t, err)
	defer r.Close()

	began := time.Now()
	conn, err := new(net.Dialer).DialContext(t.Context(), "tcp", strings.TrimPrefix(r.URL(), "echo://"))
	require.NoError(t, err)
	defer conn.Close()
	for _, word := range []string{"one", "two", "six"} {
		_, err := io.WriteString(conn, word)
		require.NoError(t, err)
		answer := make([]byte, len(word))
		_, err = io.ReadFull(conn, answer)
		require.NoError(t, err)
		assert.Equal(t, word, string(answer))
	}
	assert.Equal(t, 4, r.RoundTrips())
	assert.EqualValues(t, 18, r.Bytes())
	assert.GreaterOrEqual(t, time.Since(began), 4*roundTrip)
}
