package configuration

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
)

// changed is signalled when any replica has reloaded, so that the others look at their files without waiting.
const changed store.Topic = "config"

const (
	// lookEvery is how late a change of the file is noticed. The file is read, and not watched for events: Kubernetes
	// swaps a link above it, and a secret that Cloud Run mounts sends none.
	lookEvery = 2 * time.Second
	// settleTime is how long a changed file must stay the same. Half of a file may be valid, and lack its limits.
	settleTime = time.Second
)

func (r *Reloader) recordAgain(ctx context.Context) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.record(ctx)
}

// Watch reloads the file each time that it changes, until ctx is done.
func (r *Reloader) Watch(ctx context.Context, log *slog.Logger) {
	elsewhere, stop := r.db.Store.Listen(changed)
	defer stop()
	pause := lookEvery
	var unsettled string
	for {
		select {
		case <-time.After(pause):
		case <-elsewhere:
			unsettled = "" // This look comes early, so it proves nothing about the last one.
		case <-ctx.Done():
			return
		}
		pause = lookEvery
		seen := r.read()
		switch {
		case r.hasTried(seen):
			unsettled = ""
		case seen.digest() != unsettled:
			unsettled = seen.digest()
			pause = settleTime
		default:
			effect, err := r.reload(ctx, model.System, "The file changed", r.doubtIfCutShort(ctx, seen))
			Log(ctx, log, effect, err)
		}
		if err := r.recordAgain(ctx); err != nil && ctx.Err() == nil {
			log.WarnContext(ctx, "this replica's config could not be recorded", "error", err)
		}
	}
}

// doubtIfCutShort gives a fault to a file that is only the beginning of the one in force, as after a copy that broke off.
// Such a file often parses, and has lost its limits. It is believed if it was in force before, or is at another replica.
func (r *Reloader) doubtIfCutShort(ctx context.Context, seen reading) reading {
	replicas, _ := r.db.Store.ReplicaConfigs(ctx) // Without them, the file is only doubted sooner.
	r.mu.Lock()
	defer r.mu.Unlock()
	lost, isBeginning := strings.CutPrefix(r.inForce.Files().Text, seen.files.Text)
	hasIt := func(replica model.ReplicaConfig) bool { return replica.Digest == seen.digest() }
	if seen.err == nil && isBeginning && strings.TrimSpace(lost) != "" && !r.wasInForce[seen.digest()] && !slices.ContainsFunc(replicas, hasIt) {
		seen.doubt = errors.New("the file looks like a truncated copy of the current one; if that is meant, run `stoker config reload`")
	}
	return seen
}

func (r *Reloader) hasTried(seen reading) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return seen.digest() == r.tried
}

// Log reports a reload that has nobody to answer to.
func Log(ctx context.Context, log *slog.Logger, effect Effect, err error) {
	if err != nil {
		log.ErrorContext(ctx, "the config file was not reloaded", "error", err, "faults", model.FaultTexts(model.Refusal(err).Faults))
		return
	}
	log.InfoContext(ctx, "the config file was reloaded", "digest", effect.Digest, "changes", len(effect.Changes))
	for _, breach := range effect.Breaches {
		log.WarnContext(ctx, "the config file no longer allows something that runs", "stacks", breach.Stacks, "breach", breach.Message)
	}
}
