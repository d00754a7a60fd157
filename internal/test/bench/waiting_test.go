//go:build bench

package bench

import (
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stoker/stoker/internal/test/testbed"
)

// BenchmarkPage times a preview from its request until its page has the changed field and the price.
func BenchmarkPage(b *testing.B) {
	const rounds = 15
	s := serve(b, newCloud(b), b.TempDir())
	s.Save("ours", workload(b, pool, "ours", "first"))
	s.Do("ours", "up", testbed.Changes{Create: 1})
	browser := s.Visitor().SignIn()
	var shown timings
	for round := range rounds {
		edition := "edition-" + strconv.Itoa(round)
		s.Save("ours", workload(b, pool, "ours", edition))
		s.idle()
		var id string
		shown.time(func() {
			id = s.Start("ours", "preview")
			browser.Get("/runs/"+id).Want(http.StatusOK, edition, `id="cost"`, `id="counts-pending"`)
		})
		s.Await(id, "succeeded")
	}
	report(b, "changes-and-price", map[string]float64{"ms": shown.median(), "ms-slowest": shown.percentile(100)})
}

// slowGoogle adds a delay to each call, and counts the calls and how many of them had to be waited for in turn.
type slowGoogle struct {
	mu                      sync.Mutex
	inFlight, calls, inTurn int
	log                     []string
}

func (g *slowGoogle) delay(r *http.Request) int {
	g.mu.Lock()
	g.calls++
	if g.inFlight == 0 {
		g.inTurn++
	}
	g.inFlight++
	g.log = append(g.log, time.Now().Format("05.000 ")+r.Method+" "+r.URL.Path+" "+strings.Split(r.UserAgent(), " ")[0])
	g.mu.Unlock()

	time.Sleep(80 * time.Millisecond)
	g.mu.Lock()
	defer g.mu.Unlock()
	g.inFlight--
	return 0
}

// BenchmarkLatency previews a new image while each call to Google takes 80 ms longer.
func BenchmarkLatency(b *testing.B) {
	const rounds = 7
	cloud := newCloud(b)
	s, baseline := serve(b, cloud, b.TempDir()), newStock(b, cloud)
	for _, example := range []string{pool, "gpu-service"} {
		ours, theirs := "ours-"+example, "theirs-"+example
		s.Save(ours, workload(b, example, ours, "first"))
		s.Await(s.Start(ours, "up"), "succeeded")
		s.Save(ours, workload(b, example, ours, "next"))
		baseline.up(workload(b, example, theirs, "first"), "create")

		var preview, stockPreview timings
		var ourCalls, stockCalls *slowGoogle
		for range rounds {
			s.idle()
			ourCalls, stockCalls = new(slowGoogle), new(slowGoogle)
			cloud.Intercept(ourCalls.delay)
			preview.time(func() { s.Do(ours, "preview", oneUpdate) })
			s.idle()
			cloud.Intercept(stockCalls.delay)
			stockPreview.time(func() { baseline.preview(workload(b, example, theirs, "next")) })
		}
		cloud.Intercept(func(*http.Request) int { return 0 })
		b.Log("the calls of the last preview:\n" + strings.Join(ourCalls.log, "\n"))
		compare(b, example, preview, stockPreview)
		report(b, example+"-calls", map[string]float64{
			"calls": float64(ourCalls.calls), "in-turn": float64(ourCalls.inTurn), "calls-stock": float64(stockCalls.calls),
		})
	}
}

// BenchmarkRest leaves Stoker alone for ten minutes, and then opens a form.
func BenchmarkRest(b *testing.B) {
	s := serve(b, newCloud(b), b.TempDir())
	s.Save("ours", workload(b, pool, "ours", "first"))
	s.Do("ours", "up", testbed.Changes{Create: 1})
	browser := s.Visitor().SignIn()
	s.idle()
	figures := map[string]float64{"MB-with-spares": s.proportionalMegabytes()}
	time.Sleep(10 * time.Minute)
	figures["MB-at-rest"] = s.proportionalMegabytes()

	var back timings
	back.time(func() {
		browser.Get("/stacks/sandbox/ours/edit").Want(http.StatusOK)
		s.idle()
	})
	figures["ms-until-spares"] = back.median()
	report(b, "memory", figures)
}

// proportionalMegabytes is the PSS of Stoker and all its processes, which counts a shared page once.
func (s *stoker) proportionalMegabytes() (sum float64) {
	pids := []int{s.pid}
	for _, p := range testbed.AllProcesses(s.b, s.dataDir) {
		pids = append(pids, p.PID)
	}
	for _, pid := range pids {
		rollup, err := os.ReadFile("/proc/" + strconv.Itoa(pid) + "/smaps_rollup")
		testbed.Check(s.b, err)
		_, rest, _ := strings.Cut(string(rollup), "\nPss:")
		kibibytes, err := strconv.ParseFloat(strings.Fields(rest)[0], 64)
		testbed.Check(s.b, err)
		sum += kibibytes * 1024 / 1e6
	}
	return sum
}
