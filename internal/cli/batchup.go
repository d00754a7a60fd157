package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/view/words"
)

// up deploys nothing unless every item passes its checks. It stops at the first deployment that fails. One that awaits
// approval holds up only the items that name it.
func (b *batch) up(ctx context.Context, yes bool, how waitFlags) error {
	if err := b.check(ctx); err != nil {
		return err
	}
	if err := b.checkDeployable(ctx); err != nil {
		return err
	}
	b.printChanges()
	if b.hasResult(resultFailed) {
		b.printf("Nothing is deployed, since not every spec has passed.")
	} else if err := b.confirm(ctx, yes); err != nil {
		return err
	}
	for _, item := range b.items {
		isHeldUp := func(need *batchItem) bool { return need.result == resultAwaiting || need.result == resultSkipped }
		isOutdated := slices.ContainsFunc(item.needs, func(need *batchItem) bool { return need.result == resultDeployed })
		switch {
		case item.result == resultFailed || (item.result == resultUnchanged && (!isOutdated || b.hasResult(resultFailed))):
		case b.hasResult(resultFailed) || slices.ContainsFunc(item.needs, isHeldUp):
			item.result = resultSkipped
		default:
			if err := b.deploy(ctx, item, isOutdated, yes, how); err != nil {
				item.fail(item.ref + ": " + oneLine(err.Error()))
			}
			b.printProblems(item)
		}
	}
	return cmp.Or(ctx.Err(), b.finish())
}

// checkDeployable finds what would refuse a deployment although its preview has passed.
func (b *batch) checkDeployable(ctx context.Context) error {
	for _, item := range b.items {
		if item.result == resultChecked && item.outline.WouldBeRefused != "" {
			item.fail(item.ref + ": " + oneLine(item.outline.WouldBeRefused))
		}
	}
	if b.hasResult(resultFailed) { // No stack is saved for its secrets.
		return nil
	}
	for _, item := range b.items {
		if item.existing == nil {
			if err := b.saveForSecrets(ctx, item.target); err != nil {
				item.fail(oneLine(err.Error()))
			}
		} else if err := b.checkSecrets(ctx, item); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) checkSecrets(ctx context.Context, item *batchItem) error {
	missing := item.file.Decoded().StoredSecrets()
	if len(missing) == 0 {
		return nil
	}
	stored, err := b.Secrets(ctx, item.ref)
	for _, secret := range stored {
		missing = slices.DeleteFunc(missing, func(name string) bool { return name == secret.Name && secret.HasValue })
	}
	if err == nil && len(missing) > 0 {
		item.fail(item.ref + ": " + askForSecrets(item.ref, missing))
	}
	return err
}

func (b *batch) confirm(ctx context.Context, yes bool) error {
	var changed, harms []string
	for _, item := range b.items {
		if item.result != resultChecked {
			continue
		}
		changed = append(changed, item.ref)
		if harm := harmOf(item.outline); harm != "" {
			harms = append(harms, harm+" of "+item.ref)
		}
	}
	if len(changed) == 0 {
		return nil
	}
	return b.confirmDeployment(ctx, yes, strings.Join(harms, ", and "), strings.Join(changed, ", "))
}

// deploy applies an item's preview. If a stack that it names has just been deployed, it previews the item anew.
func (b *batch) deploy(ctx context.Context, item *batchItem, isOutdated, yes bool, how waitFlags) error {
	if isOutdated || item.isDeferred {
		if err := b.previewAgain(ctx, item, yes); err != nil || item.result != resultChecked {
			return err
		}
	}
	run, err := b.Apply(ctx, item.ref, item.outline.ID)
	if err != nil {
		return item.note(err)
	}
	isNeeded := func(other *batchItem) bool { return slices.Contains(other.needs, item) }
	how.Detach = how.Detach && !slices.ContainsFunc(b.items, isNeeded)
	b.printf("")
	item.deployment, err = b.follow(ctx, how, run.ID)
	if err != nil {
		return err
	}
	if !b.json {
		b.report(item.deployment, false)
	}
	switch status := item.deployment.Status; {
	case status == client.Succeeded:
		item.result = resultDeployed
	case status == client.AwaitingApproval:
		item.result = resultAwaiting
	case status.Ended():
		item.fail(item.ref + ": the deployment ended as " + words.Status(status))
	default:
		item.result = resultAccepted
	}
	return nil
}

func (b *batch) previewAgain(ctx context.Context, item *batchItem, yes bool) error {
	agreed := harmOf(item.outline)
	item.result = resultChecked
	item.isDeferred = false
	run, err := b.Preview(ctx, item.ref, item.request)
	if err != nil {
		return item.note(err)
	}
	if err := b.awaitPreview(ctx, item, run.ID); err != nil {
		return err
	}
	if harm := harmOf(item.outline); item.result == resultChecked && harm != "" && harm != agreed {
		return b.confirmDeployment(ctx, yes, harm, item.ref+", which would "+harm)
	}
	return nil
}
