package store

import (
	"context"
	"database/sql"
	"errors"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
	"github.com/riverqueue/river/riverdriver"
	"github.com/riverqueue/river/riverdriver/riverdatabasesql"
	"github.com/riverqueue/river/riverdriver/riversqlite"
	_ "modernc.org/sqlite" // registers the driver
)

// database is all that differs between SQLite and PostgreSQL.
type database struct {
	writer, reader *sql.DB
	driver         riverdriver.Driver[*sql.Tx]
	dialect        goose.Dialect
	now            string // an expression for the database's clock, in milliseconds
	forUpdate      string // makes a SELECT lock its rows
	listeners      *pgxpool.Pool
	reserve        *reserve
}

func openSQLite(dir string) (*database, error) {
	path := filepath.Join(dir, "jobs.sqlite")
	// SQLite would let everyone read it. The file must not be opened otherwise, as closing it drops this process's locks.
	if file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL, 0o600); err == nil {
		_ = file.Close()
	}
	open := func(options string, connections int) (*sql.DB, error) {
		name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"), RawQuery: "_pragma=busy_timeout(10000)&" + options}
		db, err := sql.Open("sqlite", name.String())
		if err == nil {
			db.SetMaxOpenConns(connections)
			db.SetMaxIdleConns(connections)
		}
		return db, err
	}
	// SQLite has one writer at a time, and a queue for one connection is fairer than its own waiting.
	writer, err := open("_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)&_txlock=immediate", 1)
	if err != nil {
		return nil, err
	}
	reader, err := open("_pragma=query_only(1)", 4)
	d := &database{
		writer: writer, reader: reader, driver: riversqlite.New(writer), dialect: goose.DialectSQLite3,
		now: "CAST(unixepoch('subsec') * 1000 AS INTEGER)", reserve: &reserve{path: filepath.Join(dir, "reserve")},
	}
	_ = d.reserve.restore() // on a full disk we must still start, so that jobs can be deleted
	return d, err
}

func openPostgres(ctx context.Context, address string) (*database, error) {
	// These messages leave out the URL, which may hold a password.
	if !strings.HasPrefix(address, "postgres://") && !strings.HasPrefix(address, "postgresql://") {
		return nil, errors.New("the database must be a postgres:// URL; leave it out for SQLite in the data directory")
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		return nil, errors.New("the database's URL cannot be read; write postgres://USER:PASSWORD@HOST:PORT/NAME, with %-escapes in the password")
	}
	// A host that dies in a transaction must not keep its job locked.
	config.ConnConfig.RuntimeParams["idle_in_transaction_session_timeout"] = "10s"
	if config.ConnConfig.ConnectTimeout == 0 {
		config.ConnConfig.ConnectTimeout = 10 * time.Second
	}
	listeners, err := pgxpool.NewWithConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	const connections = 8
	db := stdlib.OpenDB(*config.ConnConfig)
	db.SetMaxOpenConns(connections)
	db.SetMaxIdleConns(connections)
	db.SetConnMaxIdleTime(time.Minute)
	return &database{
		writer: db, reader: db, driver: riverdatabasesql.NewWithPgxListener(db, listeners), dialect: goose.DialectPostgres,
		now: "CAST(extract(epoch FROM clock_timestamp()) * 1000 AS BIGINT)", forUpdate: " FOR UPDATE", listeners: listeners,
	}, nil
}

// Close closes the connections.
func (d *database) Close() error {
	if d.listeners != nil {
		d.listeners.Close()
	}
	return errors.Join(d.reader.Close(), d.writer.Close())
}

// transaction is a write in progress.
type transaction struct {
	*sql.Tx
	ctx context.Context
}

func (t transaction) exec(query string, args ...any) error {
	_, err := t.ExecContext(t.ctx, query, args...)
	return err
}

// write commits what do writes, or none of it. It runs to its end even if the caller gives up.
func (d *database) write(ctx context.Context, do func(transaction) error) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 30*time.Second)
	defer cancel()
	tx, err := d.writer.BeginTx(ctx, nil)
	if err != nil {
		return d.NoteFull(err)
	}
	defer func() { _ = tx.Rollback() }()
	if err := do(transaction{tx, ctx}); err != nil {
		return d.NoteFull(err)
	}
	return d.NoteFull(tx.Commit())
}

// query returns what scan makes of each row.
func query[T any](ctx context.Context, d *database, scan func(*sql.Rows) (T, error), text string, args ...any) ([]T, error) {
	var items []T
	err := d.each(ctx, func(rows *sql.Rows) (bool, error) {
		item, err := scan(rows)
		items = append(items, item)
		return true, err
	}, text, args...)
	return items, err
}

// each calls use for each row, for as long as that wants more.
func (d *database) each(ctx context.Context, use func(*sql.Rows) (more bool, err error), text string, args ...any) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	rows, err := d.reader.QueryContext(ctx, text, args...)
	if err != nil {
		return err
	}
	defer func() { _ = rows.Close() }()
	for rows.Next() {
		if more, err := use(rows); err != nil || !more {
			return err
		}
	}
	return rows.Err()
}

func column[T any](rows *sql.Rows) (value T, err error) {
	err = rows.Scan(&value)
	return value, err
}
