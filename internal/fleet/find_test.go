package fleet_test

import (
	"context"
	"net/http"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/test/await"
	"github.com/stoker/stoker/internal/test/migrated"
	"github.com/stoker/stoker/internal/workload/policy"
	"github.com/stoker/stoker/programs/spec"
)

func TestAKnownServiceAndItsCallersAreReadAtOnce(t *testing.T) {
	t.Parallel()
	w := newBench(t, migrated.SQLite(t)).under(policy.Policy{}).watching()
	w.bringUp("", "chat", "kind: service")
	google, err := w.db.Settings().Google("dev")
	w.check(err)
	name := strings.TrimPrefix(inDev, "/v2/") + "services/chat"
	inTurn, err := google.Read(t.Context(), spec.KindService, name)
	w.check(err)
	known := cloudrun.Query{Kind: spec.KindService, Name: name, Expected: true, UID: inTurn.UID}
	isForPolicy := func(r *http.Request) bool { return strings.HasSuffix(r.URL.Path, ":getIamPolicy") }

	// The service is not answered until its policy has been asked for.
	untilAsked, markAsked := context.WithCancel(t.Context())
	defer markAsked()
	w.spoil(func(answer http.ResponseWriter, r *http.Request) {
		if isForPolicy(r) {
			markAsked()
		}
		<-untilAsked.Done()
		w.emulator.ServeHTTP(answer, r)
	})
	w.takeCalls()
	atOnce, err := google.Find(await.Context(t), known)
	w.check(err)
	calls := len(w.takeCalls())
	w.want(atOnce.Fingerprint == inTurn.Fingerprint && calls == 2, "%d calls read %q, want %q", calls, atOnce.Fingerprint, inTurn.Fingerprint)

	for _, status := range []int{http.StatusForbidden, http.StatusNotFound} {
		w.spoil(func(answer http.ResponseWriter, r *http.Request) {
			if isForPolicy(r) {
				answer.WriteHeader(status)
				return
			}
			w.emulator.ServeHTTP(answer, r)
		})
		_, err = google.Find(await.Context(t), known)
		w.want(err != nil, "a service was read although its policy got %d", status)
	}

	w.send(http.MethodDelete, inDev+"services/chat", "")
	w.spoil(func(answer http.ResponseWriter, r *http.Request) {
		if isForPolicy(r) {
			<-r.Context().Done()
			return
		}
		w.emulator.ServeHTTP(answer, r)
	})
	gone, err := google.Find(await.Context(t), known)
	w.want(err == nil && !gone.Exists(), "while its policy hangs, a deleted service is read as %+v and %v", gone, err)
}
