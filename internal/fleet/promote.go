package fleet

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/stoker/stoker/internal/cloudnames"
	"github.com/stoker/stoker/internal/kinds"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

// Promote deploys a stack's applied version with the images that another has applied, and nothing else of that one's.
// from is env/name.
func (f *Fleet) Promote(ctx context.Context, actor model.Actor, ask Ask, from string, canary *int) (model.Run, error) {
	from = strings.ToLower(strings.TrimSpace(from))
	// Google is asked first, outside the transaction. A failure counts only if the request is no repeat.
	source, failure := f.appliedImages(ctx, actor, from)
	return f.deployRelease(ctx, actor, ask, model.CausePromote, canary, from,
		func(c *change, stack model.Stack) (model.Release, error) {
			if failure != nil {
				return model.Release{}, failure
			} else if stack.Ref() == from {
				return model.Release{}, model.Errorf(model.Invalid, "Promote from another stack than %s itself.", from).At("from")
			}
			want, err := wantOf(ctx, c.Reads, stack)
			if err != nil {
				return model.Release{}, err
			}
			return promotion(from, source, want.Spec)
		})
}

// appliedImages returns the containers of a stack's applied version, with the digests of its revision.
func (f *Fleet) appliedImages(ctx context.Context, actor model.Actor, ref string) ([]spec.Container, error) {
	env, name, whole := strings.Cut(ref, "/")
	if !whole {
		return nil, model.Errorf(model.Invalid, "Name the stack to promote from with its environment, as in dev/chat.").At("from")
	}
	stack, err := f.stackFor(ctx, actor, env, name)
	if model.Is(err, model.NotFound) {
		return nil, model.Errorf(model.NotFound, "There is no stack %.200s to promote from.", ref).At("from")
	} else if err != nil {
		return nil, err
	}
	applied, err := appliedSpec(ctx, f.store.Reads, stack)
	switch {
	case err != nil:
		return nil, err
	case !kinds.Has(stack.Spec, kinds.Containers):
		return nil, model.Refusal(requireTrait(stack, kinds.Containers)).At("from")
	case applied == nil || !stack.Watched():
		return nil, model.Errorf(model.Conflict, "%s is not deployed, so it has no images to promote.", ref).At("from")
	case stack.Pin.IsCanary():
		return nil, model.Errorf(model.Conflict, "%s runs two revisions. Finish or abort its canary first.", ref).At("from")
	case stack.Back(0).Revision == "":
		return applied.Containers, nil
	case f.clouds[env] == nil:
		return nil, errNoCloud
	}
	workload := cloudnames.Workload(stack.HeldKey.Project(), applied.Region, applied.Kind, applied.CloudName())
	revision, err := f.clouds[env].Revision(ctx, workload, stack.Back(0).Revision)
	for i, image := range revision.Images[:min(len(revision.Images), len(applied.Containers))] {
		applied.Containers[i].Image = withDigestOf(applied.Containers[i].Image, image)
	}
	return applied.Containers, fromGoogle(err)
}

// withDigestOf keeps the image's own registry, since Google may name its mirror.
func withDigestOf(image, resolved string) string {
	_, digest, has := strings.Cut(resolved, "@")
	parts := reference.ReferenceRegexp.FindStringSubmatch(image)
	if !has || parts == nil || strings.Contains(image, "@") {
		return image
	}
	return parts[1] + "@" + digest
}

// promotion pairs containers by their names, or a lone one with a lone one.
func promotion(from string, source []spec.Container, target spec.Spec) (model.Release, error) {
	release, names := model.Release{From: from, Images: map[string]string{}}, containerNames(target)
	for _, container := range source {
		if len(source) == 1 && len(names) == 1 {
			container.Name = names[0]
		}
		if !slices.Contains(names, container.Name) {
			release.Warnings = append(release.Warnings, fmt.Sprintf("%s is left out, since no container here has its name.", container.Image))
			continue
		}
		if release.Images[container.Name] = container.Image; !strings.Contains(container.Image, "@") {
			release.Warnings = append(release.Warnings, fmt.Sprintf("Google gives no digest for %s, so it goes by its tag, which may have moved since %s pulled it.", container.Image, from))
		}
	}
	if len(release.Images) == 0 {
		return release, model.Errorf(model.Conflict, "No container of %s has the name of one here. Deploy the image by itself.", from).At("from")
	}
	return release, nil
}
