package spec

import (
	"cmp"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Backlog has Stoker set a worker pool's count, between scaling.min and scaling.max, by the messages in its queue.
type Backlog struct {
	Subscription   string `json:"subscription,omitempty" title:"Pub/Sub subscription" example:"transcribe-jobs" doc:"Stoker reads its backlog from Monitoring, and also takes reports: NAME, or projects/PROJECT/subscriptions/NAME. With identity: own, the pool may consume it."`
	Reported       bool   `json:"reported,omitempty" title:"Another queue, whose backlog is reported to Stoker" unset:"false" doc:"In place of a subscription: something of yours posts the backlog to Stoker."`
	PerInstance    *int   `json:"perInstance,omitempty" title:"Messages for each instance" unset:"10" doc:"The backlog that calls for one instance, with the messages in progress. Lower means a shorter wait and more GPUs."`
	ScaleDownAfter string `json:"scaleDownAfter,omitempty" title:"Scale down after" unset:"5m" doc:"How long fewer instances must have been enough, with its unit: 90s, 10m or 1h. Up to 24h."`
}

// Delay is ScaleDownAfter as a length of time, or zero if it is none.
func (b Backlog) Delay() time.Duration {
	delay, _ := str2duration.ParseDuration(b.ScaleDownAfter) // It is zero after an error.
	return delay
}

// FollowsBacklog tells whether the spec is that of a pool whose count follows its queue.
func (s Spec) FollowsBacklog() bool { return s.Scaling.Backlog != nil }

// Bounds is the fewest and the most instances that a pool may have.
type Bounds struct{ Least, Most int }

// BoundsAt returns the bounds of a parsed spec that follows a backlog, at a minute of its schedule's week.
func (s Spec) BoundsAt(minute int) Bounds {
	for _, window := range cmp.Or(s.Schedule, &Schedule{}).Windows {
		if window.covers(minute) {
			return s.boundsOf(window)
		}
	}
	return s.boundsOf(Window{})
}

func (s *Scaling) fillBacklogDefaults() {
	s.Min = cmp.Or(s.Min, new(0))
	s.Backlog.PerInstance = cmp.Or(s.Backlog.PerInstance, new(10))
	s.Backlog.ScaleDownAfter = cmp.Or(lowerWithoutSpaces(s.Backlog.ScaleDownAfter), "5m")
}

func (c *checker) checkBacklog() {
	const because = "with scaling.backlog, Stoker sets the count between scaling.min and scaling.max; remove one of the two"
	scaling := c.spec.Scaling
	backlog := scaling.Backlog
	if scaling.Instances != nil {
		c.refuse("scaling.instances", because)
	}
	if scaling.External {
		c.refuse("scaling.external", because)
	}
	switch {
	case backlog.Subscription == "" && !backlog.Reported:
		c.refuse("scaling.backlog.subscription", "is required, or reported: true for any other queue")
	case backlog.Subscription != "" && backlog.Reported: // Stoker takes reports beside any subscription.
		backlog.Reported = false
	}
	c.checkPubSubName("scaling.backlog.subscription", "subscriptions", backlog.Subscription)
	c.checkRange("scaling.backlog.perInstance", backlog.PerInstance, 1, 1_000_000)
	if delay := backlog.Delay(); delay < time.Second || delay > 24*time.Hour {
		c.refuse("scaling.backlog.scaleDownAfter", "must be a length of time with its unit, as in 90s or 10m, from 1s to 24h; you have %s",
			quote(backlog.ScaleDownAfter))
	}
	if scaling.Max == nil {
		c.refuse("scaling.max", "is required with scaling.backlog: the most instances that the pool may have")
		return
	}
	c.checkMinAndMax()
	c.checkSchedule(c.catalog.Limits.Instances)
	c.checkQuota("scaling.max")
}
