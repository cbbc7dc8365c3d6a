package main

import (
	"strings"
	"sync/atomic"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/known/structpb"
)

// translator rewrites each call from the official plugin's terms to the bridge's, and the answer back.
type translator struct {
	official                     officialPlugin
	bridgeTokens, officialTokens *strings.Replacer
	defaultTags                  atomic.Pointer[structpb.Struct]
}

func newTranslator(official officialPlugin) *translator {
	var forward, backward []string
	for token, r := range official.resources {
		if r.terraform != "" {
			forward = append(forward, token, r.bridgeToken())
			backward = append(backward, r.bridgeToken(), token)
		}
	}
	return &translator{
		official:       official,
		bridgeTokens:   strings.NewReplacer(forward...),
		officialTokens: strings.NewReplacer(backward...),
	}
}

// translate changes request in place, has call fill response, and changes that in place.
func (t *translator) translate(request, response proto.Message, call func() error) error {
	r := t.resourceOf(request)
	finish := t.imitate(r, request, response)

	request.ProtoReflect().Range(func(field protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if name := field.Name(); name == "urn" || name == "type" {
			request.ProtoReflect().Set(field, protoreflect.ValueOfString(t.bridgeTokens.Replace(value.String())))
		}
		return true
	})
	r.overrides.toBridge(propertyBags(request)...)
	if ignoring, ok := request.(interface{ GetIgnoreChanges() []string }); ok {
		mapAll(ignoring.GetIgnoreChanges(), r.overrides.pathToBridge)
	}

	if err := call(); err != nil {
		failure := status.Convert(err).Proto()
		failure.Message = t.officialTokens.Replace(failure.Message)
		return status.ErrorProto(failure)
	}

	r.overrides.toOfficial(propertyBags(response)...)
	if diff, ok := response.(*rpc.DiffResponse); ok {
		mapAll(diff.Diffs, r.overrides.pathToOfficial)
		mapAll(diff.Replaces, r.overrides.pathToOfficial)
		detailed := make(map[string]*rpc.PropertyDiff, len(diff.DetailedDiff))
		for path, change := range diff.DetailedDiff {
			detailed[r.overrides.pathToOfficial(path)] = change
		}
		diff.DetailedDiff = detailed
	}
	finish()
	return nil
}

// resourceOf finds the type in a URN, which reads urn:pulumi:STACK::PROJECT::PARENT$TYPE::NAME.
// A call with no URN concerns the provider.
func (t *translator) resourceOf(request proto.Message) resource {
	if named, ok := request.(interface{ GetUrn() string }); ok {
		if parts := strings.Split(named.GetUrn(), "::"); len(parts) > 2 {
			return t.official.resources[parts[2][strings.LastIndex(parts[2], "$")+1:]]
		}
	}
	return t.official.resources["pulumi:providers:"+t.official.name]
}

// propertyBags returns a message's inputs and outputs, old and new.
func propertyBags(message proto.Message) []*structpb.Struct {
	var bags []*structpb.Struct
	message.ProtoReflect().Range(func(_ protoreflect.FieldDescriptor, value protoreflect.Value) bool {
		if nested, ok := value.Interface().(protoreflect.Message); ok {
			if bag, ok := nested.Interface().(*structpb.Struct); ok {
				bags = append(bags, bag)
			}
		}
		return true
	})
	return bags
}

func mapAll(paths []string, translate func(string) string) {
	for i, path := range paths {
		paths[i] = translate(path)
	}
}
