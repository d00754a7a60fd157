package compat

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/stoker/stoker/internal/installation"
	"github.com/stoker/stoker/internal/server"
	"github.com/stoker/stoker/internal/testbed"
	"github.com/stoker/stoker/internal/toolchain/offline"
)

// The entries of a release's folder.
const (
	dataFolder  = "data"
	configFile  = "config.yaml"
	repliesFile = "replies.json"
	tokenFile   = "api-token"
	openAPIFile = "openapi.json"
)

func TestMain(m *testing.M) {
	offline.ServeIfPlugin()
	m.Run()
}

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

// lost lists what an earlier reply had and a later one has not. A cost follows the catalog of the day.
func lost(at string, earlier, later any) (all []string) {
	was, isObject := earlier.(object)
	wasList, isList := earlier.([]any)
	switch laterList, _ := later.([]any); {
	case strings.HasSuffix(at, ".cost"):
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
			for _, name := range []string{"pool", "service", "job", "cluster"} {
				bot.Do(name, "preview", testbed.Changes{}) // So the state opened, and so did the secrets in it and in the database.
			}
			if bot.Do("pool", "destroy", testbed.Changes{Delete: 4}); cloud.Pool("pool") != nil {
				t.Error("the pool is still there")
			}
		})
	}
}
