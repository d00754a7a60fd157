package cloudrun

import (
	"context"
	"net/http"

	"cloud.google.com/go/scheduler/apiv1/schedulerpb"
)

// HasCron is HasSecret for a job of Cloud Scheduler, which also refuses a region that it is not in.
func (c *Client) HasCron(ctx context.Context, name string) (bool, error) {
	_, err := c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: name}, patience...)
	return err == nil, unless(err, http.StatusNotFound, http.StatusForbidden, http.StatusBadRequest)
}

// CronIsPaused reads a job of Cloud Scheduler.
func (c *Client) CronIsPaused(ctx context.Context, name string) (paused, exists bool, err error) {
	job, err := c.scheduler.GetJob(ctx, &schedulerpb.GetJobRequest{Name: name}, patience...)
	return job.GetState() == schedulerpb.Job_PAUSED, err == nil, unless(err, http.StatusNotFound)
}

// PauseCron pauses or resumes a job of Cloud Scheduler.
func (c *Client) PauseCron(ctx context.Context, name string, pause bool) (err error) {
	if pause {
		_, err = c.scheduler.PauseJob(ctx, &schedulerpb.PauseJobRequest{Name: name}, patience...)
	} else {
		_, err = c.scheduler.ResumeJob(ctx, &schedulerpb.ResumeJobRequest{Name: name}, patience...)
	}
	return plain(err)
}
