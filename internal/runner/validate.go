package runner

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/runner/drivers"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// validate asks Google whether it would take the workload, which the engine's preview never does.
func (r *runWorker) validate(d programs.Deployment, live lookup) error {
	return r.startValidation(d, live)()
}

// startValidation sends validate's request, and returns the function that waits for the answer. If Google does not
// answer, the run goes on with a warning, since its own write would be checked as well.
func (r *runWorker) startValidation(d programs.Deployment, live lookup) (verdict func() error) {
	if !r.isReadable() || d.AsImported {
		return func() error { return nil }
	}
	d.Spec = withoutUngrantedSecrets(d.Spec)
	d.Identity = nil
	if r.accountIsNew { // Google would name the account that does not exist yet, and that would hide its verdict on the rest.
		d.Spec.Identity = ""
	}
	d.Retention = nil
	d.Running = nil // The provider sends the live launch stage again, so the check must name one too.
	program := drivers.Of(d.Spec.Kind).Program(d)
	inputs, err := program.WorkloadInputs()
	if err != nil {
		return func() error { return err }
	}
	answer := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(r.soft, requestLimit)
		defer cancel()
		answer <- r.cloud.Google.Validate(ctx, cloudrun.Proposal{Kind: d.Spec.Kind, Name: program.Workload.ID, Exists: live.isOwn, Inputs: inputs})
	}()
	return func() error { return r.judgeValidation(<-answer, d.Spec.Kind) }
}

func (r *runWorker) judgeValidation(err error, kind spec.Kind) error {
	if answer, answered := errors.AsType[*cloudrun.APIError](err); answered && isPermanent(answer) && (!r.accountIsNew || !actAsError.MatchString(answer.Message)) {
		refusal := r.googleError(answer.Message)
		refusal.Message = "Google would refuse this, so nothing was changed. " + cloudrun.InSpecWords(answer.Message, kind)
		return refusal
	}
	if err != nil && r.soft.Err() == nil {
		r.note(event.SeverityWarning, "Google could not be asked whether it would take this: "+err.Error())
	}
	return r.soft.Err()
}

// needsValidation is true of a deployment in which Google's refusal would come late or be a surprise. A plain one
// gets the same answer from its own write, and spends no more of the region's quota of writes.
func (r *runWorker) needsValidation(d programs.Deployment, live lookup) bool {
	switch {
	case r.isRetrying:
		return false
	case r.SavedPlan != nil: // Its preview was validated, but the answer may have decided how the service becomes public.
		return d.SkipsInvokerCheck() && !live.SkipsInvokerCheck()
	}
	raisesServiceMax := d.Spec.Autoscales() && max(d.Spec.ServiceMax(), d.LeastServiceMax) > *d.Spec.Scaling.Max
	return raisesServiceMax || r.stack.IsReplacedBy(d.Spec)
}

// withoutUngrantedSecrets leaves out the secrets that the same run may create or grant. Google would name one that the
// workload cannot read yet, and that would hide its verdict on the rest.
func withoutUngrantedSecrets(s spec.Spec) spec.Spec {
	s.Containers = slices.Clone(s.Containers)
	for i := range s.Containers {
		variables := maps.Clone(s.Containers[i].SecretEnv)
		maps.DeleteFunc(variables, func(_ string, ref spec.SecretRef) bool { return ref.Stored != "" || s.HasOwnIdentity() })
		s.Containers[i].SecretEnv = variables
	}
	s.Volumes = slices.Clone(s.Volumes)
	for i, volume := range s.Volumes {
		if volume.Secret != nil && (volume.Secret.Stored != "" || s.HasOwnIdentity()) { // Its mounts still need a volume.
			s.Volumes[i] = spec.Volume{Name: volume.Name, EmptyDir: &spec.EmptyDirVolume{Medium: spec.MediumMemory}}
		}
	}
	return s
}
