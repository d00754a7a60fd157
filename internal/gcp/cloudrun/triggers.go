package cloudrun

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
	"golang.org/x/sync/errgroup"
	"google.golang.org/api/iterator"

	"github.com/stoker/stoker/internal/model"
)

// A trigger is a job of Cloud Scheduler that starts a Cloud Run job, and that Stoker did not make.

// runAddresses are the ways to write the address that starts a job. Google's console writes the second.
var runAddresses = []*regexp.Regexp{
	regexp.MustCompile(`^https://(?:[a-z0-9-]+-)?run\.googleapis\.com/v2/projects/(?P<project>[^/]+)/locations/(?P<region>[^/]+)/jobs/(?P<job>[^/]+):run\b`),
	regexp.MustCompile(`^https://(?P<region>[a-z0-9-]+)-run\.googleapis\.com/apis/run\.googleapis\.com/v1/namespaces/(?P<project>[^/]+)/jobs/(?P<job>[^/]+):run\b`),
}

var projectNumber = regexp.MustCompile(`^\d+$`)

// Starts tells whether a cron calls the Cloud Run job with a full name.
func (c *Client) Starts(ctx context.Context, cron Cron, job string) (bool, error) {
	own := strings.Split(job, "/")
	for _, address := range runAddresses {
		found := address.FindStringSubmatch(cron.Target)
		part := func(name string) string { return found[address.SubexpIndex(name)] }
		if found == nil || part("region") != own[3] || part("job") != own[5] {
			continue
		}
		if !projectNumber.MatchString(part("project")) {
			return part("project") == own[1], nil
		}
		number, err := c.projectNumber(ctx, own[1])
		if StatusOf(err) == http.StatusForbidden { // It is in this project and names this job, so a park had better pause it.
			return true, nil
		}
		return number == part("project"), err
	}
	return false, nil
}

// Trigger reads a trigger of a job. One that calls anything else counts as absent, so a spec cannot have Stoker pause it.
func (c *Client) Trigger(ctx context.Context, name, job string) (Cron, error) {
	cron, err := c.Cron(ctx, name)
	if err != nil {
		return cron, err
	}
	starts, err := c.Starts(ctx, cron, job)
	if !starts {
		return Cron{State: model.CronAbsent}, err
	}
	return cron, nil
}

// Crons lists a project's jobs of Cloud Scheduler in some regions. A project that has not enabled the API has none.
func (c *Client) Crons(ctx context.Context, project string, regions []string) ([]Cron, error) {
	const atOnce = 16
	found := make([][]Cron, len(regions))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(atOnce)
	for i, region := range regions {
		group.Go(func() error {
			request := &schedulerpb.ListJobsRequest{Parent: "projects/" + project + "/locations/" + region}
			jobs := c.scheduler.ListJobs(ctx, request, withRetries...)
			for {
				job, err := jobs.Next()
				if errors.Is(err, iterator.Done) || IsDisabled(err) {
					return nil
				}
				if err != nil { // Cloud Scheduler is not in every region of Cloud Run.
					return ignoreStatuses(err, http.StatusBadRequest, http.StatusNotFound)
				}
				found[i] = append(found[i], cronOf(job))
			}
		})
	}
	err := group.Wait()
	return slices.Concat(found...), err
}

// mostAwake is the state of several crons together: active if any is, or else paused if any is.
func mostAwake(a, b model.CronState) model.CronState {
	for _, state := range []model.CronState{model.CronActive, model.CronPaused} {
		if a == state || b == state {
			return state
		}
	}
	return cmp.Or(a, b)
}
