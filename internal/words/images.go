package words

import "github.com/stoker/stoker/internal/model"

// UnresolvedImage tells an approver what it means that an image has no digest.
func UnresolvedImage(image model.ResolvedImage) string {
	return "Its digest could not be read: " + image.Failure + ". An approval covers wherever the tag points when the run starts."
}
