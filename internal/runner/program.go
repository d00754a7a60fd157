package runner

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"strings"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/runner/drivers"
	"github.com/stoker/stoker/internal/workload/capacity"
	"github.com/stoker/stoker/programs"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks"
	"github.com/stoker/stoker/stacks/event"
)

// deploymentAt is what the run's spec deploys while a capacity holds.
func (r *runWorker) deploymentAt(c model.Capacity, live lookup) programs.Deployment {
	d := r.deployment(r.Spec)
	d.Parked = c.Source == model.Parked
	if d.Parked {
		d.Spec.Split = model.WithoutTags(d.Spec.Split)
	}
	live.Adjust(&d)
	d.PublicByGrant = d.PublicByGrant || r.mustGrantPublic
	r.addSecrets(&d)
	r.addCallees(&d)
	if r.stack.Status == model.StackDeployed && live.Exists() {
		d.Running = r.Applied
	}
	switch {
	case c.Source == model.Manual:
		d.Manual = c.Instances
	case r.keepsLiveCount(c, live):
	case !r.Spec.Scaling.External:
		d.Spec = capacity.WithCount(d.Spec, c.Instances)
	case d.Parked || !live.Exists(): // Google would start a new pool with one instance.
		d.Spec.Scaling.Instances = new(0)
	}
	return d
}

// keepsLiveCount tells whether the program leaves the count out, so that its plan holds while the autoscaler moves the count.
func (r *runWorker) keepsLiveCount(c model.Capacity, live lookup) bool {
	if c.Source != model.FromBacklog || !live.isOwn || live.key != r.stack.ResourceKey {
		return false
	}
	bounds := capacity.Bounds(r.Spec, r.DB.Now())
	has := live.Workload().Capacity
	return has.IsPlainCount() && has.Instances >= bounds.Least && has.Instances <= bounds.Most
}

// addProgram gives a preview or a deployment its program.
func (r *runWorker) addProgram(request *stacks.Request, live lookup) error {
	if live.key != r.stack.ResourceKey { // A replacement inherits nothing.
		live = lookup{}
	}
	r.noteReplacement()
	r.noteTriggers()
	if why := capacityNotes[r.capacity.Source]; why != "" {
		r.note(event.SeverityInfo, strings.ReplaceAll(why, "COUNT", r.capacity.String()))
	}
	d := r.deploymentAt(r.capacity, live)
	if err := r.addIAPAgent(&d, request.Operation); err != nil {
		return err
	}
	if err := cmp.Or(r.checkAccount(&d, live), r.checkGrantable(), r.addCallers(&d, live)); err != nil {
		return err
	}
	if pin := r.outcome.Pin; pin.IsCanary() {
		var err error
		d.LeastServiceMax, err = r.serviceMax(pin)
		if err != nil {
			return err
		}
	}
	d.AsImported = r.staysAsImported(live)
	r.outcome.AsImported = d.AsImported
	// A preview writes nothing, so its engine need not wait for Google's answer, unless that can change the program.
	if r.Type().Previews && !d.SkipsInvokerCheck() {
		r.pendingValidation = r.startValidation(d, live)
	} else if request.Operation == stacks.Preview || r.needsValidation(d, live) {
		err := r.validate(d, live)
		if r.switchesToPublicGrant(err) {
			d.PublicByGrant = true
			err = r.validate(d, live)
		}
		if err != nil {
			return err
		}
	}
	if r.Stack.AsImported && live.isOwn && !d.AsImported {
		r.note(event.SeverityInfo, "This is the first change since the workload was adopted. Stoker writes all of it in its own spellings, which may make a new revision.")
	}
	// For a few properties, such as the service account, the provider sends the live value again when a program leaves them
	// out. So they are taken out of the state first, and the rollout is raised so that the provider sees a change.
	if left := live.Leftovers(r.Spec); left != nil && !d.AsImported {
		d.DropsInherited = true
		r.note(event.SeverityInfo, fmt.Sprintf("The live workload has settings that the spec does not: %s. A deployment removes them.", strings.Join(left, ", ")))
	}
	if d.DropsInherited || r.needsNewRevision {
		d.Rollout++
		if request.Operation == stacks.Up {
			if err := r.updateStack(r.hard, r.lease.RaiseRollout); err != nil {
				return err
			}
		}
	}
	d.Retention.Unpinned = r.staysUnpinned(d, live)
	if err := r.keepEarlierSecrets(&d, live); err != nil {
		return err
	}
	if request.Operation == stacks.Up {
		if err := r.recordSecrets(&d); err != nil {
			return err
		}
		if err := r.recordIdentity(&d, live); err != nil {
			return err
		}
	}
	program := drivers.Of(r.Spec.Kind).Program(d)
	request.Program = program.Run
	if d.DropsInherited {
		request.Forget = &stacks.Forgotten{Of: stacks.Resource(program.Workload), Paths: program.Inherited}
	}
	return nil
}

var capacityNotes = map[model.Source]string{
	model.Parked:       "The stack is parked, and a deployment leaves it so.",
	model.FromSchedule: "The schedule now sets the count to COUNT, and a deployment keeps to that.",
	model.FromIdle:     "Its GPUs were idle, so its minimum is COUNT until someone resumes it, and a deployment keeps to that.",
	model.FromBacklog:  "The pool follows its backlog. Its count is COUNT for now, and a deployment keeps to that.",
	model.FromOverride: "An override now sets the count to COUNT, and a deployment keeps to that.",
}

// secretTexts are the forms in which an error might repeat a secret. Pulumi masks the values that it is
// given whole. A text too short to be a secret is left alone: masking each 1 would say what it is.
func (r *runWorker) secretTexts() (texts []string) {
	const shortest = 6
	var values []string
	for _, secret := range r.Secrets {
		values = append(values, secret.Value)
	}
	for _, kept := range r.KeptSecrets {
		values = append(values, kept.Value)
	}
	for _, container := range r.Spec.Containers {
		for _, value := range container.Env { // The fleet masks a whole key, but the engine's log comes line by line.
			if strings.Contains(value, "\n") && spec.HoldsCredential(value) {
				texts = append(texts, hiddenLines(value)...)
			}
		}
	}
	for _, value := range values {
		forms := append(strings.Split(value, "\n"), value, base64.StdEncoding.EncodeToString([]byte(value)))
		for _, form := range forms {
			form = strings.TrimSpace(form)
			if len(form) >= shortest {
				texts = append(texts, form)
			}
		}
	}
	return texts
}

// hiddenLines are those of a text that masking takes out, but for any too short to be told from other text.
func hiddenLines(text string) (lines []string) {
	const shortest = 32
	masked := spec.MaskCredentials(text)
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if len(line) >= shortest && !strings.Contains(masked, line) && !spec.HoldsCredential(line) {
			lines = append(lines, line)
		}
	}
	return lines
}
