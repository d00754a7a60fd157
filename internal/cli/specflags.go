package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/stoker/stoker/api/client"
	"github.com/stoker/stoker/internal/model"
	"github.com/stoker/stoker/internal/workload/specfiles"
	"github.com/stoker/stoker/programs/spec"
)

// specFlags is the flags of each command that takes specs. Those that change a spec have no variables, since STOKER_IMAGE
// and STOKER_SET belong to deploy and execute.
type specFlags struct {
	File    []string `short:"f" sep:"none" placeholder:"FILE" help:"A file with one or more specs, a folder of such files, or - for the standard input. Repeat it for more."`
	Overlay []string `env:"-" sep:"none" placeholder:"FILE" help:"Lay this file over the specs. Containers and volumes are merged by name."`
	Set     []string `env:"-" sep:"none" placeholder:"[STACK:]PATH=VALUE" help:"Set one field, as in scaling.max=4 or containers[0].env.MODEL=small."`
	Image   []string `env:"-" sep:"none" placeholder:"[CONTAINER=]REF" help:"Use this image in that container, or in each that has one of the same repository."`
	Name    *string  `env:"-" help:"Give the one spec another name, to make a copy of its stack."`
}

func (f specFlags) changesSpecs() bool {
	return len(f.Overlay)+len(f.Set)+len(f.Image) > 0 || f.Name != nil
}

// readSpec reads a file, or the standard input if path is -. It reads at most one byte past the size limit, which is
// enough for the spec to be refused.
func (s *Shell) readSpec(path string) ([]byte, error) {
	from := s.In
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		from = file
	}
	return io.ReadAll(io.LimitReader(from, spec.MaxBytes+1))
}

// loadedSpecs is what the flags come to.
type loadedSpecs struct {
	specs []*specfiles.Spec
	// faults are those of the files that could not be read. The other files' specs are still there.
	faults []error
	// hasFolder keeps the output in one form, however many files the folder has.
	hasFolder bool
}

func (l loadedSpecs) isBatch() bool { return l.hasFolder || len(l.specs)+len(l.faults) > 1 }

// load reads the specs, and changes them as the flags say. A spec without a name gets fallbackName.
func (f specFlags) load(shell *Shell, fallbackName string) (loaded loadedSpecs) {
	for _, path := range f.paths(&loaded) {
		text, err := shell.readSpec(path)
		var specs []*specfiles.Spec
		if err == nil {
			specs, err = specfiles.Read(specfiles.File{Path: path, Text: text})
		} else {
			err = fmt.Errorf("%s: %w", path, err)
		}
		if err != nil {
			loaded.faults = append(loaded.faults, err)
		}
		loaded.specs = append(loaded.specs, specs...)
		if len(loaded.specs) > specfiles.MaxSpecs {
			return loadedSpecs{faults: []error{fmt.Errorf("there are over %d specs; give fewer at a time", specfiles.MaxSpecs)}}
		}
	}
	if fallbackName != "" && len(loaded.specs) == 1 {
		loaded.specs[0].NameIfNone(fallbackName)
	}
	if !f.changesSpecs() {
		return loaded
	}
	if len(loaded.faults) == 0 {
		if err := f.change(shell, loaded.specs); err != nil {
			loaded.faults = append(loaded.faults, err)
		}
	}
	if len(loaded.faults) > 0 { // Without their changes, the specs are not those that were meant.
		loaded.specs = nil
	}
	return loaded
}

func (f specFlags) change(shell *Shell, specs []*specfiles.Spec) error {
	for _, path := range f.Overlay {
		text, err := shell.readSpec(path)
		if err == nil {
			err = specfiles.Overlay(specs, specfiles.File{Path: path, Text: text})
		}
		if err != nil {
			return err
		}
	}
	for _, image := range f.Image {
		if err := specfiles.SetImage(specs, image); err != nil {
			return err
		}
	}
	for _, assignment := range f.Set {
		if err := specfiles.Set(specs, assignment); err != nil {
			return err
		}
	}
	switch {
	case f.Name == nil:
	case strings.TrimSpace(*f.Name) == "": // A shell variable that is not set must not make the copy the original.
		return errors.New("--name is empty")
	case len(specs) > 1:
		return fmt.Errorf("--name is for one spec, and there are %d", len(specs))
	default:
		specs[0].Rename(strings.TrimSpace(*f.Name))
	}
	return nil
}

var specFileName = regexp.MustCompile(`(?i)^[^.].*\.(ya?ml|json)$`)

// paths lists each file once. Of a folder it takes the files directly in it, but for those that are given as overlays.
func (f specFlags) paths(loaded *loadedSpecs) (paths []string) {
	for _, given := range f.File {
		found := []string{given}
		if entries, err := os.ReadDir(given); err == nil && given != "-" {
			loaded.hasFolder = true
			found = f.specsIn(given, entries)
		}
		if len(found) == 0 {
			loaded.faults = append(loaded.faults, fmt.Errorf("%s: the folder has no spec in a .yaml, .yml or .json file", given))
		}
		for _, path := range found {
			if !slices.ContainsFunc(paths, isSameFileAs(path)) {
				paths = append(paths, path)
			}
		}
	}
	return paths
}

func (f specFlags) specsIn(folder string, entries []os.DirEntry) (paths []string) {
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if !entry.IsDir() && specFileName.MatchString(entry.Name()) && !slices.ContainsFunc(f.Overlay, isSameFileAs(path)) {
			paths = append(paths, path)
		}
	}
	return paths
}

func isSameFileAs(path string) func(string) bool {
	absolute, _ := filepath.Abs(path) // Without a working folder, no file can be read anyway.
	return func(other string) bool {
		otherAbsolute, _ := filepath.Abs(other)
		return otherAbsolute == absolute
	}
}

// locatedFault puts the file and the line before a fault that the server has found in a spec.
func locatedFault(file *specfiles.Spec, fault client.Fault, prefix string) string {
	if fault.Location == "body.spec" || strings.HasPrefix(fault.Location, "body.spec.") { // A proposal is the request's field spec.
		fault.Location = strings.Replace(fault.Location, "body.spec", "body", 1)
	}
	path := strings.TrimPrefix(strings.TrimPrefix(fault.Location, "body"), ".")
	return fmt.Sprintf("%s: %s%s", file.Locate(path), prefix, oneLine(faultText(fault)))
}

// problemsOf has a line for each fault of a spec that was refused.
func problemsOf(file *specfiles.Spec, err error) (lines []string) {
	refusal, refused := errors.AsType[*client.Error](err)
	switch {
	case refused && refusal.Code == model.ReasonTeamNeeded:
		return []string{refusal.Detail + " Give it with --team."}
	case !refused || len(refusal.Faults) == 0:
		return []string{fmt.Sprintf("%s: %s", file.Place(), oneLine(err.Error()))}
	}
	for _, fault := range refusal.Faults {
		lines = append(lines, locatedFault(file, fault, ""))
	}
	return lines
}

func (s *screen) printSpecError(file *specfiles.Spec, err error) {
	if refusal, refused := errors.AsType[*client.Error](err); refused {
		s.printJSON(refusal.JSON)
	}
	s.warnf("%s", strings.Join(problemsOf(file, err), "\n"))
}

// printLoadFaults prints a problem document for each file that cannot be read as specs, as the server would.
func (s *screen) printLoadFaults(faults []error) {
	for _, fault := range faults {
		if unreadable, ok := errors.AsType[*specfiles.Error](fault); ok {
			s.printJSON(refusalOf(spec.Report{Malformed: true, Errors: []spec.Fault{{Message: unreadable.Message}}}).JSON)
		}
		s.warnf("%s", oneLine(fault.Error()))
	}
}
