package model

import (
	"fmt"
	"math"
	"regexp"
	"time"
)

// BacklogReading is the size of a queue at one moment. Its JSON is stored.
type BacklogReading struct {
	At time.Time `json:"at"`
	// Messages includes those that a worker has taken and not finished.
	Messages int `json:"messages"`
	// OldestSeconds is the age of the oldest of them, or 0 if it is not known.
	OldestSeconds float64 `json:"oldestSeconds,omitempty"`
}

// OldestSince is when the oldest message arrived.
func (r BacklogReading) OldestSince() time.Time {
	return r.At.Add(-time.Duration(r.OldestSeconds * float64(time.Second)))
}

// TimedCount is a number of instances and a moment.
type TimedCount struct {
	Instances int       `json:"instances"`
	At        time.Time `json:"at"`
}

// ScalerMemory is what the autoscaler remembers of one pool between two decisions. Its JSON is stored, apart from the stack,
// since it changes far more often.
type ScalerMemory struct {
	// Since is when Stoker began to follow this queue, and Subscription is the queue. It is empty for one that is reported.
	Since        time.Time `json:"since"`
	Subscription string    `json:"subscription,omitempty"`
	// Sampled is Monitoring's newest point, and Reported the newest report.
	Sampled  BacklogReading `json:"sampled,omitzero"`
	Reported BacklogReading `json:"reported,omitzero"`
	// UnknownSince is set while neither is new enough to go by.
	UnknownSince time.Time `json:"unknownSince,omitzero"`
	// Unreadable is why the last read of Monitoring failed, if it did.
	Unreadable *ReadFailure `json:"unreadable,omitempty"`

	// Counts has the pool's recent counts and when each began, the oldest first.
	Counts []TimedCount `json:"counts,omitempty"`
	// Needed is what the backlog asked for at the last decision. EarlierNeeds has the higher needs from before, each with the time
	// at which it ended. They keep the count from falling for scaleDownAfter.
	Needed       int          `json:"needed,omitempty"`
	EarlierNeeds []TimedCount `json:"earlierNeeds,omitempty"`

	Flow  Flow  `json:"flow,omitzero"`
	Stall Stall `json:"stall,omitzero"`
	// Point is the last one that was stored for the chart.
	Point BacklogPoint `json:"point,omitzero"`
	// Simulated is the size of a sandbox's simulated queue.
	Simulated float64 `json:"simulated,omitempty"`
}

// Latest is the newest reading of either source. It is zero if there has been none.
func (m ScalerMemory) Latest() BacklogReading {
	if m.Reported.At.After(m.Sampled.At) {
		return m.Reported
	}
	return m.Sampled
}

// BacklogPoint is a pool and its queue from a moment on, until the next point. Its JSON is stored.
type BacklogPoint struct {
	Time time.Time `json:"time"`
	// Messages is negative while the backlog is not known.
	Messages      int     `json:"messages"`
	OldestSeconds float64 `json:"oldestSeconds,omitempty"`
	Instances     int     `json:"instances"`
	// Most is the highest count that the pool could have had, or 0 if a lower count was no saving: in a park, a shortage or a gap in the readings.
	Most int `json:"most"`
	// SavedHours is the running total of the instance hours below Most, so that points can be thinned out with no loss of it.
	SavedHours float64 `json:"savedHours"`
}

// SavedBy is the running total at a later moment.
func (p BacklogPoint) SavedBy(at time.Time) float64 {
	return p.SavedHours + float64(max(0, p.Most-p.Instances))*at.Sub(p.Time).Hours()
}

// Flow is how fast messages come and go, as far as the readings show it.
type Flow struct {
	// Through is the reading up to which it was measured.
	Through BacklogReading `json:"through,omitzero"`
	// Arrivals has the messages that arrived in a minute, for the last few readings.
	Arrivals []float64 `json:"arrivals,omitempty"`
	// Finished messages took InstanceMinutes, in times when no instance had to wait for work. Old times count for less.
	Finished        float64 `json:"finished,omitempty"`
	InstanceMinutes float64 `json:"instanceMinutes,omitempty"`
	// LastPace is what one instance finished in a minute between the last two readings, or 0 if some had to wait.
	LastPace float64 `json:"lastPace,omitempty"`
}

// Stall is a time in which a pool has had instances, and its backlog has not been below Messages.
type Stall struct {
	Since    time.Time `json:"since"`
	Messages int       `json:"messages"`
	// HasMoved means that the backlog has been above Messages.
	HasMoved bool `json:"hasMoved,omitempty"`
	// InstanceHours is what the pool has taken from Since to Through.
	InstanceHours float64   `json:"instanceHours,omitempty"`
	Through       time.Time `json:"through"`
}

// Autoscaling is the autoscaler's standing decision about a pool. Its JSON is stored.
type Autoscaling struct {
	// Instances is the count that it wants, and Reason why, as in "45 waiting, 20 each".
	Instances int       `json:"instances"`
	Reason    string    `json:"reason,omitempty"`
	DecidedAt time.Time `json:"decidedAt,omitzero"`
	// Granted is the last count that Google was seen to reach.
	Granted  int       `json:"granted,omitempty"`
	Shortage *Shortage `json:"shortage,omitempty"`
	// Trouble is never a shortage. [Stack.BacklogTrouble] has both.
	Trouble *BacklogTrouble `json:"trouble,omitempty"`
}

// Want records a decision. A shortage is over once the pool needs less than Google has refused.
func (a *Autoscaling) Want(instances int, reason string, now time.Time) {
	a.Instances = instances
	a.Reason = reason
	a.DecidedAt = now
	if a.Shortage != nil && instances < a.Shortage.Refused {
		a.Shortage = nil
	}
}

// Shortage means that Google has refused a count, for lack of quota or of GPUs.
type Shortage struct {
	Since time.Time `json:"since"`
	// Refused is the lowest count that it has refused. That count is tried again at RetryAt.
	Refused int       `json:"refused"`
	RetryAt time.Time `json:"retryAt"`
	Message string    `json:"message"`
}

// StockoutPattern matches Google's words for a region that has no such GPU free, whatever the project's quota.
var StockoutPattern = regexp.MustCompile(`(?i)insufficient (GPU )?capacity|resources? (are |is )?(currently )?(unavailable|exhausted) in`)

var overQuotaPattern = regexp.MustCompile(`(?i)quota violated|quota (exceeded )?for .*\b(GPUs?|v?CPUs?|memory)\b`)

// IsShortage tells whether a message of Google's says that it has no more instances to give.
func IsShortage(message string) bool {
	return StockoutPattern.MatchString(message) || overQuotaPattern.MatchString(message)
}

// NoteRefusal records that Google cannot give a count. The longer a shortage lasts, the longer Stoker waits between tries.
func (a *Autoscaling) NoteRefusal(instances int, message string, now time.Time) {
	const shortestPause, longestPause = 2 * time.Minute, 15 * time.Minute
	if instances > a.Instances { // It has been given up meanwhile.
		return
	}
	since := now
	if a.Shortage != nil {
		since = a.Shortage.Since
	}
	pause := min(max(now.Sub(since)/2, shortestPause), longestPause)
	a.Shortage = &Shortage{Since: since, Refused: instances, RetryAt: now.Add(pause), Message: message}
	a.Granted = min(a.Granted, instances-1)
}

// NoteGranted records that Google has reached a count.
func (a *Autoscaling) NoteGranted(instances int) {
	a.Granted = instances
	if a.Shortage != nil && instances >= a.Shortage.Refused {
		a.Shortage = nil
	}
}

// Obtainable is the highest count that is worth asking Google for. Google does not say how much it has left, so each try
// halves the distance between what it has given and what it has refused.
func (a Autoscaling) Obtainable(now time.Time) int {
	switch {
	case a.Shortage == nil:
		return math.MaxInt
	case !now.Before(a.Shortage.RetryAt):
		return a.Shortage.Refused
	default:
		return (a.Granted + a.Shortage.Refused) / 2
	}
}

// BacklogProblem is why an autoscaled pool needs attention.
type BacklogProblem string

// The problems.
const (
	// BacklogUnknown means that the backlog cannot be read, or that the last reading is too old.
	BacklogUnknown BacklogProblem = "unknown"
	// BacklogStuck means that instances run, and the backlog does not shrink.
	BacklogStuck BacklogProblem = "stuck"
	// BacklogShort means that Google gives fewer instances than the backlog needs.
	BacklogShort BacklogProblem = "short"
)

// BacklogTrouble is a problem of an autoscaled pool. Its JSON is both stored and sent.
type BacklogTrouble struct {
	Problem BacklogProblem `json:"problem" enum:"unknown,stuck,short" doc:"The backlog cannot be read; it does not shrink; or Google has no more instances to give."`
	Since   time.Time      `json:"since"`
	Message string         `json:"message"`
	Dollars float64        `json:"dollars,omitempty" doc:"For stuck: what the instances have cost since."`
}

// BacklogTrouble is nil unless the autoscaler sets the stack's count now, and has a problem.
func (s Stack) BacklogTrouble() *BacklogTrouble {
	a := s.Autoscaling
	switch {
	case a == nil || s.Intent != IntentRunning || s.Override != nil:
		return nil
	case a.Shortage != nil:
		message := fmt.Sprintf("It needs %d instances, and Google has no more to give for now. Stoker takes what there is, and tries again. "+
			"Google says: %s", a.Instances, a.Shortage.Message)
		return &BacklogTrouble{Problem: BacklogShort, Since: a.Shortage.Since, Message: message}
	default:
		return a.Trouble
	}
}

// CauseBacklog is the cause of the autoscaler's runs, which the store lists apart from all others.
const CauseBacklog Cause = "backlog"
