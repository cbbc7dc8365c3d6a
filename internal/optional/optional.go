// Package optional handles settings that may be left out.
package optional

import "github.com/pulumi/pulumi/sdk/v3/go/pulumi"

// Text is an input that is left out when empty.
func Text[T ~string](text T) pulumi.StringPtrInput {
	if text == "" {
		return nil
	}
	return pulumi.String(text)
}

// Number is an input that is left out when zero.
func Number[T ~int | ~int64](number T) pulumi.IntPtrInput {
	if number == 0 {
		return nil
	}
	return pulumi.Int(number)
}

// Flag is an input that is left out when false.
func Flag(on bool) pulumi.BoolPtrInput {
	if !on {
		return nil
	}
	return pulumi.Bool(true)
}

// Or returns what a pointer holds, or a default.
func Or[T any](pointer *T, otherwise T) T {
	if pointer == nil {
		return otherwise
	}
	return *pointer
}

// String passes an input that may be nil to an optional argument.
func String(input pulumi.StringInput) pulumi.StringPtrInput {
	if input == nil {
		return nil
	}
	return input
}
