package stack

import (
	"strings"

	"github.com/stoker/stoker/internal/fleet/identities"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/kinds"
	"github.com/stoker/stoker/web/internal/portal"
	"github.com/stoker/stoker/web/internal/stackpage"
	"github.com/stoker/stoker/web/internal/ui"
)

// ShowAccess serves the tab of what the stack runs as, what it may use, and who calls it.
func ShowAccess(r *portal.Request) error {
	frame, err := stackpage.Load(r)
	if err != nil {
		return err
	}
	access, err := r.Fleet.Identities.Get(r.Context(), r.Actor, frame.Env, frame.Name)
	if err != nil {
		return err
	}
	return frame.RenderLive(r, stackpage.Access, accessTab(frame, access))
}

var grantLabels = map[identities.GrantStatus]ui.Label{
	identities.Granted:     {Text: "Granted", Tone: ui.Good},
	identities.Pending:     {Text: "With the next deployment", Tone: ui.Planned},
	identities.Unconfirmed: {Text: "May be granted", Tone: ui.Warn},
	identities.Lost:        {Text: "Lost", Tone: ui.Bad},
	identities.Kept:        {Text: "Kept for an earlier deployment", Tone: ui.Warn},
}

func callerLabel(caller identities.StackCaller) ui.Label {
	label := ui.Label{Text: capitalized(words.CallerStatus(caller.CanCall, caller.OutOfDate)), Tone: ui.Idle}
	if caller.OutOfDate != "" {
		label.Tone = ui.Warn
	} else if caller.CanCall {
		label.Tone = ui.Good
	}
	return label
}

func capitalized(phrase string) string { return strings.ToUpper(phrase[:1]) + phrase[1:] }

// usesDefaultAccount is true of a stack that names no account, and has no draft that does.
func usesDefaultAccount(f stackpage.Frame) bool {
	return f.Has(kinds.Containers) && f.Spec.Identity == "" && f.Spec.ServiceAccount == ""
}

func moveToOwnPath(f stackpage.Frame) string { return f.Path() + "/edit?identity=own" }
