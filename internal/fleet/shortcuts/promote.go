package shortcuts

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/stoker/stoker/internal/fleet/observe"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/fleet/versions"
	"github.com/stoker/stoker/internal/gcp/cloudrun"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/programs/spec"
)

// Promote deploys a stack's applied version with the images that another stack serves, and takes nothing else from that
// stack. from is env/name.
func (s *Service) Promote(ctx context.Context, actor model.Actor, target model.RunTarget, from string, canary *int) (model.Run, error) {
	return s.PromoteAsPlanned(ctx, actor, target, from, canary, "")
}

// PromoteAsPlanned is Promote for someone who has seen a plan. It refuses if the images are no longer those of the plan
// that had the fingerprint.
func (s *Service) PromoteAsPlanned(ctx context.Context, actor model.Actor, target model.RunTarget, from string, canary *int,
	fingerprint string,
) (model.Run, error) {
	from = strings.ToLower(strings.TrimSpace(from))
	// Google is asked first, outside the transaction. A failure counts only if the request is no repeat.
	source, readErr := s.readSource(ctx, actor, from)
	return s.deploy(ctx, actor, target, runtype.Promote, canary, from, func(tx *txn.Tx, stack model.Stack) (model.Shortcut, error) {
		if readErr != nil {
			return model.Shortcut{}, readErr
		}
		plan, err := planPromotion(ctx, tx.View(), stack, from, source)
		if err == nil && fingerprint != "" && fingerprint != plan.Fingerprint() {
			err = model.Errorf(model.Outdated, "%s serves other images than when you looked, so nothing was deployed. Look again.", from)
		}
		return plan.Shortcut, err
	})
}

// PromotionPlan is what a promotion would do.
type PromotionPlan struct {
	model.Shortcut

	// Diff is empty if the stack has those images already. Only PlanPromotion sets it.
	Diff []spec.Change
}

// Fingerprint stands for the plan's images.
func (p PromotionPlan) Fingerprint() string { return fmt.Sprint(p.Images) }

// PlanPromotion changes nothing.
func (s *Service) PlanPromotion(ctx context.Context, actor model.Actor, target model.RunTarget, from string) (PromotionPlan, error) {
	db := s.db.View()
	from = strings.ToLower(strings.TrimSpace(from))
	stack, err := s.db.ReadStack(ctx, actor, target.Env, target.Name)
	if err != nil {
		return PromotionPlan{}, err
	}
	applied, err := versions.AppliedSpec(ctx, db.Reads, stack)
	if err := cmp.Or(err, stack.RequireTrait(kinds.Containers)); err != nil {
		return PromotionPlan{}, err
	}
	if applied == nil {
		return PromotionPlan{}, model.Errorf(model.Conflict, "%s", runtype.NotDeployed(stack).Message)
	}
	source, err := s.readSource(ctx, actor, from)
	if err != nil {
		return PromotionPlan{}, err
	}
	plan, err := planPromotion(ctx, db, stack, from, source)
	if err != nil {
		return plan, err
	}
	next, err := versions.Derive(ctx, db, stack, runtype.Promote.NewShortcut(plan.Shortcut), *applied)
	plan.Diff = spec.Diff(applied, &next)
	return plan, err
}

func planPromotion(ctx context.Context, db txn.View, stack model.Stack, from string, source promotionSource) (plan PromotionPlan, err error) {
	if stack.Ref() == from {
		return plan, model.Errorf(model.Invalid, "Promote from another stack than %s itself.", from).At("from")
	}
	desired, err := versions.LoadDesired(ctx, db.Reads, stack)
	if err != nil {
		return plan, err
	}
	plan.Shortcut, err = promotion(from, source, desired.Spec)
	return plan, err
}

// promotionSource has the containers that a stack runs.
type promotionSource struct {
	kind       spec.Kind
	containers []spec.Container
	// hasDrifted means that their images are not those of the stack's applied version.
	hasDrifted bool
}

// readSource asks Google what a stack serves. Each image has the digest of its revision, where there is one.
func (s *Service) readSource(ctx context.Context, actor model.Actor, ref string) (promotionSource, error) {
	stack, applied, err := s.findSource(ctx, actor, ref)
	if err != nil {
		return promotionSource{}, err
	}
	sourceOf := func(containers []spec.Container) promotionSource {
		isApplied := slices.EqualFunc(containers, applied.Containers, func(a, b spec.Container) bool { return a.Image == b.Image })
		return promotionSource{applied.Kind, slices.Clone(containers), !isApplied}
	}
	seen := observe.Read(ctx, s.db, stack)
	live := seen.Workload
	switch {
	case seen.Failure != "":
		return promotionSource{}, model.Errorf(model.Upstream, "Stoker cannot tell what %s serves. %s", ref, seen.Failure)
	case live == nil:
		return promotionSource{}, model.Errorf(model.Conflict, "%s is not at Google, so it has no images to promote.", ref).At("from")
	case applied.Kind == spec.KindJob:
		return sourceOf(live.Spec.Containers), nil
	case len(live.Serving) != 1:
		return promotionSource{}, model.Errorf(model.Conflict,
			"%s serves %d revisions. Give one of them all the work first.", ref, len(live.Serving)).At("from")
	}
	containers, err := servingContainers(ctx, s.db.Store.Reads, stack, *live)
	if err != nil {
		return promotionSource{}, err
	}
	source := sourceOf(containers)
	google, err := s.db.Settings().Google(stack.Env)
	if err != nil {
		return source, err
	}
	revision, err := google.Revision(ctx, stack.WorkloadName(), live.Serving[0].Name)
	for i, image := range revision.Images[:min(len(revision.Images), len(containers))] {
		source.containers[i].Image = withDigestOf(containers[i].Image, image)
	}
	return source, cloudrun.AsRefusal(err)
}

// servingContainers takes an older revision's containers from its version, which names the images' own registries.
func servingContainers(ctx context.Context, db store.Reads, stack model.Stack, live model.LiveWorkload) ([]spec.Container, error) {
	serving := live.Serving[0]
	if serving.Name == live.LatestRevision {
		return serving.Spec.Containers, nil
	}
	point, err := versions.RollbackPointOf(ctx, db, stack, serving.Name)
	if model.Is(err, model.NotFound) {
		return serving.Spec.Containers, nil
	}
	if err != nil {
		return nil, err
	}
	version, err := db.Version(ctx, stack.ID, point.Version)
	if len(version.Spec.Containers) != len(serving.Spec.Containers) {
		return serving.Spec.Containers, err
	}
	return version.Spec.Containers, err
}

// findSource loads the stack that a promotion names, with its applied spec.
func (s *Service) findSource(ctx context.Context, actor model.Actor, ref string) (model.Stack, *spec.Spec, error) {
	env, name, hasEnv := strings.Cut(ref, "/")
	if !hasEnv {
		return model.Stack{}, nil, model.Errorf(model.Invalid, "Name the stack to promote from with its environment, as in dev/chat.").At("from")
	}
	stack, err := s.db.ReadStack(ctx, actor, env, name)
	if model.Is(err, model.NotFound) {
		return stack, nil, model.Errorf(model.NotFound, "There is no stack %.200s to promote from.", ref).At("from")
	}
	if err != nil {
		return stack, nil, err
	}
	applied, err := versions.AppliedSpec(ctx, s.db.Store.Reads, stack)
	switch {
	case err != nil:
	case !kinds.Has(stack.Spec, kinds.Containers):
		err = model.Refusal(stack.RequireTrait(kinds.Containers)).At("from")
	case applied == nil || !stack.ShouldExist():
		err = model.Errorf(model.Conflict, "%s is not deployed, so it has no images to promote.", ref).At("from")
	case stack.Pin.IsCanary():
		err = model.Errorf(model.Conflict, "%s runs two revisions. Finish or abort its canary first.", ref).At("from")
	}
	return stack, applied, err
}

// withDigestOf keeps the image's own registry, since Google may name its mirror.
func withDigestOf(image, resolved string) string {
	digest := model.DigestIn(resolved)
	parts := reference.ReferenceRegexp.FindStringSubmatch(image)
	if digest == "" || parts == nil || model.DigestIn(image) != "" {
		return image
	}
	return parts[1] + "@" + digest
}

// promotion pairs containers by their names, or the only one with the only one.
func promotion(from string, source promotionSource, target spec.Spec) (model.Shortcut, error) {
	shortcut := model.Shortcut{From: from, Images: map[string]string{}}
	warn := func(format string, args ...any) {
		shortcut.Warnings = append(shortcut.Warnings, fmt.Sprintf(format, args...))
	}
	if source.kind != target.Kind {
		warn("%s is %s, and this is %s. An image that was built for one may not run as the other.",
			from, kinds.Of(source.kind).Noun, kinds.Of(target.Kind).Noun)
	}
	for _, container := range source.containers {
		if len(source.containers) == 1 && len(target.Containers) == 1 {
			container.Name = target.Containers[0].Name
		}
		if !slices.ContainsFunc(target.Containers, func(own spec.Container) bool { return own.Name == container.Name }) {
			warn("%s is left out, since no container here has its name.", container.Image)
			continue
		}
		shortcut.Images[container.Name] = container.Image
		if model.DigestIn(container.Image) == "" {
			warn("Google gives no digest for %s, so its tag is used, which may have moved since %s pulled it.", container.Image, from)
		}
	}
	if source.hasDrifted {
		warn("%s serves other images than its applied version has. Those that it serves are promoted.", from)
	}
	if len(shortcut.Images) == 0 {
		return shortcut, model.Errorf(model.Conflict, "No container of %s has the name of one here. Deploy the image by itself.", from).At("from")
	}
	return shortcut, nil
}
