package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"
	"golang.org/x/sync/errgroup"

	"github.com/stoker/stoker/internal/gcp/cloudnames"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/grants"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// The engine makes the grants of a stack's own account, and this file takes them away. Only a read of the workload tells
// which revisions serve, and a canary or a rollback changes that with no engine. It works from the stack's record of its
// grants, model.Identity, so a state that has lost one cannot leave it behind.

// policiesAtOnce limits the policies that one worker reads or writes at a time.
const policiesAtOnce = 8

func (w *stackWorker) editIdentity(ctx context.Context, edit func(*model.Identity, time.Time)) error {
	return w.updateStack(ctx, func(ctx context.Context) (model.Stack, error) { return w.lease.EditIdentity(ctx, edit) })
}

func (w *stackWorker) accountName() string {
	return cloudnames.OwnAccountName(w.cloud.Project, w.stack.ID)
}

// forEachGrant does some work for several grants at once, and returns the error of each for which it has failed.
func forEachGrant(all []grants.Grant, work func(grants.Grant) error) map[grants.Grant]error {
	errs := make([]error, len(all))
	var group errgroup.Group
	group.SetLimit(policiesAtOnce)
	for i, grant := range all {
		group.Go(func() error {
			errs[i] = work(grant)
			return nil
		})
	}
	_ = group.Wait() // Each error is in errs.
	failed := map[grants.Grant]error{}
	for i, err := range errs {
		if err != nil {
			failed[all[i]] = err
		}
	}
	return failed
}

// firstError goes by the order of the grants, so that the same run always fails in the same way.
func firstError(all []grants.Grant, errs map[grants.Grant]error) error {
	for _, grant := range all {
		if errs[grant] != nil {
			return errs[grant]
		}
	}
	return nil
}

var errGrantIsAbsent = errors.New("the policy does not have the grant")

// grantState believes that a grant is absent only after several reads.
func (w *stackWorker) grantState(ctx context.Context, account string, grant grants.Grant) (cloudrun.GrantState, error) {
	return cloudrun.Confirm(ctx, func() (cloudrun.GrantState, error) {
		return w.cloud.Google.GrantState(cloudrun.WithRequestLimit(ctx, requestLimit), account, grant)
	}, cloudrun.GrantState.IsGone)
}

// unconfirmedGrants returns those that a read does not show, each with errGrantIsAbsent or the read's own error.
func (w *stackWorker) unconfirmedGrants(ctx context.Context, wanted []grants.Grant) map[grants.Grant]error {
	return forEachGrant(wanted, func(grant grants.Grant) error {
		state, err := w.grantState(ctx, w.stack.OwnAccount(), grant)
		if err == nil && state != cloudrun.GrantHeld {
			return errGrantIsAbsent
		}
		return err
	})
}

func isForbidden(err error) bool { return cloudrun.StatusOf(err) == http.StatusForbidden }

// unreadableGrants lists the logical names of the grants whose policies Stoker may no longer read, as when a bucket has
// changed hands. One of those in the state would fail every refresh, and so keep a GPU from being destroyed.
func (w *stackWorker) unreadableGrants(ctx context.Context) (logicalNames []string) {
	for grant, err := range w.unconfirmedGrants(ctx, w.stack.Identity.Held()) {
		if isForbidden(err) {
			logicalNames = append(logicalNames, grant.LogicalName())
		}
	}
	return logicalNames
}

// writeGrant makes or revokes one grant, unless a read shows that done. It is either a grant of the stack's own
// account, or another stack's grant on this one's workload. An error of Google's is returned as it came.
func (w *stackWorker) writeGrant(stop stops, account string, grant grants.Grant, wanted cloudrun.GrantState) error {
	isApplied := func(error) (bool, error) {
		state, err := w.grantState(stop.soft, account, grant)
		return err == nil && (state == wanted || (wanted.IsGone() && state.IsGone())), err
	}
	if isDone, err := isApplied(nil); isDone || err != nil {
		return err
	}
	change := cloudrun.Writer.Grant
	if wanted == cloudrun.GrantAbsent {
		change = cloudrun.Writer.Revoke
	}
	var sendErr error
	err := w.write(stop, directWrite{
		workload:   lookup{isOwn: account == w.stack.OwnAccount() || (grant.Use == grants.Call && grant.Name == w.stack.Name)},
		isRecorded: true,
		send: func(ctx context.Context, google cloudrun.Writer) error {
			sendErr = change(google, ctx, account, grant)
			return sendErr
		},
		isApplied: isApplied,
	})
	if err != nil {
		return cmp.Or(sendErr, err)
	}
	return nil
}

// grantError explains an error of writeGrant to whoever asked for the run. It passes nil on.
func (w *stackWorker) grantError(grant grants.Grant, err error) error {
	if err == nil {
		return nil
	}
	explained, _ := errors.AsType[*model.RunError](w.writeError(err))
	explained.Message = "The grant to " + grant.Phrase() + " could not be changed. " + explained.Message
	return explained
}

// revoke takes grants away, and out of the record. It returns the error of each that is left.
func (w *stackWorker) revoke(stop stops, unwanted []grants.Grant) (left map[grants.Grant]error, err error) {
	left = forEachGrant(unwanted, func(grant grants.Grant) error {
		return w.writeGrant(stop, w.stack.OwnAccount(), grant, cloudrun.GrantAbsent)
	})
	gone := slices.DeleteFunc(slices.Clone(unwanted), func(grant grants.Grant) bool { return left[grant] != nil })
	if len(gone) == 0 {
		return left, nil
	}
	return left, w.editIdentity(stop.hard, func(identity *model.Identity, _ time.Time) { identity.Forget(gone) })
}

// servingRevisions names the revisions that have a share or a tag by name. The latest is described by the newest spec.
func servingRevisions(split []spec.Share) []string {
	return model.NamedRevisions(slices.DeleteFunc(slices.Clone(split), func(share spec.Share) bool { return share.Percent == 0 && share.Tag == "" }))
}

// revokeUnneeded revokes the grants that neither a spec nor any revision that serves needs. It returns what a person should
// know of those that stay. If some must be tried again, the record goes on saying when.
func (w *stackWorker) revokeUnneeded(stop stops, live lookup, newest spec.Spec) (notes []event.Event, err error) {
	if !live.isOwn || (len(w.stack.Identity.Grants) == 0 && w.stack.Identity.RevokeAt.IsZero()) {
		return nil, nil
	}
	workload := live.Workload()
	needed, err := w.lease.NeededGrants(stop.hard, w.stack, newest, servingRevisions(workload.Spec.Split))
	if err != nil {
		return nil, err
	}
	unwanted := slices.DeleteFunc(w.stack.Identity.Held(), func(grant grants.Grant) bool {
		return slices.Contains(needed.Grants, grant) || w.isReadByTemplate(workload.Spec, grant)
	})
	isDone := true
	switch {
	case len(unwanted) == 0:
	case needed.Unknown != "":
		notes = append(notes, stillHeld(unwanted, "since "+needed.Unknown+" serves, and Stoker does not know what that revision needs"))
	default:
		notes, err = w.revokeUnlessRunning(stop, live, unwanted)
		isDone = err == nil && notes == nil
	}
	if needed.OfEarlier != nil {
		notes = append(notes, stillHeld(needed.OfEarlier, "while an earlier revision serves"))
	}
	if !isDone {
		return notes, err
	}
	return notes, w.editIdentity(stop.hard, func(identity *model.Identity, _ time.Time) { identity.RevokeAt = time.Time{} })
}

// revokeUnlessRunning returns a note for whatever it has had to leave.
func (w *stackWorker) revokeUnlessRunning(stop stops, live lookup, unwanted []grants.Grant) (notes []event.Event, err error) {
	earlier, err := w.earlierExecutions(stop.soft, live)
	if err != nil {
		return nil, err
	}
	if earlier != nil {
		return []event.Event{stillHeld(unwanted, "until the executions that began before this have ended")}, nil
	}
	left, err := w.revoke(stop, unwanted)
	for grant, cause := range left {
		message := fmt.Sprintf("It can still %s. Stoker goes on trying to revoke that: %v", grant.Phrase(), cause)
		notes = append(notes, model.Note(event.SeverityWarning, message))
	}
	return notes, err
}

func stillHeld(held []grants.Grant, why string) event.Event {
	return model.Note(event.SeverityInfo, "It can still "+phrases(held)+", "+why+".")
}

func phrases(some []grants.Grant) string {
	var all []string
	for _, grant := range some {
		all = append(all, grant.Phrase())
	}
	return english.WordSeries(all, "and")
}

// isReadByTemplate tells whether a grant is on a secret that the workload's template names. After a rollback that template
// does not serve, but Google checks its secrets at each write, and a park must not fail for that.
func (w *stackWorker) isReadByTemplate(template spec.Spec, grant grants.Grant) bool {
	if grant.Use != grants.ReadSecret || template.ServiceAccount != w.stack.OwnAccount() {
		return false
	}
	hasProjectNumber := func(name string) bool { return strings.Trim(strings.Split(name, "/")[1], "0123456789") == "" }
	return slices.ContainsFunc(grants.Needs(template, grants.Scope{Project: w.cloud.Project, StackID: w.stack.ID}), func(need grants.Need) bool {
		if need.Use != grants.ReadSecret || path.Base(need.Resource) != path.Base(grant.Resource) {
			return false
		}
		return need.Resource == grant.Resource || hasProjectNumber(need.Resource) || hasProjectNumber(grant.Resource)
	})
}

// earlierExecutions lists those of a job's executions that may run with an earlier spec. The first look after a deployment
// takes all that are running, and records them, so that a job which is never at rest still loses the grant in the end.
func (w *stackWorker) earlierExecutions(ctx context.Context, live lookup) ([]string, error) {
	if w.stack.Spec.Kind != spec.KindJob {
		return nil, nil
	}
	running, err := w.cloud.Google.RunningExecutions(ctx, live.FullName())
	if err != nil {
		return nil, err
	}
	var earlier []string
	for _, execution := range running {
		if recorded := w.stack.Identity.Executions; recorded == nil || slices.Contains(recorded, execution.ID) {
			earlier = append(earlier, execution.ID)
		}
	}
	if earlier == nil {
		return nil, nil
	}
	return earlier, w.editIdentity(ctx, func(identity *model.Identity, _ time.Time) { identity.Executions = earlier })
}

// revokeAfterRun follows a run that has changed what serves. That has worked, so nothing here can fail the run.
func (r *runWorker) revokeAfterRun(live lookup) {
	notes, err := r.revokeUnneeded(r.stops, live, r.admitted)
	if err != nil {
		notes = append(notes, model.Note(event.SeverityWarning, "Stoker will look later for grants that nothing needs: "+err.Error()))
	}
	for _, note := range notes {
		r.events.emit(note)
	}
}

// revokeInBackground does what a run has had to leave, or was cut off from. While the last deployment has not succeeded,
// its grants stay: Google may yet finish it, and the run that mends it looks again.
func (w *stackWorker) revokeInBackground(ctx context.Context) error {
	if w.stack.Identity.RevokeAt.IsZero() {
		return nil
	}
	applied, err := w.lease.SpecAtRest(ctx, w.stack)
	if err != nil || applied == nil {
		return err
	}
	live, err := w.findWith(ctx, true)
	if err != nil {
		return err
	}
	notes, err := w.revokeUnneeded(stops{ctx, ctx}, live, *applied)
	for _, note := range notes {
		if note.Diagnostic.Severity == event.SeverityWarning {
			w.Log.WarnContext(ctx, "a grant could not be revoked", "error", note.Diagnostic.Message)
		}
	}
	return err
}

// revokeAll is for a stack whose workload is gone. It returns the grants on resources that Stoker may no longer change, which
// the deletion of the account makes void.
func (w *stackWorker) revokeAll(stop stops) (abandoned []grants.Grant, err error) {
	left, err := w.revoke(stop, w.stack.Identity.Held())
	for grant, cause := range left {
		if isForbidden(cause) {
			abandoned = append(abandoned, grant)
		} else {
			err = cmp.Or(err, w.grantError(grant, cause))
		}
	}
	return abandoned, err
}
