package txn

import (
	"context"
	"slices"
	"sync"

	"github.com/stoker/stoker/internal/fleet/settings"
	"github.com/stoker/stoker/internal/store"
	"github.com/stoker/stoker/internal/workload/policy"
)

// ledger is a cache of what each deployed stack reserves, so that a transaction need not read the whole fleet to count it.
// It cannot go stale: each use begins by reading again every stack that any replica has written since the last use.
type ledger struct {
	mu sync.Mutex
	// settings are those under which the entries were worked out.
	settings *settings.Settings
	bookmark store.Bookmark
	// entries are a slice, which is much quicker to go through than a map. indexOf finds one by its stack's id.
	entries []policy.Reserved
	indexOf map[string]int
	// unsettled are the ids of the entries that may change without a write to their stack.
	unsettled []string
}

// Reserver works out what a stack reserves. isSettled means that only a write to the stack can change the answer.
type Reserver func(store.DeployedStack) (reserved policy.Reserved, isSettled bool, err error)

// Reserved lists what the deployed stacks that keep accepts have reserved, in no order. Every caller must pass an
// equal Reserver, and none may change an entry's Reservations.
func (v View) Reserved(ctx context.Context, reserve Reserver, keep func(policy.Reserved) bool) ([]policy.Reserved, error) {
	v.ledger.mu.Lock()
	defer v.ledger.mu.Unlock()
	changes, err := v.StackChangesSince(ctx, v.ledger.bookmark)
	if err != nil {
		return nil, err
	}
	if err := v.ledger.apply(ctx, v, changes, reserve); err != nil {
		return nil, err
	}
	kept := make([]policy.Reserved, 0, len(v.ledger.entries))
	for _, entry := range v.ledger.entries {
		if keep(entry) {
			kept = append(kept, entry)
		}
	}
	return kept, nil
}

// CatchUp does ahead of time what the next call of Reserved would have to do for the stacks written since the last.
func (v View) CatchUp(ctx context.Context, reserve Reserver) error {
	v.ledger.mu.Lock()
	defer v.ledger.mu.Unlock()
	changes, err := v.StackChangesSince(ctx, v.ledger.bookmark)
	if err != nil || (changes.Next == v.ledger.bookmark && v.ledger.settings == v.Settings) {
		return err
	}
	return v.ledger.apply(ctx, v, changes, reserve)
}

// apply leaves the ledger as it was if it fails.
func (l *ledger) apply(ctx context.Context, v View, changes store.StackChanges, reserve Reserver) (err error) {
	startsOver := changes.All || l.settings != v.Settings
	outdated := slices.Concat(changes.Committed, changes.Uncommitted, l.unsettled)
	slices.Sort(outdated)
	outdated = slices.Compact(outdated)

	var stacks []store.DeployedStack
	if startsOver {
		var envs []string
		for _, env := range v.Settings.Environments {
			envs = append(envs, env.Name)
		}
		stacks, err = v.StacksIn(ctx, envs)
	} else {
		stacks, err = v.StacksAmong(ctx, outdated)
	}
	if err != nil {
		return err
	}
	var fresh []policy.Reserved
	unsettled := changes.Uncommitted
	for _, stack := range stacks {
		reserved, isSettled, err := reserve(stack)
		if err != nil {
			return err
		}
		fresh = append(fresh, reserved)
		if !isSettled {
			unsettled = append(unsettled, stack.ID)
		}
	}

	if startsOver {
		l.entries = nil
		l.indexOf = map[string]int{}
	}
	for _, id := range outdated {
		l.remove(id)
	}
	for _, reserved := range fresh {
		l.indexOf[reserved.StackID] = len(l.entries)
		l.entries = append(l.entries, reserved)
	}
	l.settings = v.Settings
	l.bookmark = changes.Next
	l.unsettled = unsettled
	return nil
}

// remove puts the last entry in the place of a stack's, if it has one.
func (l *ledger) remove(stackID string) {
	at, has := l.indexOf[stackID]
	if !has {
		return
	}
	last := l.entries[len(l.entries)-1]
	l.entries[at] = last
	l.indexOf[last.StackID] = at
	l.entries = l.entries[:len(l.entries)-1]
	delete(l.indexOf, stackID)
}
