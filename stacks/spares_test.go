package stacks_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/internal/test/testbed"
	"github.com/stoker/stoker/stacks"
)

// startAhead keeps one spare, and checks at the end that stopping leaves nothing.
func (b *bench) startAhead() {
	b.hasSpares = true
	stop := b.StartAhead(1, b.stack.Env)
	b.t.Cleanup(func() {
		testbed.Check(b.t, stop())
		if files, processes := testbed.Entries(b.t, b.WorkDir), testbed.AllProcesses(b.t, b.WorkDir); files != nil || processes != nil {
			b.t.Errorf("the spares left %v and %v", files, processes)
		}
	})
}

// wrapProvider runs a line of shell at each start of the provider.
func (b *bench) wrapProvider(line string) {
	b.t.Helper()
	script := filepath.Join(b.t.TempDir(), "provider")
	text := fmt.Appendf(nil, "#!/bin/bash\n%s\nexec -a pulumi-resource-gcp '%s' \"$@\"\n", line, b.Plugins[0].Path)
	testbed.Check(b.t, os.WriteFile(script, text, 0o700))
	b.Plugins[0].Path = script
}

func providersOf(processes []testbed.Process) []testbed.Process {
	return slices.DeleteFunc(processes, func(p testbed.Process) bool { return p.Name != "pulumi-resource-gcp" })
}

// providersOfAnUp are those that the engine has while it creates or changes a pool.
func (b *bench) providersOfAnUp(env string) (providers []testbed.Process) {
	b.t.Helper()
	declare := pool(b.t, env)
	b.run(stacks.Request{Operation: stacks.Up, Program: func(ctx *pulumi.Context) error {
		providers = providersOf(testbed.EngineProcesses(b.t, b.WorkDir))
		return declare(ctx)
	}})
	if live := b.cloud.Pool("pool").GetTemplate().GetContainers()[0].GetEnv()[0]; live.GetName()+": "+live.GetValue() != env {
		b.t.Errorf("the pool has %v, want %s", live, env)
	}
	return providers
}

func TestASpareServesOneOperation(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.startAhead()
	var used []int
	for _, env := range []string{"A: first", "A: second"} {
		spare := providersOf(testbed.AwaitSpares(t, b.WorkDir, 1))[0]
		if known := strings.Join(spare.Env, " "); strings.Contains(known, b.Passphrase) || strings.Contains(known, b.StateURL) {
			t.Errorf("a spare can open the state: %s", known)
		}
		if got := b.providersOfAnUp(env); len(got) != 1 || got[0].PID != spare.PID || slices.Contains(used, spare.PID) {
			t.Errorf("the up had the providers %v; the spare was %d, and earlier ones %v", got, spare.PID, used)
		}
		used = append(used, spare.PID)
	}
}

func TestASpareNeverServesAnotherEnvironment(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.startAhead()
	testbed.AwaitSpares(t, b.WorkDir, 1)

	const identity = "WHO=another"
	b.stack.Env = append(slices.Clone(b.stack.Env), identity)
	if got := b.providersOfAnUp("A: b"); len(got) != 1 || !slices.Contains(got[0].Env, identity) {
		t.Errorf("the up had the providers %v", got)
	}
	testbed.Eventually(t, "the only spare is for the environment that was used last", func() bool {
		spares := providersOf(testbed.AllProcesses(t, b.WorkDir))
		return len(spares) == 1 && slices.Contains(spares[0].Env, identity)
	})
}

func TestASpareThatLostAProcessIsNotUsed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.startAhead()
	for i, pick := range []func([]testbed.Process, func(a, b testbed.Process) int) testbed.Process{slices.MinFunc[[]testbed.Process], slices.MaxFunc[[]testbed.Process]} {
		victim := pick(testbed.AwaitSpares(t, b.WorkDir, 1), func(a, b testbed.Process) int { return a.PID - b.PID })
		testbed.Check(t, syscall.Kill(victim.PID, syscall.SIGKILL))
		testbed.Eventually(t, "it has died", func() bool {
			return !slices.ContainsFunc(testbed.AllProcesses(t, b.WorkDir), victim.Is)
		})
		b.providersOfAnUp(fmt.Sprintf("A: try%d", i))
	}
}

func TestASpareThatAnotherHasWokenIsNotUsed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.startAhead()
	spare := providersOf(testbed.AwaitSpares(t, b.WorkDir, 1))[0]
	testbed.Check(t, syscall.Kill(spare.PID, syscall.SIGCONT))
	if slices.ContainsFunc(b.providersOfAnUp("A: b"), spare.Is) {
		t.Error("the spare was used")
	}
}

func TestASpareThatLostAFileIsNotUsed(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.wrapProvider(`: >"$TMPDIR/socket"`) // The offline provider makes files there, and the official plugin none.
	b.startAhead()
	for i, lost := range []string{"$TMPDIR/*", "$TMPDIR", b.WorkDir} {
		spare := providersOf(testbed.AwaitSpares(t, b.WorkDir, 1))[0]
		temp := spare.Env[slices.IndexFunc(spare.Env, func(entry string) bool { return strings.HasPrefix(entry, "TMPDIR=") })][len("TMPDIR="):]
		paths, err := filepath.Glob(strings.Replace(lost, "$TMPDIR", temp, 1))
		if err != nil || len(paths) == 0 {
			t.Fatalf("%s is %v: %v", lost, paths, err)
		}
		testbed.Check(t, os.RemoveAll(paths[0]))
		if slices.ContainsFunc(b.providersOfAnUp(fmt.Sprintf("A: try%d", i)), spare.Is) {
			t.Errorf("without %s, the spare was used", lost)
		}
		if _, err := os.Stat(temp); !os.IsNotExist(err) {
			t.Errorf("without %s, the spare left %s: %v", lost, temp, err)
		}
	}
}

func TestAProviderThatCannotStartAheadIsStartedByTheCLI(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.wrapProvider(`[ $# = 0 ] && exit 1`)
	b.startAhead()
	b.providersOfAnUp("A: b")
}

func TestIdleSparesEndAndComeBackWhenARunIsExpected(t *testing.T) {
	t.Parallel()
	b := newBench(t)
	b.SpareLifetime = time.Second
	b.startAhead()
	hasEnded := func() bool { return testbed.AllProcesses(t, b.WorkDir) == nil && testbed.Entries(t, b.WorkDir) == nil }
	hasProvider := func() bool { return len(providersOf(testbed.AllProcesses(t, b.WorkDir))) == 1 }

	testbed.Eventually(t, "a spare is kept while a run is expected", func() bool {
		b.Expect()
		return hasProvider()
	})
	testbed.Eventually(t, "the spare has ended", hasEnded)
	testbed.Eventually(t, "the spare is back", func() bool {
		b.Expect()
		return hasProvider()
	})
	testbed.Eventually(t, "the spare has ended again", hasEnded)
	b.run(stacks.Request{Operation: stacks.Preview, Program: pool(t, "A: b"), Unattended: true})
	if !hasEnded() {
		t.Error("an unattended operation has brought the spare back")
	}
	b.providersOfAnUp("A: b")
}
