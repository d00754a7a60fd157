package cli

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/view/wire"
	"github.com/stoker/stoker/internal/view/words"
	"github.com/stoker/stoker/internal/workload/cost"
	"github.com/stoker/stoker/internal/workload/specfiles"
	"github.com/stoker/stoker/programs/spec"
)

type validateCommand struct {
	Files  []string    `arg:"" optional:"" name:"file" help:"The same as -f."`
	Specs  specFlags   `embed:""`
	Online bool        `help:"Ask the server, which knows its own catalog, and with --env, the policy."`
	Team   string      `help:"With --online: the team that would own a new stack."`
	Remote remoteFlags `embed:""`
}

type validator func(text []byte) (*client.Validation, error)

func (c validateCommand) Run(ctx context.Context, shell *Shell) error {
	c.Specs.File = slices.Concat(c.Specs.File, c.Files)
	if len(c.Specs.File) == 0 {
		return errors.New("name a file, as in stoker validate -f spec.yaml")
	}
	loaded := c.Specs.load(shell, "")
	if !c.Online {
		return validateEach(loaded, newScreen(shell, c.Remote.JSON), validateLocally)
	}
	return c.Remote.connect(shell, func(s *session) error {
		return validateEach(loaded, s.screen, func(text []byte) (*client.Validation, error) { return s.Validate(ctx, s.env, c.Team, text) })
	})
}

func validateEach(loaded loadedSpecs, out *screen, validate validator) error {
	out.printLoadFaults(loaded.faults)
	var prices []client.Cost
	for _, file := range loaded.specs {
		text, err := file.Text()
		var passed *client.Validation
		if err == nil {
			passed, err = validate(text)
		}
		if err != nil {
			out.printSpecError(file, err)
			continue
		}
		out.printValidation(file, passed)
		prices = append(prices, passed.Cost)
	}
	all := len(loaded.specs) + len(loaded.faults)
	if len(prices) < all {
		if all > 1 {
			out.printf("Valid: %d of %d.", len(prices), all)
		}
		return exitFailed
	}
	if all > 1 {
		out.printf("All %d are valid. Together: %s.", all, priceText(sumOf(prices), words.Prices))
	}
	return nil
}

func (s *screen) printValidation(file *specfiles.Spec, passed *client.Validation) {
	s.printJSON(passed.JSON)
	for _, warning := range passed.Warnings {
		s.warnf("%s", locatedFault(file, warning, "warning: "))
	}
	price := priceText(&passed.Cost, words.Prices)
	if passed.Cost.Unpriced {
		price = "It has " + price
	}
	path := file.Place().File
	s.printf("%s: %s is a valid %s. %s.", path, passed.Spec.Name, passed.Spec.Kind, price)
	if len(passed.Approval) > 0 {
		s.printf("%s: deploying it needs approval. %s", path, strings.Join(passed.Approval, " "))
	}
}

// sumOf leaves out what has no list price.
func sumOf(prices []client.Cost) *client.Cost {
	var sum client.Cost
	for _, price := range prices {
		sum.HourlyMin += price.HourlyMin
		sum.HourlyMax += price.HourlyMax
		sum.MonthlyMin += price.MonthlyMin
		sum.MonthlyMax += price.MonthlyMax
	}
	return &sum
}

func faultsOf(found []spec.Fault) []client.Fault {
	faults := make([]client.Fault, len(found))
	for i, fault := range found {
		faults[i] = client.Fault{Location: wire.Location(fault.Path), Message: fault.Message}
	}
	return faults
}

func refusalOf(report spec.Report) *client.Error {
	code := model.Invalid
	if report.Malformed {
		code = model.Malformed
	}
	refusal := &client.Error{Status: code.HTTPStatus(), Code: string(code), Detail: report.Errors[0].String(), Faults: faultsOf(report.Errors)}
	refusal.JSON, _ = json.Marshal(refusal) // Text and numbers always encode.
	return refusal
}

// validateLocally gives the answer of a server that has the built-in catalog.
func validateLocally(text []byte) (passed *client.Validation, err error) {
	catalog := spec.DefaultCatalog()
	parsed, report := spec.Parse(spec.Source{Text: text}, catalog)
	if len(report.Errors) > 0 {
		return nil, refusalOf(report)
	}
	passed = &client.Validation{Spec: parsed, Warnings: faultsOf(report.Warnings), Cost: client.Cost(cost.Of(parsed, catalog))}
	passed.JSON, err = json.Marshal(passed)
	return passed, err
}
