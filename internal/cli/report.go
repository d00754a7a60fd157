package cli

import (
	"cmp"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/fleet/runtype"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/stacks/event"
)

func valueText(value *string) string { return oneLine(*cmp.Or(value, new("not set"))) }

func priceText(c *client.Cost, of func(cost.Estimate) string) string { return of(cost.Estimate(*c)) }

func peakText(a *client.Approval) string {
	if a.Unpriced {
		return words.NoPrice
	}
	return words.FromTo(words.Dollars(a.Before.Hourly), words.Dollars(a.After.Hourly))
}

func (s *session) printDiff(diff []event.PropertyChange, isFirst bool) {
	for _, change := range diff {
		if isFirst {
			s.printf("    %s: %s", oneLine(change.Path), valueText(change.New))
		} else {
			s.printf("    %s: %s → %s", oneLine(change.Path), valueText(change.Old), valueText(change.New))
		}
	}
}

func (s *session) printImages(images []client.Image) {
	for _, image := range images {
		if image.Digest == "" {
			s.warnf("warning: %s: %s", oneLine(image.Image), oneLine(words.UnresolvedImage(model.ResolvedImage(image))))
		} else {
			s.printf("The image %s is pinned to %s.", oneLine(image.Image), oneLine(image.Digest))
		}
	}
}

// report prints a run's current state.
func (s *session) report(o *client.Outline, withDiff bool) {
	s.printJSON(o.JSON)
	if withDiff {
		s.printDiff(o.Diff, o.BaseVersion == 0)
		for _, sentence := range o.Access {
			s.printf("%s", oneLine(sentence))
		}
	}
	switch {
	case o.Status == client.AwaitingApproval:
		price := "It can cost " + peakText(o.Approval) + " an hour at most."
		if o.Approval.Unpriced {
			price = "It has " + words.NoPrice + "."
		}
		s.printf("Awaiting approval. %s %s", strings.Join(o.Approval.Reasons, " "), price)
		s.printImages(o.Approval.Images)
		s.printf("An approver can run stoker approve %s, or open %s.", o.ID, s.URL+words.RunPath(o.ID))
	case o.Status == client.Succeeded:
		s.reportSuccess(o)
	case o.Error != nil:
		s.warnf("The run ended as %s", endingText(o.Run))
		s.printLastLines(o.Error.Lines)
	default:
		s.printf("The run is %s.", o.Status)
	}
}

// endingText is the status of a run that did not succeed, with the cause and the fix.
func endingText(run client.Run) string {
	e := run.Error
	if e == nil {
		return string(run.Status)
	}
	return words.Ending(string(run.Status), e.Code) + ": " + strings.TrimSpace(e.Message+"\n"+e.Cause+" "+e.Fix)
}

// verdictOf is what the policy would say to the deployment of a preview, unless that is a plain yes.
func verdictOf(preview *client.Outline) []string {
	switch {
	case preview.WouldBeRefused != "":
		return []string{model.ExcessWarning + preview.WouldBeRefused}
	case len(preview.WouldNeedApproval) > 0:
		return []string{"Deploying it needs approval. " + strings.Join(preview.WouldNeedApproval, " ")}
	default:
		return nil
	}
}

func typeOf(run client.Run) *runtype.Type {
	return runtype.Named(model.Operation(run.Operation), model.Cause(run.Cause))
}

func (s *session) reportSuccess(o *client.Outline) {
	t := typeOf(o.Run)
	line := "Succeeded. "
	if o.WouldBeRefused != "" {
		line = "The preview cannot be deployed. "
	}
	line += words.Changes(t, o.Changes) + "."
	if after := o.CostAfter; after != nil && !after.Unpriced {
		before := cmp.Or(o.CostBefore, after)
		line += " " + words.FromTo(priceText(before, words.Hourly), priceText(after, words.Hourly)) + " an hour"
		if o.CostBefore != nil {
			line += ", " + words.FromTo(priceText(before, words.Monthly), priceText(after, words.Monthly)) + " a month"
		}
		line += "."
	}
	s.printf("%s", line)
	if len(o.WouldNeedApproval) > 0 && o.WouldBeRefused == "" { // A refusal is among the run's warnings.
		s.printf("%s", oneLine(verdictOf(o)[0]))
	}
	if t.Previews && o.Disruption != "" {
		s.warnf("Deploying this will %s the workload.", o.Disruption)
	}
	if o.Revision != "" {
		s.printf("The revision is %s.", o.Revision)
	}
	if o.ServiceURL != "" {
		s.printf("The service is at %s", o.ServiceURL)
	}
}
