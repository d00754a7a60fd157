package runner

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/stacks/event"
)

// foreignParts are the resources that someone else has made inside the stack's workload.
func (w *stackWorker) foreignParts(live lookup) (names []string) {
	if _, foreign := live.Parts(w.stack.ID); live.isOwn {
		for _, name := range foreign {
			names = append(names, w.programAt(live.key).Part(name).Name)
		}
	}
	return names
}

func (w *stackWorker) foreignPartError(names []string, why string) *model.RunError {
	return &model.RunError{Code: model.ErrorNameTaken, Message: fmt.Sprintf(
		"This stack did not create %s, and Stoker leaves that alone. %s Delete it, or if it should be this stack's, label it %s=%s.",
		strings.Join(names, " and "), why, cloudnames.OwnerLabel, w.stack.ID)}
}

const blocksDeletion = "The workload cannot be deleted while it is there."

// checkForeignParts stops a destroy that would delete the stack's own parts, and then fail.
func (r *runWorker) checkForeignParts(live lookup) error {
	switch foreign := r.foreignParts(live); {
	case foreign == nil:
	case r.Type().Destroys:
		return r.foreignPartError(foreign, blocksDeletion)
	default:
		r.note(event.SeverityWarning, "The workload contains "+strings.Join(foreign, " and ")+", which this stack did not create. Stoker leaves that alone.")
	}
	return nil
}

// checkPlan refuses the plan of a deployment that would touch a stranger's part, or remove what nobody has agreed to lose.
func (r *runWorker) checkPlan(live lookup, steps []model.PlannedStep) error {
	foreign := r.foreignParts(live)
	for _, step := range steps {
		if slices.Contains(foreign, step.Name) { // The state may have it from when a part of that name was the stack's. A repair drops it.
			return errors.Join(r.foreignPartError([]string{step.Name}, "A deployment would change it."), r.markNeedsRepair(r.hard))
		}
		if foreign != nil && step.Removes() && step.Name == r.programAt(live.key).Workload.Name {
			return r.foreignPartError(foreign, blocksDeletion)
		}
	}
	for _, step := range slices.Backward(steps) { // The workload goes after its parts, and is the cause of their going.
		if refusal := r.CheckStep(step); refusal != nil {
			return refusal
		}
	}
	return nil
}
