package programs

import (
	"fmt"
	"maps"
	"slices"

	"github.com/pulumi/pulumi/sdk/v3/go/pulumi"

	"github.com/stoker/stoker/programs/spec"
)

func sortedNames[V any](entries map[string]V) []string { return slices.Sorted(maps.Keys(entries)) }

func seconds(duration spec.Duration) pulumi.StringPtrInput {
	if duration == "" {
		return nil
	}
	return pulumi.String(fmt.Sprintf("%.0fs", duration.Value().Seconds()))
}

func optionalString(text string) pulumi.StringPtrInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}

func optionalStrings(list []string) pulumi.StringArrayInput {
	if len(list) == 0 {
		return nil
	}
	return pulumi.ToStringArray(list)
}

func optionalMap(entries map[string]string) pulumi.StringMapInput {
	if len(entries) == 0 {
		return nil
	}
	return pulumi.ToStringMap(entries)
}

func optionalInt(number int) pulumi.IntPtrInput {
	if number == 0 {
		return nil
	}
	return pulumi.Int(number)
}

func optionalBool(set bool) pulumi.BoolPtrInput {
	if !set {
		return nil
	}
	return pulumi.Bool(true)
}
