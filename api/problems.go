package api

import (
	"encoding/json"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/programs/spec"
)

func location(fault spec.Fault) string { return strings.TrimSuffix("body."+fault.Path, ".") }

func problemOf(err error) huma.StatusError {
	refusal := model.Refusal(err)
	details := make([]error, len(refusal.Faults))
	for i, fault := range refusal.Faults {
		details[i] = &huma.ErrorDetail{Location: location(fault), Message: fault.Message}
	}
	return huma.NewError(refusal.Code.HTTPStatus(), refusal.Message, details...)
}

func writeProblem(w http.ResponseWriter, problem huma.StatusError) {
	w.Header().Set("Content-Type", "application/problem+json")
	w.WriteHeader(problem.GetStatus())
	_ = json.NewEncoder(w).Encode(problem) // A caller that has gone needs no answer.
}
