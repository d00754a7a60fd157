package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"

	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/testbed"
)

var (
	shellBlock   = regexp.MustCompile("(?s)```sh\n(.*?)```")
	expectedText = regexp.MustCompile(`(?m)^# => (.*)$`)
	// shownCommand is in a console block, which is for what needs a real project, a terminal or a server of its own.
	shownCommand = regexp.MustCompile(`(?m)^\$ (?:bin/)?stoker ([^#>|\n]*)`)
)

// A page's sh blocks run in order, against one sandbox. Each comment that begins with => is a part of what its block prints.
func TestTheTutorialAndTheGuides(t *testing.T) {
	t.Parallel()
	guides, err := filepath.Glob("../../docs/guides/*.md")
	if err != nil || len(guides) == 0 {
		t.Fatalf("there are no guides: %v", err)
	}
	for _, page := range append(guides, "../../docs/tutorial.md") {
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			text := readFile(t, page)
			for _, shown := range shownCommand.FindAllStringSubmatch(text, -1) {
				args, err := shellquote.Split(shown[1])
				if err == nil {
					_, err = newParser().Parse(args)
				}
				if err != nil {
					t.Errorf("stoker %s: %v", shown[1], err)
				}
			}
			blocks := shellBlock.FindAllStringSubmatch(text, -1)
			if len(blocks) == 0 {
				t.Fatal("the page has no command to run")
			}
			run := readersShell(t)
			for _, block := range blocks {
				printed := run(block[1])
				for _, expected := range expectedText.FindAllStringSubmatch(block[1], -1) {
					wantText(t, printed, expected[1])
				}
			}
		})
	}
}

// readersShell starts a sandbox, and returns what runs a script in an empty folder beside it, with stoker on the PATH.
func readersShell(t *testing.T) func(script string) string {
	t.Helper()
	s, cloud := sandbox(t)
	command := stoker(t, nil)
	folder, bin := t.TempDir(), t.TempDir()
	testbed.Check(t, os.Symlink(command.Path, filepath.Join(bin, "stoker")))
	variables := slices.Concat(command.Env, []string{
		"PATH=" + bin + ":" + os.Getenv("PATH"), "STOKER_URL=" + s.URL, "STOKER_TOKEN=" + s.Token, "EMULATOR=" + cloud.URL,
	})
	return func(script string) string {
		t.Helper()
		shell := exec.CommandContext(await.Context(t), "bash", "-euo", "pipefail", "-c", script)
		shell.Dir, shell.Env = folder, variables
		printed, err := shell.CombinedOutput()
		if err != nil {
			t.Fatalf("%s\n%v:\n%s", script, err, printed)
		}
		return string(printed)
	}
}

var markdownLink = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)

func TestEachLinkInTheDocsLeadsSomewhere(t *testing.T) {
	t.Parallel()
	notInAnchor := regexp.MustCompile(`[^a-z0-9 -]`)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/guides/*.md"} {
		pages, err := filepath.Glob("../../" + pattern)
		testbed.Check(t, err)
		for _, page := range pages {
			for _, link := range markdownLink.FindAllStringSubmatch(readFile(t, page), -1) {
				target := page
				if link[1] != "" {
					target = filepath.Join(filepath.Dir(page), link[1])
				}
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s links to %s", page, link[0])
					continue
				}
				isHeading := func(line string) bool {
					title, isHeading := strings.CutPrefix(strings.TrimLeft(line, "#"), " ")
					return isHeading && line[0] == '#' && strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title), ""), " ", "-") == link[2]
				}
				if link[2] != "" && !slices.ContainsFunc(strings.Split(readFile(t, target), "\n"), isHeading) {
					t.Errorf("%s links to %s, which is no heading", page, link[0])
				}
			}
		}
	}
}
