package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"

	"github.com/stoker/stoker/api/client"
)

// screen prints for a person, a pipe or a program. On a terminal its last line shows what is going on.
type screen struct {
	shell *Shell
	json  bool
	// terminal is nil unless progress is shown live.
	terminal *os.File

	mu       sync.Mutex
	activity string
	since    time.Time
	offline  bool
	ticker   *time.Timer
}

func terminalOf[T any](stream T) *os.File {
	if file, ok := any(stream).(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		return file
	}
	return nil
}

func newScreen(shell *Shell, asJSON bool) *screen {
	s := &screen{shell: shell, json: asJSON}
	if !asJSON && shell.Getenv("TERM") != "dumb" {
		s.terminal = terminalOf(shell.Out)
	}
	return s
}

// printable replaces control characters, so that a user's text cannot control the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			return '\uFFFD'
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

// oneLine escapes line breaks, so that a user's text cannot pose as a line of Stoker's own output.
func oneLine(text string) string { return strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(text) }

func (s *screen) print(to io.Writer, text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	fmt.Fprintln(to, printable(text))
	s.draw()
}

// printf prints a line for a person. With --json it prints nothing.
func (s *screen) printf(format string, args ...any) {
	if !s.json {
		s.print(s.shell.Out, fmt.Sprintf(format, args...))
	}
}

func (s *screen) warnf(format string, args ...any) {
	s.print(s.shell.Err, fmt.Sprintf(format, args...))
}

// printJSON prints one line of JSON if --json was given, and otherwise nothing.
func (s *screen) printJSON(data json.RawMessage) {
	if s.json {
		fmt.Fprintf(s.shell.Out, "%s\n", data)
	}
}

// printJSONList prints items in the form of the API's own lists.
func printJSONList[T any](s *screen, items []T, raw func(T) json.RawMessage) {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = string(raw(item))
	}
	s.printJSON([]byte(`{"items":[` + strings.Join(texts, ",") + `],"next":""}`))
}

// printList prints items as a table under a heading, or with --json as a list of the API's.
func printList[T any](s *screen, items []T, heading []string, describe func(T) (raw client.Raw, row []string)) {
	rows := [][]string{heading}
	printJSONList(s, items, func(item T) json.RawMessage {
		raw, row := describe(item)
		rows = append(rows, row)
		return raw.JSON
	})
	s.table(rows)
}

func (s *screen) table(rows [][]string) {
	var text strings.Builder
	columns := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		for i := range row {
			row[i] = oneLine(cmp.Or(row[i], "-"))
		}
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	_ = columns.Flush() // A Builder cannot fail.
	s.printf("%s", strings.TrimSuffix(text.String(), "\n"))
}

// setStatus shows an activity on the terminal's last line, or clears the line if activity is empty. In a pipe it does
// nothing.
func (s *screen) setStatus(activity string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.erase()
	s.offline = false
	if s.activity == "" {
		s.since = time.Now()
	}
	s.activity = activity
	s.draw()
}

func (s *screen) close() { s.setStatus("") }

// reconnecting prints a warning once for each outage.
func (s *screen) reconnecting(why error) {
	s.mu.Lock()
	told := s.offline
	s.offline = true
	s.mu.Unlock()
	if !told {
		s.warnf("Reconnecting: %v", why)
	}
}

func (s *screen) erase() {
	if s.ticker != nil {
		s.ticker.Stop()
		s.ticker = nil
		fmt.Fprint(s.terminal, "\r"+ansi.EraseEntireLine)
	}
}

func (s *screen) draw() {
	const frame = 125 * time.Millisecond
	if s.terminal == nil || s.activity == "" {
		return
	}
	spinner := []rune("⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏")
	elapsed := time.Since(s.since)
	line := fmt.Sprintf("%c %s  %s", spinner[int(elapsed/frame)%len(spinner)], printable(oneLine(s.activity)),
		elapsed.Round(time.Second))
	if width, _, err := term.GetSize(int(s.terminal.Fd())); err == nil && width > 1 {
		line = ansi.Truncate(line, width-1, "…") // A line that wraps cannot be erased.
	}
	fmt.Fprint(s.terminal, line)
	s.ticker = time.AfterFunc(frame, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.erase()
		s.draw()
	})
}

// canAsk tells whether a person is there to answer.
func (s *screen) canAsk() bool { return !s.json && terminalOf(s.shell.In) != nil }

// ask prints a question and returns the answer. It reads in a goroutine, because a read cannot be cancelled by ctx.
func (s *screen) ask(ctx context.Context, question string, read func() (string, error)) (string, error) {
	fmt.Fprint(s.shell.Err, question)
	var answer string
	done := make(chan error, 1)
	go func() {
		var err error
		answer, err = read()
		done <- err
	}()
	select {
	case err := <-done:
		return strings.TrimSpace(answer), err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

func (s *screen) readLine() (string, error) {
	line, err := bufio.NewReader(io.LimitReader(s.shell.In, 4096)).ReadString('\n')
	if errors.Is(err, io.EOF) {
		err = nil
	}
	return line, err
}

func (s *screen) askSecret(ctx context.Context, question string) (string, error) {
	keyboard := terminalOf(s.shell.In)
	if keyboard == nil {
		return s.ask(ctx, "", s.readLine)
	}
	descriptor := int(keyboard.Fd())
	before, err := term.GetState(descriptor)
	if err != nil {
		return "", err
	}
	secret, err := s.ask(ctx, question, func() (string, error) {
		typed, err := term.ReadPassword(descriptor)
		return string(typed), err
	})
	fmt.Fprintln(s.shell.Err)
	return secret, cmp.Or(err, term.Restore(descriptor, before)) // An interrupt would leave the echo off.
}
