package slack

import (
	"strings"
	"time"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/view/words"
)

// buttonLife is how long Stoker remembers that a button was used, and so how long one works.
const buttonLife = 7 * 24 * time.Hour

func (a *App) refLink(ref string) markup {
	env, name, _ := strings.Cut(ref, "/")
	return a.stackLink(env, name)
}

func (a *App) ticketFor(ref, seen string) buttonValue {
	return buttonValue{ID: model.NewID(), Stack: ref, Seen: seen, Until: a.fleet.Now().Add(buttonLife)}
}

func (a *App) addFinding(m *message, ref string, f wire.Finding) {
	if f.Status == model.DriftUnknown {
		m.add(format(":grey_question: *%s* could not be checked: %s", a.refLink(ref), f.Error))
	} else if len(f.Fields) > 0 {
		a.addDrift(m, ref, f)
	}
	if f.Health != nil {
		a.addTrouble(m, ref, *f.Health)
	}
}

func (a *App) addDrift(m *message, ref string, f wire.Finding) {
	revert := &button{revertButton, a.ticketFor(ref, f.Fingerprint)}
	if f.Status == model.DriftMissing {
		m.addWith(revert, format(":warning: *%s was deleted outside Stoker.* Reverting deploys it again.", a.refLink(ref)))
		return
	}
	head := format(":warning: *%s has drifted*", a.refLink(ref))
	if f.CostChange.Largest() != 0 {
		head += format(", %s an hour", words.CostChange(f.CostChange))
	}
	lines := []markup{head}
	if f.ChangedBy != "" {
		lines = append(lines, format("Changed by %s, %s", code(f.ChangedBy), moment(f.ChangedAt)))
	}
	for _, field := range f.Fields {
		lines = append(lines, change(field.Path, field.Desired, field.Live))
	}
	m.addWith(revert, lines...)
}

func (a *App) addTrouble(m *message, ref string, trouble model.Trouble) {
	head := format(":x: *%s is not ready*", a.refLink(ref))
	if trouble.Problem == model.ExecutionFailed {
		head = format(":x: *Execution %s of %s failed*", code(trouble.Execution), a.refLink(ref))
	}
	m.add(head, format("Google says: %s", trouble.Message))
}

func (a *App) addExpiry(m *message, ref string, expiry model.Expiry) {
	m.addWith(&button{extendButton, a.ticketFor(ref, expiry.At.Format(time.RFC3339Nano))},
		format(":hourglass_flowing_sand: *%s will be %sed* %s.", a.refLink(ref), expiry.Action, moment(expiry.At)))
}

func (a *App) noticeMessage(notice wire.Notice) *message {
	data := notice.Data
	m := &message{summary: data.Summary, footer: format("Team %s", data.Team)}
	switch notice.Type {
	case model.NoticeDriftFound:
		a.addDrift(m, data.Stack, *data.Drift)
	case model.NoticeNotReady, model.NoticeExecutionFailed:
		a.addTrouble(m, data.Stack, *data.Drift.Health)
	case model.NoticeExpiryNear:
		a.addExpiry(m, data.Stack, *data.Expiry)
	case model.NoticeLoweringOverdue, model.NoticeWoken:
		a.addStillOn(m, notice)
	case model.NoticeBacklog:
		m.add(format(":warning: *%s*: %s", a.refLink(data.Stack), data.Backlog.Message))
	case model.NoticeIdle:
		a.addIdle(m, data)
	case model.NoticeBudgetReached, model.NoticeBudgetForecast:
		m.add(format(":moneybag: %s %s", data.Summary, a.page(data.URL, "See the costs")))
	case model.NoticeSuspensionNear:
		m.add(format(":key: %s %s", data.Summary, a.page(data.URL, "See the tokens")))
	case model.NoticeDriftResolved:
		m.add(format(":white_check_mark: %s", a.page(data.URL, data.Summary)))
	default: // A run whose stack has been forgotten.
		m.add(text(data.Summary))
	}
	return m
}
