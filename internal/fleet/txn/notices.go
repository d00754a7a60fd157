package txn

import (
	"cmp"
	"context"
	"encoding/json"
	"reflect"
	"slices"

	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/view/words"
)

// Each write of a stack and each change of a run's status passes through this file, which stores a delivery for each
// route that wants to know. Package deliveries takes it from there.

func (tx *Tx) routesOf(team, env string) []model.Route {
	return slices.DeleteFunc(slices.Clone(tx.Settings.Routes), func(route model.Route) bool { return !route.Covers(team, env) })
}

// notifyOfStack sends what is new about a stack. Each stack records which notifications were sent, so that none is
// sent twice. With no route nothing is recorded, so the first route that is added is told how things stand.
func (tx *Tx) notifyOfStack(ctx context.Context, stack model.Stack) error {
	routes := tx.routesOf(stack.Team, stack.Env)
	if len(routes) == 0 {
		return nil
	}
	before, err := tx.Notified(ctx, stack.ID)
	if err != nil {
		return err
	}
	notified := before
	for _, news := range notified.CatchUp(stack, tx.Now) {
		stack.Drift = stack.Drift.Masked()
		delivery := model.Delivery{Type: news, Team: stack.Team, Env: stack.Env, Stack: stack.Name}
		data := wire.NoticeData{
			Summary:  words.StackHeadline(news, stack),
			URL:      words.StackPath(stack.Env, stack.Name),
			Drift:    new(wire.FindingOf(stack.Drift)),
			Expiry:   stack.Expiry,
			Observed: wire.ObservedOf(stack),
			Lowering: stack.Lowering,
			Idle:     stack.Idle,
			Backlog:  stack.BacklogTrouble(),
		}
		for _, route := range routes {
			if !route.Wants(news) {
				continue
			}
			if err := tx.addDelivery(ctx, route, delivery, data); err != nil {
				return err
			}
		}
	}
	if reflect.DeepEqual(notified, before) {
		return nil
	}
	return tx.PutNotified(ctx, stack.ID, notified)
}

// NotifyOfBudget sends news of a team's spend. It tells whether any route wanted it.
func (tx *Tx) NotifyOfBudget(ctx context.Context, news model.NoticeType, budget model.Budget) (isSent bool, err error) {
	data := wire.NoticeData{Summary: words.BudgetHeadline(news, budget), URL: "/costs?month=" + budget.Month, Budget: &budget}
	for _, route := range tx.routesOf(budget.Team, budget.Env) {
		if !route.Wants(news) {
			continue
		}
		if err := tx.addDelivery(ctx, route, model.Delivery{Type: news, Team: budget.Team, Env: budget.Env}, data); err != nil {
			return false, err
		}
		isSent = true
	}
	return isSent, nil
}

// NotifyOfSuspension warns a token's team, on each route that is for an environment which the token may use.
func (tx *Tx) NotifyOfSuspension(ctx context.Context, token model.Token) error {
	data := wire.NoticeData{Summary: model.SuspensionText(token.ActorName(), token.Maker, token.SuspendsAt), URL: "/tokens"}
	reached := tx.Settings.EnvironmentsOf(token.Actor(model.System))
	for _, route := range tx.Settings.Routes {
		at := slices.IndexFunc(reached, func(env model.Environment) bool { return route.Covers(token.Team, env.Name) })
		if at < 0 || !route.Wants(model.NoticeSuspensionNear) {
			continue
		}
		delivery := model.Delivery{Type: model.NoticeSuspensionNear, Team: token.Team, Env: reached[at].Name}
		if err := tx.addDelivery(ctx, route, delivery, data); err != nil {
			return err
		}
	}
	return nil
}

// noticeOfRun says which notice a run's status calls for, and whether a route is to get it.
func noticeOfRun(route model.Route, run model.Run) (news model.NoticeType, wanted bool) {
	t := runtype.Of(run)
	failed := run.Status == model.RunFailed || run.Status == model.RunInterrupted
	switch {
	case run.Status == model.RunAwaitingApproval:
		return model.NoticeApprovalWanted, route.Wants(model.NoticeApprovalWanted)
	case !run.Status.Ended() || (t.Quiet && !failed) || runtype.IsShortage(run) || (run.IsRetry() && run.Status != model.RunSucceeded):
		return "", false
	case route.Slack != "" && !t.Writes && !run.Automatic(): // Whoever asked for a preview or a check is watching it.
		return "", false
	default:
		return model.NoticeRunFinished, route.Wants(model.NoticeRunFinished) || (failed && route.Wants(model.NoticeRunFailed))
	}
}

func deliveryOf(run model.Run, news model.NoticeType) model.Delivery {
	return model.Delivery{Type: news, Team: run.Team, Env: run.Env, Stack: run.StackName}
}

func (tx *Tx) notifyOfRun(ctx context.Context, run model.Run) (err error) {
	for _, route := range tx.routesOf(run.Team, run.Env) {
		news, wanted := noticeOfRun(route, run)
		if !wanted {
			continue
		}
		delivery := deliveryOf(run, news)
		if route.Slack != "" {
			delivery.MessageID, err = tx.chatMessageID(ctx, model.Room{Channel: route.Slack}, run.ID)
			if err != nil {
				return err
			}
		}
		data := wire.NoticeData{Summary: words.RunHeadline(run), URL: words.RunPath(run.ID), Run: new(wire.RunOf(run))}
		if err := tx.addDelivery(ctx, route, delivery, data); err != nil {
			return err
		}
	}

	// The messages of a preview and of a canary have buttons, which this run may have used up.
	var outdated []string
	if run.PreviewID != "" {
		outdated = append(outdated, run.PreviewID)
	}
	if run.Shortcut != nil && run.Shortcut.Canary != "" && run.Status.Ended() {
		outdated = append(outdated, run.Shortcut.Canary)
	}
	for _, runID := range append(outdated, run.ID) {
		if err := tx.updateChatMessages(ctx, run, runID); err != nil {
			return err
		}
	}
	return nil
}

// ShowInChat gives a run a message in the Slack channel where the actor asked for it, if that was in Slack.
func (tx *Tx) ShowInChat(ctx context.Context, actor model.Actor, run model.Run) error {
	if actor.Room.Channel == "" {
		return nil
	}
	if _, err := tx.chatMessageID(ctx, actor.Room, run.ID); err != nil {
		return err
	}
	return tx.updateChatMessages(ctx, run, run.ID)
}

// chatMessageID finds or makes the one message that a run has in a channel.
func (tx *Tx) chatMessageID(ctx context.Context, room model.Room, runID string) (string, error) {
	messages, err := tx.ChatMessages(ctx, runID)
	if err != nil {
		return "", err
	}
	message := model.ChatMessage{ID: model.NewID(), RunID: runID, Room: room}
	if at := slices.IndexFunc(messages, func(m model.ChatMessage) bool { return m.Is(room) }); at >= 0 {
		message.ID = messages[at].ID
		if room.Asker == "" {
			return message.ID, nil
		}
	}
	return message.ID, tx.PutChatMessage(ctx, message)
}

// updateChatMessages has the messages of the run with runID drawn again. cause is any run of the same stack.
// A message shows how things stand when it is sent, so one waiting delivery is enough, and a late one cannot go back in time.
func (tx *Tx) updateChatMessages(ctx context.Context, cause model.Run, runID string) error {
	messages, err := tx.ChatMessages(ctx, runID)
	if err != nil {
		return err
	}
	for _, message := range messages {
		isWaiting, err := tx.AwaitsDelivery(ctx, message.ID)
		if err != nil {
			return err
		}
		if isWaiting {
			continue
		}
		delivery := deliveryOf(cause, model.NoticeRunUpdated)
		delivery.MessageID = message.ID
		route := model.Route{Name: cmp.Or(message.Name, message.Channel), Slack: message.Channel}
		if err := tx.addDelivery(ctx, route, delivery, wire.NoticeData{}); err != nil {
			return err
		}
	}
	return nil
}

func (tx *Tx) addDelivery(ctx context.Context, route model.Route, d model.Delivery, data wire.NoticeData) error {
	data.Stack = d.StackRef()
	data.Team = d.Team
	body, err := json.Marshal(wire.Notice{Type: d.Type, Timestamp: tx.Now, Data: data})
	if err != nil {
		return err
	}
	d.ID = model.NewID()
	d.Target = route.Name
	d.Body = string(body)
	d.Status = model.DeliveryPending
	d.CreatedAt = tx.Now
	d.DueAt = tx.Now
	d.Queue = "webhook/" + route.Name
	if route.Slack != "" {
		d.Queue = model.SlackQueue
	}
	return tx.InsertDelivery(ctx, d)
}
