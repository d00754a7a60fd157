package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
	"github.com/stoker/stoker/stacks/event"
)

// batch is several stacks that are checked together, and then deployed in order.
type batch struct {
	*session
	items []*batchItem
}

// batchItem is one stack of a batch, with what has become of it.
type batchItem struct {
	target
	// needs are the earlier items that this one names.
	needs []*batchItem
	// existing is nil for a stack that is new.
	existing *client.Stack
	// outline is that of the preview. For an item that isDeferred it has only what a validation can tell, and no run.
	outline *client.Outline
	// isDeferred means that it names a stack which this batch deploys for the first time, so it can be previewed only then.
	isDeferred bool
	// problems are why it cannot be deployed.
	problems []string

	result batchResult
	// deployment is set once one has been asked for.
	deployment *client.Outline
}

// batchResult is what has become of an item. The values are part of the output of --json.
type batchResult string

const (
	resultChecked   batchResult = "checked"
	resultUnchanged batchResult = "unchanged"
	resultDeployed  batchResult = "deployed"
	resultAccepted  batchResult = "accepted"
	resultAwaiting  batchResult = "awaitingApproval"
	resultFailed    batchResult = "failed"
	resultSkipped   batchResult = "skipped"
)

func newBatch(s *session, targets []target) *batch {
	b := &batch{session: s}
	earlier := map[string]*batchItem{}
	for _, t := range targets {
		item := &batchItem{target: t, result: resultChecked}
		for _, ref := range t.callees() {
			if need := earlier[ref]; need != nil {
				item.needs = append(item.needs, need)
			}
		}
		earlier[t.ref] = item
		b.items = append(b.items, item)
	}
	return b
}

func (t target) callees() (refs []string) {
	if t.file == nil {
		return nil
	}
	for _, name := range t.file.Callees() {
		refs = append(refs, t.env()+"/"+name)
	}
	return refs
}

func (item *batchItem) fail(problems ...string) {
	item.result = resultFailed
	item.problems = append(item.problems, problems...)
}

// note makes a refusal the item's problem. It returns any other error, such as a server that cannot be reached.
func (item *batchItem) note(err error) error {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case !refused || refusal.Status == http.StatusUnauthorized:
		return err
	case item.file == nil:
		item.fail(oneLine(refusal.Detail))
	default:
		item.fail(problemsOf(item.file, err)...)
	}
	return nil
}

func (b *batch) hasResult(result batchResult) bool {
	return slices.ContainsFunc(b.items, func(item *batchItem) bool { return item.result == result })
}

// hasRefusal tells whether the policy would refuse to deploy an item.
func (b *batch) hasRefusal() bool {
	return slices.ContainsFunc(b.items, func(item *batchItem) bool { return item.outline != nil && item.outline.WouldBeRefused != "" })
}

// check previews every item. The previews are all asked for first, so that the server can work on several at once.
func (b *batch) check(ctx context.Context) (err error) {
	defer b.close()
	b.refuseSharedResources()
	previews := map[*batchItem]*client.Run{}
	for _, item := range b.items {
		b.setStatus("checking " + item.ref)
		previews[item], err = b.startCheck(ctx, item)
		if err := item.note(err); err != nil {
			return err
		}
	}
	for _, item := range b.items {
		if previews[item] == nil {
			continue
		}
		b.setStatus("previewing " + item.ref)
		if err := b.awaitPreview(ctx, item, previews[item].ID); err != nil {
			return err
		}
	}
	return nil
}

// refuseSharedResources finds what the server would only once the first of two such specs is saved.
func (b *batch) refuseSharedResources() {
	owners := map[[3]string]*batchItem{}
	for _, item := range b.items {
		if item.file == nil {
			continue
		}
		s := item.file.Decoded()
		key := [3]string{string(s.Kind), s.Region, s.CloudName()}
		if owner := owners[key]; owner != nil {
			item.fail(fmt.Sprintf("%s: %s names the same resource", item.file.Locate("resourceName"), oneLine(owner.ref)))
		}
		owners[key] = item
	}
}

// startCheck returns no run for an item that is deferred.
func (b *batch) startCheck(ctx context.Context, item *batchItem) (_ *client.Run, err error) {
	item.existing, err = b.findIfAny(ctx, item.ref)
	if err != nil {
		return nil, err
	}
	item.isDeferred = slices.ContainsFunc(item.needs, func(need *batchItem) bool { return !isDeployed(need.existing) })
	if item.isDeferred {
		return nil, b.checkWithoutPreview(ctx, item)
	}
	return b.Preview(ctx, item.ref, item.request)
}

func isDeployed(stack *client.Stack) bool { return stack != nil && stack.AppliedVersion > 0 }

// checkWithoutPreview holds a spec to the rules, the policy and the quotas, and works out its diff.
func (b *batch) checkWithoutPreview(ctx context.Context, item *batchItem) error {
	passed, err := b.Validate(ctx, item.env(), item.request.Team, []byte(*item.request.Spec))
	if err != nil {
		return err
	}
	applied := &client.Version{}
	if isDeployed(item.existing) {
		applied, err = b.Version(ctx, item.ref, item.existing.AppliedVersion)
		if err != nil {
			return err
		}
	}
	item.outline = &client.Outline{
		BaseVersion: applied.Number, CostBefore: &applied.Cost, CostAfter: &passed.Cost, Access: passed.Access, WouldNeedApproval: passed.Approval,
	}
	for _, change := range spec.Diff(&applied.Spec, &passed.Spec) {
		item.outline.Diff = append(item.outline.Diff, event.PropertyChange{Path: change.Path, Old: change.Old, New: change.New})
	}
	for _, warning := range passed.Warnings {
		if why, isRefusal := strings.CutPrefix(warning.Message, model.ExcessWarning); isRefusal && passed.Excess != nil {
			item.outline.WouldBeRefused = why
		} else {
			item.outline.Warnings = append(item.outline.Warnings, faultText(warning))
		}
	}
	for _, ref := range item.callees() {
		if slices.ContainsFunc(item.needs, func(need *batchItem) bool { return need.ref == ref }) {
			continue
		}
		callee, err := b.findIfAny(ctx, ref)
		if err != nil {
			return err
		}
		if !isDeployed(callee) {
			item.fail(fmt.Sprintf("%s: it names %s, which is not deployed, and would not be before it", item.file.Place(), oneLine(ref)))
		}
	}
	return nil
}

func (b *batch) awaitPreview(ctx context.Context, item *batchItem, id string) (err error) {
	if _, err := b.Await(ctx, id, false); err != nil {
		return err
	}
	item.outline, err = b.Outline(ctx, id)
	if err != nil {
		return err
	}
	if item.outline.Status != client.Succeeded {
		item.fail(item.ref + ": the preview ended as " + oneLine(endingText(item.outline.Run)))
		return nil
	}
	needless, err := b.isNoOp(ctx, item.target, item.outline)
	if needless && item.result == resultChecked {
		item.result = resultUnchanged
	}
	return err
}

// preview checks the items, and prints what each would change.
func (b *batch) preview(ctx context.Context) error {
	if err := b.check(ctx); err != nil {
		return err
	}
	b.printChanges()
	return b.finish()
}

// finish prints the summary, and returns the exit code.
func (b *batch) finish() error {
	b.printSummary()
	switch {
	case b.hasResult(resultFailed) || b.hasRefusal():
		return exitFailed
	case b.hasResult(resultAwaiting):
		return exitAwaiting
	default:
		return nil
	}
}
