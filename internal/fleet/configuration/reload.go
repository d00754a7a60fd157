package configuration

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"

	"github.com/stoker/stoker/internal/fleet/txn"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/programs/spec"
)

// Reload reads the file, and puts it in force unless it has a fault. why begins the audit entry, as in "On SIGHUP".
func (r *Reloader) Reload(ctx context.Context, actor model.Actor, why string) (Effect, error) {
	if r.source.Path == "" {
		refusal := model.Errorf(model.Conflict, "Stoker was started without --config, so it has no file to read.")
		return Effect{}, r.db.AuditRefusal(ctx, actor.NewEntry(model.ActReloadConfig, "", ""), refusal)
	}
	return r.reload(ctx, actor, why, r.read())
}

// reading is the result of one look at the disk.
type reading struct {
	files model.ConfigFiles
	err   error
	// doubt, if set, is why the files are not to be used unless someone asks for that.
	doubt error
}

func (r *Reloader) read() reading {
	files, err := r.source.Read()
	return reading{files: files, err: err}
}

// digest differs between any two readings that would not end the same.
func (seen reading) digest() string {
	if seen.err != nil {
		return seen.err.Error()
	}
	return seen.files.Digest()
}

func (r *Reloader) reload(ctx context.Context, actor model.Actor, why string, seen reading) (Effect, error) {
	ctx = context.WithoutCancel(ctx) // Hanging up must not leave the other replicas uninformed.
	r.mu.Lock()
	defer r.mu.Unlock()
	entry := actor.NewEntry(model.ActReloadConfig, "", "")
	entry.Detail = why + ", at replica " + r.status.Host + "."
	effect, err := r.putInForce(ctx, entry, seen)
	switch refusal := model.Refusal(err); {
	case err == nil && effect.Digest == r.status.Digest:
		r.status = model.ReplicaConfig{Host: r.status.Host, Digest: effect.Digest, LoadedAt: r.status.LoadedAt}
	case err == nil:
		r.status = model.ReplicaConfig{Host: r.status.Host, Digest: effect.Digest, LoadedAt: r.db.Now()}
		r.wasInForce[effect.Digest] = true
	case refusal.Reason == model.ReasonBadConfig:
		r.status.Faults = model.FaultTexts(refusal.Faults)
		r.status.RefusedAt = r.db.Now()
		entry.Result = model.Refused
		logFaults := func(tx *txn.Tx) error { return audit(ctx, tx, *entry, r.status.Faults) }
		if err := r.db.Write(ctx, logFaults); err != nil {
			return effect, err
		}
	default: // The file is not to blame, so the watcher tries it again.
		return effect, err
	}
	r.tried = seen.digest()
	return effect, cmp.Or(r.record(ctx), err)
}

func (r *Reloader) putInForce(ctx context.Context, entry *model.Entry, seen reading) (Effect, error) {
	if err := cmp.Or(seen.err, seen.doubt); err != nil {
		return Effect{}, badConfig(err)
	}
	next, effect, err := r.examine(ctx, seen.files, r.inForce)
	if err != nil {
		return effect, err
	}
	if err := next.Connect(ctx); err != nil {
		return effect, badConfigForNow(err)
	}
	err = r.db.WriteAudited(ctx, entry, func(tx *txn.Tx) error {
		tx.SkipEntry()
		tx.Settings = next.Settings()
		if err := checkEnvironments(ctx, tx.View()); err != nil { // A stack may have been saved since examine.
			return err
		}
		if err := StoreEnvironments(ctx, tx); err != nil {
			return err
		}
		lines := slices.Clone(effect.Changes)
		if len(lines) == 0 {
			lines = []string{"Nothing changed."}
		}
		if err := audit(ctx, tx, *entry, lines); err != nil {
			return err
		}
		tx.Announce(store.Access) // Open streams end for those who have lost a role.
		tx.Announce(changed)
		next.Activate()
		return nil
	})
	if err != nil {
		r.inForce.Activate() // The commit may have failed.
		return effect, err
	}
	r.inForce = next
	return effect, nil
}

func (r *Reloader) check(ctx context.Context, files model.ConfigFiles) (Effect, error) {
	r.mu.Lock()
	inForce := r.inForce
	r.mu.Unlock()
	borrowsTemplates := files.Templates == nil
	if borrowsTemplates {
		files.Templates = inForce.Files().Templates
	}
	next, effect, err := r.examine(ctx, files, inForce)
	if err != nil {
		return effect, err
	}
	folder := next.Settings().Facts["templates"].Values
	if borrowsTemplates && folder != nil && !slices.Equal(folder, inForce.Settings().Facts["templates"].Values) {
		err = badConfig(fmt.Errorf("templates names a new folder, %s, whose files did not come with the check", folder[0]))
	}
	return effect, err
}

// examine parses some files, and compares them with a config and with the stored stacks.
func (r *Reloader) examine(ctx context.Context, files model.ConfigFiles, before Candidate) (Candidate, Effect, error) {
	next, err := r.source.Parse(files)
	if err != nil {
		return nil, Effect{}, badConfig(err)
	}
	current := r.db.View()
	current.Settings = before.Settings()
	proposed := current
	proposed.Settings = next.Settings()
	if err := checkEnvironments(ctx, proposed); err != nil {
		return nil, Effect{}, err
	}
	effect := Effect{Digest: files.Digest(), Changes: proposed.Settings.Facts.ChangesFrom(current.Settings.Facts)}
	effect.Breaches, err = newBreaches(ctx, current, proposed)
	return next, effect, err
}

func checkEnvironments(ctx context.Context, db txn.View) error {
	replicas, err := db.Replicas(ctx)
	if err != nil {
		return err
	}
	alive := slices.DeleteFunc(replicas, func(replica model.Replica) bool { return replica.Expired })
	err = CheckEnvironments(ctx, db.Reads, db.Settings.Environments, len(alive) > 1)
	if _, isMismatch := errors.AsType[mismatch](err); isMismatch {
		return badConfigForNow(err)
	}
	return err
}

// badConfigForNow is for a fault that can go away while the file stays the same, which the watcher would not notice.
func badConfigForNow(cause error) error {
	return badConfig(fmt.Errorf("%w; once that is settled, run `stoker config reload`", cause))
}

// badConfig is the refusal of a file, with a fault for each line of the cause.
func badConfig(cause error) error {
	const mostFaults = 100
	lines := strings.Split(strings.TrimSpace(cause.Error()), "\n")
	refusal := model.Errorf(model.Invalid, "The config file has %s, and cannot be applied.", english.Plural(len(lines), "fault", ""))
	for _, line := range lines[:min(mostFaults, len(lines))] {
		refusal.Faults = append(refusal.Faults, spec.Fault{Message: spec.MaskCredentials(strings.TrimSpace(line))})
	}
	return refusal.Because(model.ReasonBadConfig)
}

// audit adds some lines to an entry's detail. It writes as many entries as they need, so that none is cut off.
func audit(ctx context.Context, tx *txn.Tx, entry model.Entry, lines []string) error {
	const runesAtOnce = store.MaxDetailBytes / 5 // A rune takes up to 4 bytes, and the heading takes the rest.
	heading := entry.Detail
	text := strings.Join(lines, "\n")
	parts := []string{text}
	if len(heading)+len(text) >= store.MaxDetailBytes {
		parts = nil
		for part := range slices.Chunk([]rune(text), runesAtOnce) {
			parts = append(parts, string(part))
		}
	}
	for i, part := range parts {
		entry.Detail = heading + "\n" + part
		if len(parts) > 1 {
			entry.Detail = fmt.Sprintf("%s Part %d of %d.\n%s", heading, i+1, len(parts), part)
		}
		if err := tx.Audit(ctx, &entry); err != nil {
			return err
		}
	}
	return nil
}

// record stores the replica's status, unless the database has it. A replica that has lost its lease comes back under
// a new id, and must record it again.
func (r *Reloader) record(ctx context.Context) error {
	r.status.ReplicaID = r.replicaID()
	if reflect.DeepEqual(r.status, r.recorded) {
		return nil
	}
	err := r.db.Write(ctx, func(tx *txn.Tx) error { return tx.PutReplicaConfig(ctx, r.status) })
	if err == nil {
		r.recorded = r.status
	}
	return err
}
