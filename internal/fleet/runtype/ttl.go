package runtype

import (
	"time"

	"github.com/stoker/stoker/internal/model"
)

// WithTTL returns a preview or a deployment that makes its stack temporary. A ttl of 0 leaves the run as it is.
func WithTTL(run model.Run, ttl time.Duration) model.Run {
	if ttl != 0 {
		run.Params = &model.RunParams{TTL: ttl}
	}
	return run
}

// checkTTL keeps a forgotten --name from putting an end to the real stack, and a TTL from being a way around an approval.
func (c *RunContext) checkTTL() *model.RunError {
	var reason string
	switch {
	case c.Run.TTL() == 0 && c.Run.Proposal != nil && c.Stack.Temporary && c.Stack.Expiry != nil:
		// Keeping the expiry could destroy a stack that is now meant to stay, and dropping it could leave GPUs running.
		return &model.RunError{Code: model.ErrorInapplicable, Message: c.Stack.Ref() + " is temporary, and will be destroyed. " +
			"Give a time to live (--ttl) to deploy it as such. To keep it, first run stoker expiry clear " + c.Stack.Ref() + "."}
	case c.Run.TTL() == 0:
		return nil
	case c.Run.TTL() > model.Year:
		reason = "a year is the longest."
	case !c.Stack.Temporary && c.Stack.Status != model.StackNotDeployed:
		reason = "it has been deployed without one. Give the copy another name, or set an expiry on this stack."
	case c.Spec.Protect:
		reason = "its spec has protect."
	case c.DestroyNeedsApproval:
		reason = "a destroy needs approval in " + c.Stack.Env + "."
	default:
		return nil
	}
	return &model.RunError{Code: model.ErrorInapplicable, Message: c.Stack.Ref() + " cannot have that time to live: " + reason}
}
