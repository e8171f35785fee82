// Package relay puts a server on loopback at a distance, and counts what passes.
package relay

import (
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// A Relay forwards TCP connections, each byte after a delay. It does not limit the bandwidth.
type Relay struct {
	url, server string
	oneWay      time.Duration
	stop        context.CancelFunc
	running     sync.WaitGroup

	roundTrips, bytes atomic.Int64
}

// Start stands in front of the server at a URL, which then answers roundTrip later.
func Start(ctx context.Context, serverURL string, roundTrip time.Duration) (*Relay, error) {
	address, err := url.Parse(serverURL)
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	r := &Relay{server: address.Host, oneWay: roundTrip / 2}
	address.Host = listener.Addr().String()
	r.url = address.String()
	ctx, r.stop = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	r.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			r.running.Go(func() { r.serve(ctx, client) })
		}
	})
	return r, nil
}

// URL is the server's, with the relay's address in it.
func (r *Relay) URL() string { return r.url }

// RoundTrips counts, over all connections, TCP's handshakes and the times that a server has
// begun to answer.
func (r *Relay) RoundTrips() int { return int(r.roundTrips.Load()) }

// Bytes counts those that have passed in either direction.
func (r *Relay) Bytes() int64 { return r.bytes.Load() }

// Close ends every connection.
func (r *Relay) Close() {
	r.stop()
	r.running.Wait()
}

func (r *Relay) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	r.roundTrips.Add(1)
	time.Sleep(2 * r.oneWay) // the handshake, which loopback has already made
	server, err := new(net.Dialer).DialContext(ctx, "tcp", r.server)
	if err != nil {
		return
	}
	hangUp := func() { _, _ = client.Close(), server.Close() }
	defer context.AfterFunc(ctx, hangUp)()
	var asked atomic.Bool
	var directions sync.WaitGroup
	directions.Go(func() { r.forward(client, server, hangUp, func() { asked.Store(true) }) })
	r.forward(server, client, hangUp, func() {
		if asked.Swap(false) {
			r.roundTrips.Add(1)
		}
	})
	directions.Wait()
}

type packet struct {
	data []byte
	due  time.Time
}

// forward calls seen for each read, and hangUp once all that was read is delivered.
func (r *Relay) forward(from, to net.Conn, hangUp, seen func()) {
	const packetsInFlight = 256
	packets := make(chan packet, packetsInFlight)
	r.running.Go(func() {
		defer close(packets)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			seen()
			r.bytes.Add(int64(n))
			packets <- packet{append([]byte(nil), buffer[:n]...), time.Now().Add(r.oneWay)}
		}
	})
	for p := range packets {
		time.Sleep(time.Until(p.due))
		if _, err := to.Write(p.data); err != nil {
			hangUp()
		}
	}
	hangUp()
}
