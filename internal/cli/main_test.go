package cli_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/alecthomas/kong"
	"github.com/creack/pty"
	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/internal/cli"
	"github.com/stoker/stoker/internal/install/installation"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/test/testbed"
)

// desk is someone's machine.
type desk struct {
	t         *testing.T
	dir       string
	variables map[string]string
	input     string
}

func newDesk(t *testing.T) desk {
	t.Helper()
	return desk{t: t, dir: t.TempDir()}
}

// serve starts a sandbox on the machine.
func (d desk) serve(config string) (testbed.Client, *testbed.Cloud) {
	cloud := testbed.NewCloud(d.t)
	migrated.WriteSQLite(d.t, installation.Places{Dir: d.dir}.Database())
	api := testbed.Serve(d.t, cloud, cloud.Configure(d.t, config), func(c *server.Config) { c.Places.Dir, c.AdminToken = d.dir, "" })
	token, err := os.ReadFile(filepath.Join(d.dir, "admin-token"))
	testbed.Check(d.t, err)
	api.Token = strings.TrimSpace(string(token))
	return api, cloud
}

func (d desk) as(who testbed.Client) desk {
	d.variables = map[string]string{"STOKER_TOKEN": who.Token}
	return d
}

func (d desk) piping(text string) desk {
	d.input = text
	return d
}

type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// process is a command that has been started.
type process struct {
	t         *testing.T
	line      string
	out, err  output
	interrupt context.CancelFunc
	code      chan int
	keyboard  io.Writer
}

func (d desk) launch(line string, attach func(*process, *cli.Shell) (detach func())) *process {
	d.t.Helper()
	ctx, cancel := context.WithTimeout(d.t.Context(), testbed.Patience)
	p := &process{t: d.t, line: line, interrupt: cancel, code: make(chan int, 1)}
	shell := &cli.Shell{
		In: strings.NewReader(d.input), Out: &p.out, Err: &p.err, Getenv: func(name string) string { return d.variables[name] },
		LoginFile: filepath.Join(d.dir, "config", "login.json"), SandboxDir: d.dir,
	}
	detach := attach(p, shell)
	args, err := shellquote.Split(line)
	testbed.Check(d.t, err)
	command, err := kong.Must(new(cli.Commands), kong.BindTo(ctx, (*context.Context)(nil)), kong.Bind(shell)).Parse(args)
	testbed.Check(d.t, err)
	go func() {
		code := shell.Finish(command.Run())
		detach()
		p.code <- code
	}()
	return p
}

func (d desk) start(line string) *process {
	d.t.Helper()
	return d.launch(line, func(*process, *cli.Shell) func() { return func() {} })
}

func (d desk) startOnTerminal(line string) *process {
	d.t.Helper()
	return d.launch(line, func(p *process, shell *cli.Shell) func() {
		window, terminal, err := pty.Open()
		testbed.Check(d.t, err)
		shell.In, shell.Out, shell.Err, p.keyboard = terminal, terminal, terminal, window
		var copying sync.WaitGroup
		copying.Go(func() { _, _ = io.Copy(&p.out, window) }) // It ends with an error when the terminal closes.
		return func() {
			_ = terminal.Close()
			copying.Wait()
			_ = window.Close()
		}
	})
}

func (p *process) shows(text string) *process {
	p.t.Helper()
	testbed.Eventually(p.t, p.line+" shows "+text, func() bool { return len(p.code) > 0 || strings.Contains(p.out.String()+p.err.String(), text) })
	return p
}

func (p *process) answer(question, text string) *process {
	p.t.Helper()
	_, err := io.WriteString(p.shows(question).keyboard, text+"\n")
	testbed.Check(p.t, err)
	return p
}

// ends returns the standard output, and checks that one of the two has each text.
func (p *process) ends(code int, texts ...string) string {
	p.t.Helper()
	got := await.Receive(p.t, "stoker "+p.line+" ends", p.code)
	said := p.out.String() + p.err.String()
	for _, text := range append(texts, "") {
		if got != code || !strings.Contains(said, text) {
			p.t.Fatalf("stoker %s exited %d, want %d with %q:\n%s", p.line, got, code, text, said)
		}
	}
	if p.keyboard == nil && strings.ContainsAny(said, "\x1b\r") {
		p.t.Errorf("stoker %s wrote control characters to a pipe: %q", p.line, said)
	}
	return p.out.String()
}

func (d desk) run(line string, code int, texts ...string) string {
	d.t.Helper()
	return d.start(line).ends(code, texts...)
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	testbed.Check(t, json.Unmarshal([]byte(text), &value))
	return value
}

func want(t *testing.T, holds bool, format string, args ...any) {
	t.Helper()
	if !holds {
		t.Fatalf(format, args...)
	}
}
