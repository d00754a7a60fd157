package versions

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/drift"
	"github.com/stoker/stoker/programs/spec"
)

// Derive returns the spec that a run's shortcut makes of an applied spec. Until the run starts, that is worked out anew
// each time, since the applied version may change while the run waits. A refusal means that the shortcut does not fit.
func Derive(ctx context.Context, db txn.View, stack model.Stack, run model.Run, applied spec.Spec) (spec.Spec, error) {
	switch shortcut := run.Shortcut; {
	case shortcut.Version > 0:
		version, err := db.Version(ctx, stack.ID, shortcut.Version)
		return version.Spec, err
	case runtype.RollsBack(run):
		return RolledBack(ctx, db.Reads, stack, applied, shortcut.To)
	case shortcut.Images != nil:
		return withImages(db.Settings, applied, shortcut.Images)
	default:
		return applied, nil
	}
}

// RolledBack returns what the applied spec becomes after a rollback. Only what belongs to a revision goes back.
func RolledBack(ctx context.Context, db store.Reads, stack model.Stack, applied spec.Spec, to model.RollbackPoint) (spec.Spec, error) {
	version, err := db.Version(ctx, stack.ID, to.Version)
	switch earlier := version.Spec; {
	case err != nil:
		return applied, err
	case earlier.Kind != applied.Kind || stack.IsReplacedBy(earlier):
		return applied, model.Errorf(model.Conflict,
			"Version %d was deployed as a workload that has since been replaced. Deploy its spec anew.", to.Version)
	case earlier.Kind == spec.KindJob:
		earlier.Protect = applied.Protect
		return earlier, nil
	default:
		return drift.WithTemplateOf(applied, earlier), nil
	}
}

// withImages takes images by their containers' names.
func withImages(config *settings.Settings, applied spec.Spec, images map[string]string) (spec.Spec, error) {
	next := applied
	next.Containers = slices.Clone(applied.Containers)
	isSet := map[int]bool{}
	for _, name := range slices.Sorted(maps.Keys(images)) {
		at, err := containerFor(applied, name, images[name])
		if err != nil {
			return applied, err
		}
		if isSet[at] {
			return applied, model.Errorf(model.Invalid,
				"Two of the images are for the container %s.", applied.Containers[at].Name).At("container")
		}
		next.Containers[at].Image = images[name]
		isSet[at] = true
	}
	if _, err := config.Recheck(next); err != nil {
		refusal := model.Refusal(err)
		for i, fault := range refusal.Faults {
			if strings.HasSuffix(fault.Path, "].image") { // The request has an image, and no list of containers.
				refusal.Faults[i].Path = "image"
			}
		}
		return applied, refusal
	}
	return next, nil
}

// containerFor finds the container that an image is for. The name may be empty if there is only one container, or only
// one that runs an image of the same repository.
func containerFor(s spec.Spec, name, image string) (int, error) {
	var found []int
	var names []string
	for i, container := range s.Containers {
		names = append(names, container.Name)
		isObvious := len(s.Containers) == 1 || model.RepositoryOf(container.Image) == model.RepositoryOf(image)
		if (name != "" && container.Name == name) || (name == "" && isObvious) {
			found = append(found, i)
		}
	}
	var refusal *model.Error
	switch listed := strings.Join(names, ", "); {
	case len(found) == 1:
		return found[0], nil
	case name == "":
		refusal = model.Errorf(model.Invalid, "Name the container that the image is for: one of %s.", listed)
	case listed == "":
		refusal = model.Errorf(model.Invalid, "The applied version has one container, with no name. Give the image alone.")
	default:
		refusal = model.Errorf(model.Invalid, "The applied version has no container %.63s; it has %s.", name, listed)
	}
	return 0, refusal.At("container")
}
