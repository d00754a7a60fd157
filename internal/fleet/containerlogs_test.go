package fleet_test

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/fleet"
	"github.com/stoker/stoker/internal/fleet/containerlogs"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/workload/policy"
)

// printed is an entry of a pool's. What it leaves out is as for a line that dev/pool prints now.
type printed struct {
	pool, region, log, revision, severity, text, fields string
	ago                                                 time.Duration
}

func (w watched) print(lines ...printed) {
	w.t.Helper()
	var entries []string
	for _, line := range lines {
		text, err := json.Marshal(line.text)
		w.check(err)
		payload := `"textPayload": ` + string(text)
		if line.fields != "" {
			payload = `"jsonPayload": ` + line.fields
		}
		entries = append(entries, fmt.Sprintf(`{"logName": "projects/acme/logs/%s", "timestamp": %q, "severity": %q, %s,
			"resource": {"type": "cloud_run_worker_pool", "labels": {"project_id": "acme", "location": %q, "worker_pool_name": %q, "revision_name": %q}}}`,
			cmp.Or(line.log, "run.googleapis.com%2Fstdout"), w.Now().Add(-line.ago).Format(time.RFC3339Nano), cmp.Or(line.severity, "DEFAULT"), payload,
			cmp.Or(line.region, "us-central1"), cmp.Or(line.pool, "pool"), cmp.Or(line.revision, "pool-1")))
	}
	w.send(http.MethodPost, "/v2/entries:write", `{"entries": [`+strings.Join(entries, ",")+`]}`)
}

func textsOf(lines []model.LogLine) (texts []string) {
	for _, line := range lines {
		if !strings.HasPrefix(line.Text, "Simulated:") { // The emulator prints that of each new revision.
			texts = append(texts, line.Text)
		}
	}
	return texts
}

// linesAre reads dev/pool once the next poll is due.
func (w watched) linesAre(q containerlogs.Query, want ...string) containerlogs.Batch {
	w.t.Helper()
	w.clock.Add(int64(4 * containerlogs.PollEvery))
	q.Env = "dev"
	q.Name = "pool"
	batch, err := w.ContainerLogs.Latest(w.t.Context(), developer, q)
	w.check(err)
	w.want(batch.Trouble == nil && slices.Equal(textsOf(batch.Lines), want), "%+v has %q and %v, want %q", q, textsOf(batch.Lines), batch.Trouble, want)
	return batch
}

func TestAStackShowsOnlyItsOwnLinesWithItsSecretsMasked(t *testing.T) {
	onBoth(t, func(b bench) {
		type query = containerlogs.Query
		w := b.under(policy.Policy{}).watching()
		w.bringUp("", "pool", "scaling: {instances: 1}")
		w.print(printed{text: "of the earlier workload"})
		w.linesAre(query{}, "of the earlier workload")
		w.takeDown()
		w.bringUp("", "pool", "scaling: {instances: 1}")
		w.clock.Add(int64(5 * time.Hour))
		const injection = `" OR resource.labels.worker_pool_name:"\`
		w.print(
			printed{text: "old " + injection, ago: 3 * time.Hour}, printed{text: "old and grave", severity: "ERROR", ago: 2 * time.Hour},
			printed{text: "Fresh\x00", revision: "pool-2", ago: time.Minute}, printed{fields: `{"message": "as JSON", "took": 3, "file": "a\"b"}`, severity: "WARNING"},
			printed{text: "of another stack", pool: "pool-b"}, printed{text: "of another region", region: "europe-west1"},
			printed{text: "of the audit log", log: "cloudaudit.googleapis.com%2Factivity"}, printed{text: "a request", log: "run.googleapis.com%2Frequests"},
		)
		const asJSON = `as JSON file=a"b took=3`
		w.linesAre(query{}, "Fresh\x00", asJSON)
		w.linesAre(query{Since: "30d"}, "old "+injection, "old and grave", "Fresh\x00", asJSON)
		w.linesAre(query{Since: "1d", Severity: " Warn"}, "old and grave", asJSON)
		w.linesAre(query{Since: "1d", Revision: "POOL-2", Search: "fresh"}, "Fresh\x00")
		w.linesAre(query{Since: "1d", Search: injection}, "old "+injection)
		first := w.linesAre(query{Since: "1d", Limit: 3}, "old and grave", "Fresh\x00", asJSON)
		w.want(w.linesAre(query{Since: "1d", After: first.Next}, "old "+injection).Next == "", "the last page has a next")

		const value = "correct horse\nbattery\"staple"
		w.print(printed{text: "before it was a secret: correct horse", severity: "ALERT"})
		w.linesAre(query{Severity: "alert"}, "before it was a secret: correct horse")
		w.check(w.save(admin, "pool", "", "containers: [{image: i, secretEnv: {KEY: {stored: key}}}]"))
		w.check(w.Secrets.Set(w.t.Context(), admin, "dev", "pool", "key", value))
		w.print(
			printed{text: "key correct horse", severity: "ALERT", ago: 4 * time.Hour},
			printed{text: "key " + base64.RawStdEncoding.EncodeToString([]byte(value)), severity: "ALERT"},
			printed{fields: fmt.Sprintf(`{"message": "key", "in": {"env": %q}}`, value), severity: "ALERT"},
		)
		w.linesAre(query{Since: "1d", Severity: "alert"}, "key [secret]", "before it was a secret: [secret]", "key [secret]", `key in={"env":"[secret]"}`)
		w.linesAre(query{Since: "1d", Search: "horse"})

		for _, bad := range []query{{Since: "5"}, {Since: "31d"}, {Severity: "loud"}, {Search: "a\nb"}, {After: "x"}} {
			bad.Env = "dev"
			bad.Name = "pool"
			w.refused(errorOf(w.ContainerLogs.Latest(w.t.Context(), developer, bad)), model.Invalid)
		}
	})
}

func TestAFollowerIsToldWhyGoogleCannotBeReadAndThenMissesNothing(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).under(policy.Policy{}).watching()
	w.bringUp("", "pool", "scaling: {instances: 1}")
	position := w.linesAre(containerlogs.Query{}).Position
	var texts []string
	follow := func(trouble string) {
		t.Helper()
		w.clock.Add(int64(time.Minute))
		batch, err := w.ContainerLogs.Newer(t.Context(), developer, containerlogs.Query{Env: "dev", Name: "pool"}, position)
		w.check(err)
		w.want(strings.Contains(fmt.Sprint(batch.Trouble), trouble), "the trouble is %v, want %q", batch.Trouble, trouble)
		position = batch.Position
		texts = append(texts, textsOf(batch.Lines)...)
	}
	w.print(printed{text: "before"})
	w.control(`{"disabledApis": ["logging.googleapis.com"]}`)
	follow("gcloud services enable")
	w.control(`{"disabledApis": [], "deniedPermissions": ["logging.logEntries.list"]}`)
	w.print(printed{text: "meanwhile"})
	follow("roles/logging.viewer")
	w.control(`{"deniedPermissions": []}`)
	w.spoil(func(answer http.ResponseWriter, _ *http.Request) { answer.WriteHeader(http.StatusTooManyRequests) })
	follow("429")
	w.spoil(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	follow("did not answer")

	hanging, answer := context.WithCancel(t.Context())
	defer answer()
	w.spoil(func(to http.ResponseWriter, r *http.Request) {
		<-hanging.Done()
		w.emulator.ServeHTTP(to, r)
	})
	follow("slow to answer")
	answer()
	w.print(printed{text: "after"})
	follow("<nil>")
	w.want(fmt.Sprint(texts) == "[before meanwhile after]", "the follower got %q", texts)
}

func TestTwoHundredFollowersOfFiftyStacksTakeHalfOfGooglesReadsAndEachLineOnce(t *testing.T) {
	onBoth(t, func(b bench) {
		const stacks, followers, rounds = 50, 200, 24
		w := b.under(policy.Policy{}).watching()
		for i := range stacks {
			w.bringUp("", fmt.Sprint("pool-", i), "scaling: {instances: 0}")
		}
		w.clock.Add(int64(time.Hour))
		other, err := openFleet(b.t.Context(), b.over(b.db.Store))
		w.check(err)
		replicas := []*fleet.Fleet{w.Fleet, other}

		// The followers come in the course of some polls, so the clock runs until all are there.
		var arrivals sync.WaitGroup
		var waiting atomic.Int64
		for i := range followers {
			waiting.Add(1)
			arrivals.Go(func() {
				defer waiting.Add(-1)
				_, err := replicas[i/stacks%2].ContainerLogs.Latest(b.t.Context(), developer, containerlogs.Query{Env: "dev", Name: fmt.Sprint("pool-", i%stacks)})
				w.want(err == nil, "follower %d: %v", i, err)
			})
		}
		for waiting.Load() > 0 {
			time.Sleep(100 * time.Millisecond)
			w.clock.Add(int64(500 * time.Millisecond))
		}
		arrivals.Wait()

		var want []string
		got := make([][]string, followers)
		positions := make([]int, followers)
		for round := range rounds {
			var lines []printed
			for i := range stacks {
				// Every third line reaches Google ten minutes late.
				lines = append(lines, printed{pool: fmt.Sprint("pool-", i), text: fmt.Sprint(round), ago: time.Duration(round%3/2) * 10 * time.Minute})
			}
			w.print(lines...)
			want = append(want, fmt.Sprint(round))
			w.clock.Add(int64(containerlogs.PollEvery + 100*time.Millisecond))
			var readers sync.WaitGroup
			for i := range followers {
				logs := replicas[i/stacks%2].ContainerLogs
				query := containerlogs.Query{Env: "dev", Name: fmt.Sprint("pool-", i%stacks)}
				readers.Go(func() {
					batch, err := logs.Newer(b.t.Context(), developer, query, positions[i])
					w.want(err == nil && batch.Trouble == nil, "follower %d: %v, %v", i, err, batch.Trouble)
					positions[i] = batch.Position
					got[i] = append(got[i], textsOf(batch.Lines)...)
				})
			}
			readers.Wait()
		}
		for i := range followers {
			w.want(slices.Equal(got[i], want), "follower %d got %v", i, got[i])
		}
		calls := w.takeCalls()
		w.want(len(calls) >= rounds, "there were only %d calls", len(calls))
		for i := 30; i < len(calls); i++ {
			w.want(calls[i].Sub(calls[i-30]) > time.Minute, "more than 30 calls in the minute up to %s", calls[i])
		}
		b.t.Logf("%d calls in %s", len(calls), calls[len(calls)-1].Sub(calls[0]))
	})
}

func TestSearchesOfThePastCannotUseUpGooglesReads(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).under(policy.Policy{}).watching()
	w.bringUp("", "pool", "scaling: {instances: 1}")
	w.clock.Add(int64(model.Day))
	var last containerlogs.Batch
	for i := range 100 {
		var err error
		last, err = w.ContainerLogs.Latest(t.Context(), developer, containerlogs.Query{Env: "dev", Name: "pool", Since: "1d", Search: fmt.Sprint(i)})
		w.check(err)
	}
	calls := len(w.takeCalls())
	w.want(calls == 9 && last.Trouble != nil && last.Trouble.Code == "busy", "after %d calls, the trouble is %v", calls, last.Trouble)
	w.print(printed{text: "live"})
	w.linesAre(containerlogs.Query{}, "live")
}
