package postgres

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net"
	"reflect"
	"slices"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/lib/pq"

	"github.com/tranche/tranche/internal/errs"
	"github.com/tranche/tranche/internal/sqldb"
)

const (
	// userConnectTimeout leaves a user's connector time to fetch a token or a certificate.
	userConnectTimeout = 30 * time.Second
	// maxWrappers ends the search in one that refers to itself.
	maxWrappers = 32
)

// A userConnector gets its sessions from a user's connector. Statements go through any wrappers
// around them. Scripts, COPY and the closing of a dead socket need the driver's own
// connection, which database/sql has no way to ask for, so reflection finds it.
type userConnector struct{ driver.Connector }

func (u userConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := u.connectInTime(ctx)
	if err != nil {
		return nil, err
	}
	var guarded *sqldb.GuardedConn
	session, err := adopt(opened, func(err error) { guarded.Doom(err) })
	if err != nil {
		return nil, errs.Refuse(errors.Join(err, opened.Close()))
	}
	guarded = sqldb.Guard(session, Dialect{}, session.sockets.close)
	return guarded, nil
}

// connectInTime does not count on the connector to heed its context, as lib/pq's does not.
func (u userConnector) connectInTime(ctx context.Context) (driver.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, userConnectTimeout)
	defer cancel()
	type result struct {
		conn driver.Conn
		err  error
	}
	done := make(chan result)
	go func() {
		conn, err := u.Connector.Connect(ctx)
		select {
		case done <- result{conn, err}:
		case <-ctx.Done():
			if err == nil {
				_ = conn.Close() // nobody has used it
			}
		}
	}()
	select {
	case r := <-done:
		return r.conn, r.err
	case <-ctx.Done():
		return nil, fmt.Errorf("the connector gave no connection in time: %w", ctx.Err())
	}
}

func adopt(opened driver.Conn, doom func(error)) (*conn, error) {
	found := driversIn(reflect.ValueOf(opened), maxWrappers)
	if len(found) != 1 {
		return nil, fmt.Errorf("the connector's %T has %d connections of lib/pq or pgx/v5/stdlib in its fields, and Tranche needs exactly one, for COPY "+
			"and to interrupt it: use one of those drivers, and a wrapper that keeps it in a driver.Conn field", opened, len(found))
	}
	outer, ok := opened.(statementConn)
	if !ok {
		return nil, fmt.Errorf("the connector's %T hides ExecContext, QueryContext or PrepareContext: have it pass them on", opened)
	}
	own, through := found[0], wrapped{outer, found[0], doom}
	if stdlib, ok := own.(pgxStdlibConn); ok {
		if config := fieldOf[pgx.ConnConfig](own); config != nil && config.Host == "" {
			return nil, errors.New("the connector borrows from a pgxpool.Pool, whose limit could starve a job's lease: " +
				"use stdlib.GetConnector(*pool.Config().ConnConfig), and Config.MaxConns")
		}
		session := stdlib.Conn().PgConn()
		return &conn{driverConn: pgxConn{through, session}, sockets: &sockets{open: []net.Conn{underTLS(session.Conn())}}}, nil
	}
	full, ok := own.(checkingConn)
	socket, dialer := fieldOf[net.Conn](own), fieldOf[pq.Dialer](own)
	if !ok || socket == nil || dialer == nil {
		return nil, sqldb.ErrUnsupportedDriver
	}
	// lib/pq waits without limit for the answer to a request to cancel, so that socket must be closed too.
	theirs := *dialer
	tracked := &sockets{open: []net.Conn{underTLS(*socket)}, dial: func(_ context.Context, network, address string) (net.Conn, error) {
		return theirs.DialTimeout(network, address, sqldb.ConnectTimeout)
	}}
	if preferred, ok := theirs.(pq.DialerContext); ok { // as lib/pq does
		tracked.dial = preferred.DialContext
	}
	*dialer = tracked // this connection's, not the connector's
	return &conn{driverConn: pqConn{through, full}, sockets: tracked}, nil
}

// checkSettings refuses sessions whose values would be misread.
func checkSettings(ctx context.Context, session *sql.Conn) error {
	const needed = "client_encoding=UTF8 DateStyle=ISO bytea_output=hex"
	var found string
	err := session.QueryRowContext(ctx, `SELECT format('client_encoding=%s DateStyle=%s bytea_output=%s',
		current_setting('client_encoding'), split_part(current_setting('DateStyle'), ',', 1), current_setting('bytea_output'))`).Scan(&found)
	if err == nil && found != needed {
		return errs.Refuse(fmt.Errorf("the connector's sessions have %s, and Tranche needs %s: set those in its URL or RuntimeParams", found, needed))
	}
	return err
}

// underTLS returns a socket whose Close does not wait to say goodbye.
func underTLS(socket net.Conn) net.Conn {
	if secure, ok := socket.(interface{ NetConn() net.Conn }); ok {
		return secure.NetConn()
	}
	return socket
}

// A bareConn is the connection of either driver.
type bareConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.SessionResetter
	driver.Pinger
	driver.NamedValueChecker
}

type pgxStdlibConn interface{ Conn() *pgx.Conn }

// driversIn returns the drivers' connections that v is or wraps. It looks only at fields that are
// connections themselves, as others may be shared with other goroutines.
func driversIn(v reflect.Value, depth int) (found []bareConn) {
	for v.Kind() == reflect.Interface || v.Kind() == reflect.Pointer {
		v = v.Elem()
	}
	if v.Kind() != reflect.Struct || depth == 0 {
		return nil
	}
	if !v.CanAddr() {
		copied := reflect.New(v.Type()).Elem()
		copied.Set(v)
		v = copied
	}
	if from := v.Type().PkgPath(); from == "github.com/lib/pq" || from == "github.com/jackc/pgx/v5/stdlib" {
		if own, ok := reflect.TypeAssert[bareConn](v.Addr()); ok {
			return []bareConn{own}
		}
	}
	for i := range v.NumField() {
		field, isConn := exposed(v.Field(i)), reflect.TypeFor[driver.Conn]()
		if !field.Type().Implements(isConn) && !field.Elem().Type().Implements(isConn) {
			continue
		}
		for _, own := range driversIn(field, depth-1) {
			if !slices.Contains(found, own) {
				found = append(found, own)
			}
		}
	}
	return found
}

// fieldOf returns the first field of type T in a driver's connection, or nil.
func fieldOf[T any](own bareConn) *T {
	for _, field := range reflect.ValueOf(own).Elem().Fields() {
		if found, ok := reflect.TypeAssert[*T](exposed(field)); ok {
			return found
		}
	}
	return nil
}

// exposed returns a field's address, even if the field is not exported.
func exposed(field reflect.Value) reflect.Value {
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer())
}
