package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/test/testbed"
)

func wantRefusal(t *testing.T, env []string, line, message string) {
	t.Helper()
	command := stoker(t, env, strings.Fields(line)...)
	output, _ := command.CombinedOutput() // The exit code is checked below.
	if command.ProcessState.ExitCode() <= 0 || !strings.Contains(string(output), message) {
		t.Errorf("stoker %s: %s, want a refusal with %q:\n%s", line, command.ProcessState, message, output)
	}
}

func TestBadFlagsAreRefused(t *testing.T) {
	t.Parallel()
	signIn := filepath.Join(t.TempDir(), "config.yaml")
	testbed.Check(t, os.WriteFile(signIn, []byte("signIn: {issuer: 'http://127.0.0.1:1', clientId: stoker}"), 0o600))
	for line, message := range map[string]string{
		"serve":                                                      "either --sandbox, or --project",
		"serve --sandbox --project acme-ml":                          "either --sandbox, or --project",
		"serve --project 123456789":                                  "the project's id",
		"serve --sandbox --lease 1s":                                 "from 4s to 1h",
		"serve --sandbox --keep-history 0":                           "above 0",
		"serve --sandbox --database-url mysql://127.0.0.1/stoker":    "must begin with postgres://",
		"serve --sandbox --state-url s3://bucket":                    "must begin with file:///, postgres:// or gs://",
		"serve --sandbox --state-url gs://bucket":                    "needs STORAGE_EMULATOR_HOST",
		"serve --sandbox --scan hourly":                              "--scan takes five cron fields",
		"serve --sandbox --public-url https://stoker.invalid/portal": "with no path",
		"serve --sandbox --listen 0.0.0.0:0 --config " + signIn:      "needs --public-url with an https address",
		"serve --sandbox --spares 101":                               "from 0 to 100",
		"serve --sandbox --workers 0":                                "from 1 to 1000",
		"serve --sandbox --emulator-url http://emulator.invalid":     "on this machine",
		"serve --project acme-ml --emulator-url http://127.0.0.1:1":  "goes with --sandbox",
		"emulator --listen emulator.invalid:8085":                    "must be on loopback",
		"tools install --tools-source borrow":                        `"auto","download","build"`,
	} {
		wantRefusal(t, []string{"STOKER_DATA_DIR=" + t.TempDir()}, line, message)
	}
}

func TestARealProjectNeverGetsTheOfflineProvider(t *testing.T) {
	t.Parallel()
	env := []string{"STOKER_DATA_DIR=" + t.TempDir(), "STOKER_TOOLS_DIR=" + t.TempDir(), "STOKER_TOOLS_SOURCE=build"}
	wantRefusal(t, env, "serve --project acme-ml --listen 127.0.0.1:0", "the offline provider is for emulated environments alone")
}

func TestADataFolderIsGuarded(t *testing.T) {
	t.Parallel()
	s, _ := sandbox(t)
	s.Save("pool", testbed.PoolSpec)
	env := []string{"STOKER_DATA_DIR=" + s.dataDir, "STOKER_LISTEN=127.0.0.1:0", "STOKER_TOOLS_DIR=" + t.TempDir(), "STOKER_TOOLS_SOURCE=build"}
	wantRefusal(t, env, "serve --sandbox", "another Stoker is using")
	s.stop()

	wantRefusal(t, env, "serve --project acme-ml", `has stacks in environment "sandbox"`)
	wantRefusal(t, append(env, "STOKER_MASTER_KEY="+strings.Repeat("x", 40)), "serve --sandbox", "not the master key that the data was written with")
	testbed.Check(t, os.Remove(filepath.Join(s.dataDir, "master.key")))
	wantRefusal(t, env, "serve --sandbox", "the master key is missing")
}

func TestHelpAndCompletion(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		env, args []string
		want      string
	}{
		{want: "Operate a server"},
		{args: []string{"help", "park"}, want: "Usage: stoker park"},
		{env: []string{"COMP_LINE=stoker rollb"}, want: "rollback"},
		{env: []string{"COMP_LINE=stoker up --over"}, want: "--overlay"},
	} {
		output, err := stoker(t, c.env, c.args...).Output()
		if err != nil || !strings.Contains(string(output), c.want) {
			t.Errorf("%v %v: %v\n%s", c.env, c.args, err, output)
		}
	}
}
