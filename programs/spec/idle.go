package spec

import (
	"cmp"
	"strconv"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// IdleAction is what Stoker does about GPUs that do no work.
type IdleAction string

// The actions.
const (
	IdleWarn IdleAction = "warn"
	IdlePark IdleAction = "park"
	IdleOff  IdleAction = "off"
)

// Idle says when GPUs count as idle, and what happens then. A field that is left out has the environment's value.
type Idle struct {
	After  string     `json:"after,omitempty" yaml:"after" title:"Idle after" unset:"2h" doc:"How long the GPUs must do no work, with its unit: 90m, 2h or 1d. Up to 7d."`
	Below  *int       `json:"below,omitempty" yaml:"below" title:"Idle below this percent of GPU use" unset:"5" doc:"From 1 to 50. The busiest instance counts."`
	Action IdleAction `json:"action,omitempty" yaml:"action" title:"When it is idle" enum:"warn,park,off" unset:"warn" doc:"With park, Stoker warns and then parks it, or gives a service that can scale to zero a minimum of 0."`
}

// Or returns a copy in which each field that is left out has the environment's value, or else Stoker's own.
func (i Idle) Or(ofEnvironment Idle) Idle {
	return Idle{
		After:  cmp.Or(i.After, ofEnvironment.After, "2h"),
		Below:  cmp.Or(i.Below, ofEnvironment.Below, new(5)),
		Action: cmp.Or(i.Action, ofEnvironment.Action, IdleWarn),
	}
}

// Patience is After as a length of time, or zero if it is none.
func (i Idle) Patience() time.Duration {
	patience, _ := str2duration.ParseDuration(lowerWithoutSpaces(i.After)) // It is zero after an error.
	return patience
}

// Faults checks the settings. The paths are below idle.
func (i Idle) Faults() (faults []Fault) {
	const longest = 7 * 24 * time.Hour
	if patience := i.Patience(); i.After != "" && (patience < time.Second || patience > longest) {
		faults = append(faults, Fault{Path: "after", Message: "must be a length of time with its unit, as in 90m or 2h, up to 7d; you have " + quote(i.After)})
	}
	if i.Below != nil && (*i.Below < 1 || *i.Below > 50) {
		faults = append(faults, Fault{Path: "below", Message: "must be a percent from 1 to 50; you have " + strconv.Itoa(*i.Below)})
	}
	if action := i.Action; action != "" && action != IdleWarn && action != IdlePark && action != IdleOff {
		faults = append(faults, Fault{Path: "action", Message: "must be warn, park or off; you have " + quote(action)})
	}
	return faults
}

func (c *checker) checkIdle() {
	for _, fault := range c.spec.Idle.Faults() {
		c.refuse("idle."+fault.Path, "%s", fault.Message)
	}
	if c.spec.GPU == nil && c.spec.Idle != (Idle{}) && c.spec.Idle.Action != IdleOff {
		c.warn("idle", "has no effect without a GPU")
	}
}
