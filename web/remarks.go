package web

import (
	"regexp"
	"slices"
	"strings"

	"github.com/stoker/stoker/programs/spec"
)

// inputs is what a form holds, with Stoker's remarks on it.
type inputs struct {
	formData
	// remarks are kept by the input beside which they show, or under "" for the top.
	remarks map[string][]remark
}

type remark struct {
	text    string
	warning bool
}

func (in *inputs) remark(input, text string, warning bool) {
	if in.remarks == nil {
		in.remarks = map[string][]remark{}
	}
	in.remarks[input] = append(in.remarks[input], remark{text, warning})
}

func (in *inputs) refuse(input, text string) { in.remark(input, text, false) }

// place puts each fault beside the input of its field, or of the nearest one that holds it.
func (in *inputs) place(faults []spec.Fault, inputOf map[string]string, warning bool) {
	for _, fault := range faults {
		path := fault.Path
		for path != "" && inputOf[path] == "" {
			path = path[:max(0, strings.LastIndexAny(path, ".["))]
		}
		text := fault.Message
		if subject := strings.TrimPrefix(fault.Path[len(path):], "."); subject != "" && subject[0] != '[' {
			text = subject + ": " + text
		}
		in.remark(inputOf[path], text, warning)
	}
}

// faulty tells whether an input at or under one of the paths has a fault. With no path, any will do.
func (in *inputs) faulty(paths ...string) bool {
	for input, remarks := range in.remarks {
		if (paths == nil || within(input, paths)) && slices.ContainsFunc(remarks, func(r remark) bool { return !r.warning }) {
			return true
		}
	}
	return false
}

func within(input string, paths []string) bool {
	return slices.ContainsFunc(paths, func(path string) bool {
		rest, found := strings.CutPrefix(input, path)
		return found && (rest == "" || rest[0] == '.' || rest[0] == '[')
	})
}

var punctuation = regexp.MustCompile(`\W+`)

// inputID is a path without the characters that mean something in a selector.
func inputID(path string) string { return "f-" + punctuation.ReplaceAllString(path, "-") }
