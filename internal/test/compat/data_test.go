package compat

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/testing/protocmp"

	"github.com/stoker/stoker/internal/install/installation"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/test/testbed"
)

// The entries of a release's folder.
const (
	dataFolder  = "data"
	configFile  = "config.yaml"
	repliesFile = "replies.json"
	tokenFile   = "api-token"
	openAPIFile = "openapi.json"
)

func releases(t *testing.T) []string {
	t.Helper()
	folders, err := filepath.Glob(filepath.Join("testdata", "*"))
	if err != nil || len(folders) == 0 {
		t.Fatalf("no release is kept: %v", err)
	}
	return folders
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	text, err := os.ReadFile(path)
	testbed.Check(t, err)
	return text
}

// serve stops the clock at one moment, so that no schedule or expiry comes due as the years pass.
func serve(t *testing.T, dir, config string) (testbed.Client, *testbed.Cloud) {
	t.Helper()
	cloud, clock := testbed.NewCloudIn(t, filepath.Join(dir, installation.EmulatorFolder)), testbed.NewClock(t, "2027-01-04T12:00:00Z")
	return testbed.Serve(t, cloud, cloud.Configure(t, config), clock.Drive, func(settings *server.Config) { settings.Places.Dir = dir }), cloud
}

// reply gives the events of a stream as the items of a list.
func reply(t *testing.T, api testbed.Client, path string) object {
	t.Helper()
	answer := api.API(http.MethodGet, path, "").Want(http.StatusOK)
	if answer.Header.Get("Content-Type") != "text/event-stream" {
		return parse(t, []byte(answer.Body))
	}
	var events []any
	for line := range strings.Lines(answer.Body) {
		if data, found := strings.CutPrefix(line, "data: "); found {
			events = append(events, parse(t, []byte(data)))
		}
	}
	return object{"items": events}
}

// lost lists what an earlier reply had and a later one has not. A cost follows the catalog of the day, and the
// price of the coming month is worked out again at each read of the workload.
func lost(at string, earlier, later any) (all []string) {
	was, isObject := earlier.(object)
	wasList, isList := earlier.([]any)
	switch laterList, _ := later.([]any); {
	case strings.HasSuffix(at, ".cost"), strings.Contains(at, ".liveCost.monthly"):
	case isObject:
		is, _ := later.(object)
		for key, value := range was {
			all = append(all, lost(at+"."+key, value, is[key])...)
		}
	case isList && len(wasList) == len(laterList):
		for i := range wasList {
			all = append(all, lost(fmt.Sprintf("%s[%d]", at, i), wasList[i], laterList[i])...)
		}
	case !reflect.DeepEqual(earlier, later):
		all = []string{fmt.Sprintf("%s was %v, and is %v", at, earlier, later)}
	}
	return all
}

// wroteWithThisProvider tells whether a kept state comes from the provider that the tests run with. Only the
// offline one stores a resource's id under a name of its own.
func wroteWithThisProvider(t *testing.T, data string) bool {
	t.Helper()
	tools := testbed.Tools(t)
	checkpoints, err := filepath.Glob(filepath.Join(data, "state", ".pulumi", "stacks", "*", "*.json"))
	testbed.Check(t, err)
	wroteOffline := slices.ContainsFunc(checkpoints, func(path string) bool {
		return bytes.Contains(readFile(t, path), []byte(`"cloudRunV2WorkerPoolId"`))
	})
	return wroteOffline == tools.Offline
}

// running is what would differ if a workload were replaced, or its instances restarted.
func running(cloud *testbed.Cloud, name string) []any {
	pool, service, job := cloud.Pool(name), cloud.Service(name), cloud.Job(name)
	return []any{
		pool.GetUid(), pool.GetLatestCreatedRevision(), service.GetUid(), service.GetLatestCreatedRevision(),
		job.GetUid(), job.GetTemplate(),
	}
}

// onlyWritesServiceMax tells whether that is all that a preview would change. The first release left a service's own
// maximum to Google, and the changelog says that the next deployment writes it.
func onlyWritesServiceMax(api testbed.Client, previewID string) bool {
	var paths []string
	for e := range api.Events(previewID, 0) {
		for _, change := range e.Step.Changes {
			paths = append(paths, change.Path)
		}
	}
	return slices.Equal(slices.Compact(paths), []string{"scaling.maxInstanceCount"})
}

// wantNothingToDeploy shows that a stack's state opened, and so did the secrets in it and in the database.
// The provider that wrote the state must find no change. The other may update resources once, to store
// them in its own way. With either, an up replaces nothing and makes no revision.
func wantNothingToDeploy(t *testing.T, api testbed.Client, cloud *testbed.Cloud, name string, sameProvider bool) {
	t.Helper()
	before := running(cloud, name)
	preview := api.Await(api.Start(name, "preview"), "succeeded")
	allowed := testbed.Changes{}
	if !sameProvider || onlyWritesServiceMax(api, preview.ID) {
		allowed.Update = preview.Changes.Update
	}
	if preview.Changes != allowed {
		t.Fatalf("an up of %s would change %+v", name, preview.Changes)
	}
	api.Await(api.Apply(name, preview.ID), "succeeded")
	if diff := cmp.Diff(before, running(cloud, name), protocmp.Transform()); diff != "" {
		t.Errorf("an up of %s changed what runs:\n%s", name, diff)
	}
	if preview.Changes.Update > 0 {
		api.Do(name, "preview", testbed.Changes{})
	}
}

func TestEachReleasesDataOpensWholeAndNothingIsReplaced(t *testing.T) {
	for _, release := range releases(t) {
		t.Run(filepath.Base(release), func(t *testing.T) {
			dir := t.TempDir()
			testbed.Check(t, os.CopyFS(dir, os.DirFS(filepath.Join(release, dataFolder))))
			api, cloud := serve(t, dir, string(readFile(t, filepath.Join(release, configFile))))
			for path, earlier := range parse(t, readFile(t, filepath.Join(release, repliesFile))) {
				for _, fault := range lost(path, earlier, reply(t, api, path)) {
					t.Error(fault)
				}
			}

			bot := api
			bot.Token = string(readFile(t, filepath.Join(release, tokenFile)))
			bot.WantDrift("drifted", "scaling.instances: 2 -> 5")
			sameProvider := wroteWithThisProvider(t, filepath.Join(release, dataFolder))
			for _, name := range []string{"pool", "service", "job", "cluster"} {
				wantNothingToDeploy(t, bot, cloud, name, sameProvider)
			}
			for _, name := range []string{"guarded", "caller"} {
				if filepath.Base(release) != "1" { // The first release had neither IAP nor accounts of its own.
					wantNothingToDeploy(t, bot, cloud, name, sameProvider)
				}
			}
			bot.Do("pool", "destroy", testbed.Changes{Delete: 4})
			if cloud.Pool("pool") != nil {
				t.Error("the pool is still there")
			}
		})
	}
}
