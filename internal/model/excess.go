package model

import (
	"fmt"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// Limit is a sort of limit on GPUs or money.
type Limit string

// The limits. An admin sets the first three in the config file.
const (
	PolicyQuota Limit = "policyQuota"
	TeamGPUs    Limit = "teamGpus"
	TeamBudget  Limit = "teamBudget"
	GoogleQuota Limit = "googleQuota"
)

// IsRegional tells whether each region has a limit of its own.
func (l Limit) IsRegional() bool { return l == PolicyQuota || l == GoogleQuota }

// Excess is a limit that a request would pass, with what can be done about it. Each piece of advice is enough by itself,
// and has been checked against every limit. Its JSON is sent.
type Excess struct {
	Limit   Limit        `json:"limit" enum:"policyQuota,teamGpus,teamBudget,googleQuota"`
	Env     string       `json:"env"`
	Reason  string       `json:"reason" doc:"The limit, what the request needs, and who holds the rest."`
	Count   int          `json:"count,omitempty" doc:"The most instances that would fit. Left out if not even one would."`
	Regions []RegionRoom `json:"regions,omitempty" doc:"Other regions in which the workload would fit, the nearest first."`
	Park    []string     `json:"park,omitempty" doc:"Stacks of the same team, as env/name. Parking any one of them would make room."`
	Ask     string       `json:"ask" doc:"Who can raise the limit."`
}

// RegionRoom is a region in which a workload would fit.
type RegionRoom struct {
	Region string `json:"region"`
	Free   string `json:"free,omitempty" example:"3" doc:"The GPUs that its tightest quota leaves. Left out if no quota is known."`
}

func (r RegionRoom) String() string {
	if r.Free == "" {
		return r.Region
	}
	return r.Region + " (" + r.Free + " free)"
}

// Message has the reason and all of the advice.
func (e *Excess) Message() string {
	sentences := []string{e.Reason}
	if e.Count > 0 {
		sentences = append(sentences, fmt.Sprintf("At most %s would fit.", english.Plural(e.Count, "instance", "")))
	}
	if len(e.Regions) > 0 {
		var regions []string
		for _, room := range e.Regions {
			regions = append(regions, room.String())
		}
		sentences = append(sentences, "There is room in "+strings.Join(regions, ", ")+".")
	}
	if len(e.Park) > 0 {
		sentences = append(sentences, "Parking "+english.WordSeries(e.Park, "or")+" would make room.")
	}
	return strings.Join(append(sentences, e.Ask), " ")
}

// Refusal is the answer to the request.
func (e *Excess) Refusal() *Error {
	return &Error{Code: Conflict, Reason: ErrorQuota, Message: e.Message(), Excess: e}
}

// ExcessWarning begins the warning of a spec that would pass a limit. The excess's message follows.
const ExcessWarning = "A deployment would be refused. "
