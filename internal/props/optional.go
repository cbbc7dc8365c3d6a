package props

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

// Each converts every item of a list. The result is never nil.
func Each[List ~[]Out, In, Out any](items []In, convert func(In) Out) List {
	list := make(List, len(items))
	for i, item := range items {
		list[i] = convert(item)
	}
	return list
}

// Optional passes an input that may be nil to an optional argument.
func Optional(input pulumi.StringInput) pulumi.StringPtrInput {
	if input == nil {
		return nil
	}
	return input
}
