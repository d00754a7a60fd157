package model

import (
	"slices"

	"github.com/stoker/stoker/programs/spec"
)

// Each Masked method returns a copy in which no text holds a plain credential. None changes its receiver.

func maskedValue(path string, text *string) *string {
	if text == nil {
		return nil
	}
	return new(spec.MaskField(path, *text))
}

// Masked hides the credentials in both of the field's values.
func (f Field) Masked() Field {
	f.Desired = maskedValue(f.Path, f.Desired)
	f.Live = maskedValue(f.Path, f.Live)
	return f
}

func maskedFields(fields []Field) []Field {
	fields = slices.Clone(fields)
	for i, field := range fields {
		fields[i] = field.Masked()
	}
	return fields
}

// Masked hides the credentials in what the checks have found. The fingerprint stays the same.
func (d Drift) Masked() Drift {
	d.Fields, d.Deep, d.Accepted = maskedFields(d.Fields), maskedFields(d.Deep), slices.Clone(d.Accepted)
	for i, accepted := range d.Accepted {
		d.Accepted[i].Field = accepted.Masked()
	}
	d.Failure, d.Trouble = spec.MaskCredentials(d.Failure), d.Trouble.masked()
	if d.Workload != nil {
		workload := *d.Workload
		workload.Spec, workload.Trouble = workload.Spec.Masked(), workload.Trouble.masked()
		d.Workload = &workload
	}
	return d
}

func (t *Trouble) masked() *Trouble {
	if t == nil {
		return nil
	}
	masked := *t
	masked.Message = spec.MaskCredentials(t.Message)
	return &masked
}

// Masked hides the credentials that Google or the engine has repeated. It is nil if the error is.
func (e *RunError) Masked() *RunError {
	if e == nil {
		return nil
	}
	masked := *e
	masked.Message = spec.MaskCredentials(e.Message)
	masked.Cause = spec.MaskCredentials(e.Cause)
	return &masked
}

// Masked hides the credentials in the run's error, and in the drift that it awaits approval to resolve.
func (r Run) Masked() Run {
	r.Error = r.Error.Masked()
	if r.Approval != nil {
		approval := *r.Approval
		approval.Fields = maskedFields(approval.Fields)
		r.Approval = &approval
	}
	return r
}

// Masked hides the credentials in the event's texts and property changes.
func (e Event) Masked() Event {
	e.Line, e.Error = spec.MaskCredentials(e.Line), e.Error.Masked()
	if e.Diagnostic != nil {
		diagnostic := *e.Diagnostic
		diagnostic.Message = spec.MaskCredentials(diagnostic.Message)
		e.Diagnostic = &diagnostic
	}
	if e.Step != nil {
		step := *e.Step
		step.Changes = slices.Clone(step.Changes)
		for i, change := range step.Changes {
			step.Changes[i].Old = maskedValue(change.Path, change.Old)
			step.Changes[i].New = maskedValue(change.Path, change.New)
		}
		e.Step = &step
	}
	return e
}

// Masked hides the credentials that Google's reasons repeat.
func (o Overview) Masked() Overview {
	o.Reason, o.Revisions = spec.MaskCredentials(o.Reason), slices.Clone(o.Revisions)
	for i, revision := range o.Revisions {
		o.Revisions[i].Reason = spec.MaskCredentials(revision.Reason)
	}
	return o
}

// SeesCredentials tells whether an actor gets a stack's spec and state as they were typed. Only those who may edit
// the stack do, and never in Slack or as an agent, where others read the answer too. Whatever merely describes a spec is
// masked for everyone: diffs, drift, events, errors, the audit log and notifications.
func (a Actor) SeesCredentials(stack Stack) bool {
	return a.Via != ViaSlack && a.Via != ViaMCP && a.Is(Developer, stack.Team, stack.Env)
}

// VisibleSpec returns one of a stack's specs as the actor may see it.
func (a Actor) VisibleSpec(stack Stack, s spec.Spec) spec.Spec {
	if a.SeesCredentials(stack) {
		return s
	}
	return s.Masked()
}

// MaskedEvents masks each of some events.
func MaskedEvents(events []Event) []Event {
	var masked []Event
	for _, e := range events {
		masked = append(masked, e.Masked())
	}
	return masked
}
