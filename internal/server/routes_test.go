package server_test

import (
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/go-chi/chi/v5"
	"github.com/google/go-cmp/cmp"

	"github.com/stoker/stoker/internal/httputil/sse"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/pgtest"
	"github.com/stoker/stoker/internal/test/testbed"
)

func TestMain(m *testing.M) {
	defer pgtest.Stop()
	m.Run()
}

func same(t *testing.T, what string, got, want any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s:\n%s", what, diff)
	}
}

func serve(t *testing.T, config string, edit ...func(*server.Config)) (testbed.Client, *testbed.Cloud) {
	t.Helper()
	t.Parallel()
	cloud := testbed.NewCloud(t)
	return testbed.Serve(t, cloud, append(edit, cloud.Configure(t, config))...), cloud
}

// routesOf lists each method and pattern of a router, and of the routers behind it.
func routesOf(t *testing.T, router chi.Routes) (routes []string) {
	t.Helper()
	testbed.Check(t, chi.Walk(router, func(method, pattern string, handler http.Handler, _ ...func(http.Handler) http.Handler) error {
		if inner, routesOn := handler.(chi.Routes); routesOn && method == http.MethodGet {
			routes = append(routes, routesOf(t, inner)...)
		} else if !routesOn {
			routes = append(routes, method+" "+pattern)
		}
		return nil
	}))
	return routes
}

func TestNoRouteAnswersAStranger(t *testing.T) {
	t.Parallel()
	open := []string{
		"/health", "/ready", "/static/*", "/sign-in", "/sign-in/provider", "/sign-in/callback",
		"/api/v1/tokens/exchange", "/api/openapi.json", "/api/spec.schema.json", "/api/docs/", "/api/docs/start.js", "/api/docs/look.css", "/api/docs/{file}",
	}
	running := testbed.Start(t, testbed.NewCloud(t))
	admin := testbed.NewClient(t, running.URL)
	admin.Save("pool", testbed.PoolSpec)
	session := admin.Visitor().SignIn()
	stranger := admin
	stranger.Token = ""
	choice, parameter := regexp.MustCompile(`\{\w+:(\w+)\|\w+\}`), regexp.MustCompile(`\{\w+\}`)

	routes := routesOf(t, running.Router().(chi.Routes))
	for _, route := range routes {
		method, pattern, _ := strings.Cut(route, " ")
		if slices.Contains(open, pattern) || method == http.MethodConnect {
			continue
		}
		path := strings.NewReplacer("{env}", "sandbox", "{name}", "pool", "{team}", "default").Replace(choice.ReplaceAllString(pattern, "$1"))
		path = parameter.ReplaceAllString(path, "1")
		// Neither door takes the other's key.
		misplaced := "Authorization: Bearer " + testbed.Token
		if strings.HasPrefix(path, "/api/") || path == "/metrics" || path == "/mcp" {
			misplaced = "Cookie: " + session.Cookie
		}
		for _, header := range []string{"Accept: */*", "Authorization: Bearer stk_wrong", "Cookie: stoker_session=wrong", misplaced} {
			reply := stranger.Send(method, path, "{}", header)
			if reply.Status != http.StatusUnauthorized && !strings.HasPrefix(reply.Header.Get("Location"), "/sign-in?") {
				t.Errorf("%s with %s answers %d", route, header, reply.Status)
			}
		}
	}
	for _, route := range []string{"GET /metrics", "POST /mcp", "GET /api/v1/runs/{id}/events", "POST /runs/{id}/cancel", "GET /api/docs/start.js", "POST /slack/actions"} {
		if !slices.Contains(routes, route) {
			t.Errorf("the walk missed %s", route)
		}
	}
	for _, path := range []string{"/sign-in", "/api/docs/", "/api/docs/swagger-ui.css", "/api/v1/stacks"} {
		if policy := stranger.Send(http.MethodGet, path, "").Header.Get("Content-Security-Policy"); !strings.HasPrefix(policy, "default-src 'self';") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", path, policy)
		}
	}
}

func TestBehindHTTPSCookiesAreSecureAndOneClickIsOff(t *testing.T) {
	admin, _ := serve(t, "", func(c *server.Config) { c.PublicURL = "https://stoker.invalid" })
	admin.Visitor().Post("/sign-in", "oneClick=").Want(http.StatusUnauthorized)
	reply := admin.Visitor().Post("/sign-in", "token="+testbed.Token)
	if cookie := reply.Header.Get("Set-Cookie"); !strings.HasPrefix(cookie, "__Host-") || !strings.Contains(cookie, "; Secure") || reply.Header.Get("Strict-Transport-Security") == "" {
		t.Errorf("the reply has %v", reply.Header)
	}
	session := admin.Visitor().After(reply)
	session.Get("/").Want(http.StatusOK)
	session.Cookie = strings.TrimPrefix(session.Cookie, "__Host-")
	session.Get("/").Want(http.StatusSeeOther)
}

func TestRateLimitsAreForEachAddressAndEachToken(t *testing.T) {
	admin, _ := serve(t, "rateLimits: {signInsPerMinute: 3, requestsPerMinute: 5}", func(c *server.Config) { c.Proxies = 1 })
	// A window's edge lets a few more through, so this looks only for a refusal within twice the limit.
	refusedWithin := func(limit int, send func(try int) testbed.Reply) {
		t.Helper()
		for try := range 2*limit + 2 {
			if reply := send(try); reply.Status == http.StatusTooManyRequests {
				same(t, "refused after the limit, and told when to go on", []bool{try >= limit-1, reply.Header.Get("Retry-After") != ""}, []bool{true, true})
				return
			}
		}
		t.Errorf("a limit of %d never held", limit)
	}
	refusedWithin(3, func(try int) testbed.Reply {
		return admin.Visitor().Post("/sign-in", "token=wrong", fmt.Sprintf("X-Forwarded-For: 198.51.100.%d, 192.0.2.1", try))
	})
	admin.Visitor().Post("/sign-in", "token="+testbed.Token, "X-Forwarded-For: 192.0.2.2").Want(http.StatusSeeOther)

	busy, calm := admin.As("viewer", "default"), admin.As("viewer", "default")
	refusedWithin(5, func(int) testbed.Reply { return busy.API(http.MethodGet, "/me", "") })
	calm.API(http.MethodGet, "/me", "").Want(http.StatusOK)

	const guesser = "X-Forwarded-For: 192.0.2.3"
	refusedWithin(600, func(int) testbed.Reply {
		return admin.API(http.MethodGet, "/me", "", guesser, "Authorization: Bearer guess")
	})
	calm.API(http.MethodGet, "/me", "", guesser).Want(http.StatusOK)
	admin.API(http.MethodGet, "/me", "").Want(http.StatusOK)
}

func TestTimeLimitsSpareAStream(t *testing.T) {
	t.Parallel()
	const limit = 300 * time.Millisecond
	listener, err := server.Listen(t.Context(), "127.0.0.1:0")
	testbed.Check(t, err)
	defer listener.Close()
	listener.Hurry(limit)
	listener.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		stream := sse.Start(w)
		for i := range 2 {
			if r.URL.Path == "/stream" && r.Context().Err() == nil {
				stream.Add(i, "tick", "")
				_ = stream.Flush() // The reader counts what arrives.
			}
			time.Sleep(2 * limit)
		}
	}), slog.New(slog.DiscardHandler))
	for path, want := range map[string]string{"/stream": "2 <nil>", "/stalled": "cut"} {
		got := "cut"
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, listener.URL+path, nil)
		testbed.Check(t, err)
		if response, err := new(http.Transport).RoundTrip(request); err == nil {
			body, err := io.ReadAll(response.Body)
			got = fmt.Sprint(strings.Count(string(body), "tick"), " ", err)
			_ = response.Body.Close()
		}
		same(t, path, got, want)
	}
}
