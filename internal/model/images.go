package model

import (
	"slices"
	"strings"

	"github.com/distribution/reference"

	"github.com/stoker/stoker/programs/spec"
)

// ResolvedImage is what an image's name stood for when an approval was asked for. Its JSON is both stored and sent.
type ResolvedImage struct {
	Image   string `json:"image" doc:"As the spec names it."`
	Digest  string `json:"digest,omitempty" doc:"What the approval covers, and what is deployed."`
	Failure string `json:"failure,omitempty" doc:"Why there is no digest. The tag is then deployed, wherever it points by that time."`
}

// DigestIn returns the digest with which an image is named, or nothing if it goes by a tag.
func DigestIn(image string) string {
	_, digest, _ := strings.Cut(image, "@")
	return digest
}

// Pinned names the image by its digest, if it has one.
func (i ResolvedImage) Pinned() string {
	if i.Digest == "" || DigestIn(i.Image) != "" {
		return i.Image
	}
	repository := i.Image
	if colon := strings.LastIndex(repository, ":"); colon > strings.LastIndex(repository, "/") { // An earlier one is a port's.
		repository = repository[:colon]
	}
	return repository + "@" + i.Digest
}

// PinImages returns a spec with digests in place of the tags that were resolved, and tells whether it had any.
func PinImages(s spec.Spec, images []ResolvedImage) (pinned spec.Spec, changed bool) {
	s.Containers = slices.Clone(s.Containers)
	for i, container := range s.Containers {
		at := slices.IndexFunc(images, func(resolved ResolvedImage) bool { return resolved.Image == container.Image })
		if at >= 0 && images[at].Pinned() != container.Image {
			s.Containers[i].Image = images[at].Pinned()
			changed = true
		}
	}
	return s, changed
}

// RepositoryOf is an image without its tag or digest, spelt in one way.
func RepositoryOf(image string) string {
	named, err := reference.ParseNormalizedNamed(image)
	if err != nil {
		return image
	}
	return named.Name()
}
