// Package pgtest gives tests databases on a real PostgreSQL server.
//
// The first call of Database starts one server for the test binary, in a temporary folder and on a free port
// of loopback. Each call then makes an empty database on it, so tests can run in parallel. A package that uses
// it calls Stop at the end of its TestMain. OnBoth runs one test on SQLite and on PostgreSQL, since Stoker must
// behave the same on both.
//
// Under go test -short, a test that asks for a database is skipped. OnBoth then runs only its SQLite half.
package pgtest

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/stoker/stoker/internal/test/await"
)

// password is the superuser's. Its punctuation must survive every URL.
const password = "pg p@ss/word"

var server struct {
	once    sync.Once
	err     error
	dir     string
	host    string
	process *exec.Cmd
}

// Database returns the URL of a new, empty database. With -short it skips the test.
func Database(t testing.TB) string {
	t.Helper()
	needServer(t)
	name := newName()
	Exec(t, address("postgres"), "CREATE DATABASE "+name)
	return address(name)
}

// Template is a database that is filled once, when a test first asks for a copy of it.
type Template struct {
	// Fill is given the URL of an empty database. It must close its connections, since one in use cannot be copied.
	Fill func(address string) error

	once sync.Once
	name string
	err  error
}

// Copy returns the URL of a new copy of a template. With -short it skips the test.
func Copy(t testing.TB, template *Template) string {
	t.Helper()
	needServer(t)
	template.once.Do(func() {
		template.name = newName()
		template.err = run(address("postgres"), "CREATE DATABASE "+template.name)
		if template.err == nil {
			template.err = template.Fill(address(template.name))
		}
	})
	if template.err != nil {
		t.Fatal(template.err)
	}
	name := newName()
	Exec(t, address("postgres"), "CREATE DATABASE "+name+" TEMPLATE "+template.name)
	return address(name)
}

func needServer(t testing.TB) {
	t.Helper()
	if testing.Short() {
		t.Skip("This test needs PostgreSQL.")
	}
	server.once.Do(func() { server.err = start() })
	if server.err != nil {
		t.Fatal(server.err)
	}
}

func newName() string { return "test_" + strings.ToLower(rand.Text()) }

// Exec runs SQL on a database.
func Exec(t testing.TB, address, statements string) {
	t.Helper()
	if err := run(address, statements); err != nil {
		t.Fatal(err)
	}
}

// Trial is a test with the address of an empty database.
type Trial struct {
	*testing.T
	Address string
}

// OnBoth runs a test on an empty SQLite database and on an empty PostgreSQL one, in parallel with others.
func OnBoth(t *testing.T, test func(Trial)) {
	t.Helper()
	t.Parallel()
	t.Run("SQLite", func(t *testing.T) {
		t.Parallel()
		test(Trial{t, filepath.Join(t.TempDir(), "odd ?#% name.db")})
	})
	t.Run("PostgreSQL", func(t *testing.T) {
		t.Parallel()
		test(Trial{t, Database(t)})
	})
}

// Stop ends the server, if a test has started it.
func Stop() {
	if server.process != nil {
		_ = server.process.Process.Signal(syscall.SIGQUIT) // It may have ended already.
		defer time.AfterFunc(await.Patience, func() { _ = server.process.Process.Kill() }).Stop()
		_ = server.process.Wait()
	}
	_ = os.RemoveAll(server.dir)
}

func address(database string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword("postgres", password), Host: server.host, Path: database}).String()
}

func run(address, statements string) error {
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	conn, err := pgx.Connect(ctx, address)
	if err != nil {
		return err
	}
	_, err = conn.Exec(ctx, statements)
	return errors.Join(err, conn.Close(ctx))
}

// program finds one of PostgreSQL's, which Debian keeps off PATH.
func program(name string) string {
	if found, _ := filepath.Glob("/usr/lib/postgresql/*/bin/" + name); len(found) > 0 {
		return found[len(found)-1]
	}
	return name
}

func start() (err error) {
	server.dir, err = os.MkdirTemp("", "pgtest")
	if err != nil {
		return err
	}
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if os.Geteuid() == 0 { // PostgreSQL refuses to run as root.
		nobody, err := user.Lookup("nobody")
		if err != nil {
			return err
		}
		id, err := strconv.ParseUint(nobody.Uid, 10, 31)
		if err := errors.Join(err, os.Chown(server.dir, int(id), -1)); err != nil {
			return err
		}
		attributes.Credential = &syscall.Credential{Uid: uint32(id), Gid: uint32(id)}
	}
	command := func(ctx context.Context, name string, args ...string) *exec.Cmd {
		c := exec.CommandContext(ctx, program(name), append(args, "-D", "data")...)
		c.Dir = server.dir
		c.SysProcAttr = attributes
		return c
	}
	if err := os.WriteFile(filepath.Join(server.dir, "password"), []byte(password), 0o644); err != nil { //nolint:gosec // The folder is private.
		return err
	}
	setup, cancel := context.WithTimeout(context.Background(), await.Patience)
	defer cancel()
	// This collation ignores hyphens, as that of most real servers does.
	if said, err := command(setup, "initdb", "--username=postgres", "--pwfile=password", "--auth=scram-sha-256", "--no-sync",
		"--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-u-ka-shifted").CombinedOutput(); err != nil {
		return fmt.Errorf("initdb, which `.ci/install postgresql` installs: %w\n%s", err, said)
	}

	free, err := new(net.ListenConfig).Listen(context.Background(), "tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	server.host = free.Addr().String()
	process := command(context.Background(), "postgres", "-F", "-h", "127.0.0.1", "-p", strconv.Itoa(free.Addr().(*net.TCPAddr).Port), "-k", "", "-N", "300")
	if err := errors.Join(free.Close(), process.Start()); err != nil {
		return err
	}
	server.process = process
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(50 * time.Millisecond) {
		if err = run(address("postgres"), "SELECT 1"); err == nil || time.Now().After(deadline) {
			return err
		}
	}
}
