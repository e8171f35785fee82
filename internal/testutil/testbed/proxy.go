package testbed

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
)

// Fault is what a Proxy does to a connection.
type Fault int

const (
	// Cut closes both ends.
	Cut Fault = iota + 1
	// Silence drops every byte from then on, and tells neither end when the
	// other closes, as when a cable is pulled.
	Silence
)

// Proxy relays TCP on loopback, and breaks connections when told to.
type Proxy struct {
	url      string
	server   string
	relays   sync.WaitGroup
	unclosed atomic.Int64

	mu       sync.Mutex
	links    []*link
	newcomer Fault
	trap     *trap
}

type trap struct {
	marker []byte
	fault  Fault
	sprung chan struct{}
}

// link is one relayed connection. Its Proxy's mutex guards it.
type link struct {
	client, server net.Conn
	silent         bool
	marked         bool  // the open transaction has sent the trap's marker
	trap           *trap // springs on the server's next answer
}

// NewProxy stands in front of the server at a postgres:// or nats:// URL.
func NewProxy(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	address, err := url.Parse(serverURL)
	require.NoError(t, err)
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	require.NoError(t, err)
	p := &Proxy{server: address.Host}
	address.Host = listener.Addr().String()
	p.url = address.String()

	p.relays.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.relays.Go(func() { p.serve(client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		p.Break(Cut)
		p.relays.Wait()
	})
	return p
}

// URL is the server's URL with the proxy's address in it.
func (p *Proxy) URL() string { return p.url }

// Unclosed counts the connections that neither end has closed.
func (p *Proxy) Unclosed() int { return int(p.unclosed.Load()) }

// Break applies fault to every connection, and to new ones until Restore.
func (p *Proxy) Break(fault Fault) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.newcomer = fault
	for _, l := range p.links {
		l.apply(fault)
	}
}

// Restore lets new connections through. Broken ones stay broken.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.newcomer = 0
}

// LoseCommit lets one PostgreSQL COMMIT through and, in place of the server's
// answer, applies fault to that connection and closes the channel. It picks the
// next transaction that sends the text marker, which may be empty. It cannot
// see into TLS.
func (p *Proxy) LoseCommit(marker string, fault Fault) <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.trap = &trap{[]byte(marker), fault, make(chan struct{})}
	for _, l := range p.links {
		l.marked = false
	}
	return p.trap.sprung
}

func (p *Proxy) serve(client net.Conn) {
	server, err := (&net.Dialer{Timeout: timeout}).DialContext(context.Background(), "tcp", p.server)
	if err != nil {
		_ = client.Close()
		return
	}
	l := &link{client: client, server: server}
	p.mu.Lock()
	p.links = append(p.links, l)
	l.apply(p.newcomer)
	p.mu.Unlock()

	p.unclosed.Add(1)
	defer p.unclosed.Add(-1)
	p.relays.Go(func() { p.relay(l, client, server, func(sent []byte) { p.watchRequest(l, sent) }) })
	p.relay(l, server, client, func([]byte) { l.springTrap() })
}

func (p *Proxy) relay(l *link, from, to net.Conn, watch func([]byte)) {
	buffer := make([]byte, 64<<10)
	for {
		n, err := from.Read(buffer)
		p.mu.Lock()
		if n > 0 && !l.silent {
			watch(buffer[:n])
		}
		silent := l.silent
		p.mu.Unlock()
		if err == nil && !silent {
			_, err = to.Write(buffer[:n])
		}
		if err != nil {
			if !silent {
				l.apply(Cut)
			}
			return
		}
	}
}

// watchRequest relies on a client's waiting for an answer before it sends COMMIT or
// ROLLBACK, which therefore arrive whole, alone or at the end of a script.
func (p *Proxy) watchRequest(l *link, sent []byte) {
	if p.trap == nil {
		return
	}
	l.marked = l.marked || bytes.Contains(sent, p.trap.marker)
	switch {
	case bytes.HasSuffix(sent, []byte("COMMIT\x00")):
		if l.marked {
			l.trap, p.trap = p.trap, nil
		}
	case bytes.HasSuffix(sent, []byte("ROLLBACK\x00")):
		l.marked = false
	}
}

func (l *link) springTrap() {
	if l.trap != nil {
		l.apply(l.trap.fault)
		close(l.trap.sprung)
		l.trap = nil
	}
}

func (l *link) apply(fault Fault) {
	switch fault {
	case Cut:
		_, _ = l.client.Close(), l.server.Close() // either may be closed already
	case Silence:
		l.silent = true
	}
}
