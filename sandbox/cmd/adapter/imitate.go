package main

import (
	"maps"
	"slices"

	rpc "github.com/pulumi/pulumi/sdk/v3/proto/go"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"
)

// defaultsKey is the input in which the official plugins list the inputs that they filled in.
const defaultsKey = "__defaults"

// imitate adds what the official plugins do and the dynamic bridge does not. It prepares the request,
// and returns the step that completes the response.
func (t *translator) imitate(r resource, request, response proto.Message) (finish func()) {
	if configure, ok := request.(*rpc.ConfigureRequest); ok {
		t.rememberDefaultTags(configure.GetArgs())
	}
	if r.terraform == "" {
		return func() {}
	}
	switch request := request.(type) {
	case *rpc.CheckRequest:
		return t.imitateCheck(r, request, response.(*rpc.CheckResponse))
	case *rpc.DiffRequest:
		deleteFirst := r.deleteFirst || explicitlyNamed(request.News)
		dropDerivedInputs(request.News)
		return func() {
			diff := response.(*rpc.DiffResponse)
			diff.DeleteBeforeReplace = deleteFirst && len(diff.Replaces) > 0
		}
	case *rpc.ReadRequest:
		// The official plugin reads by the request's ID. The bridge looks for it in the state.
		if state, key := request.Properties.GetFields(), r.bridgeName()+"Id"; len(state) > 0 && state[key] == nil {
			state[key] = structpb.NewStringValue(request.Id)
		}
		defaults := request.Inputs.GetFields()[defaultsKey]
		return func() {
			inputs := response.(*rpc.ReadResponse).Inputs.GetFields()
			// The bridge offers Terraform's "id" as an input, under this name.
			delete(inputs, r.bridgeName()+"Id")
			if defaults != nil && inputs != nil {
				inputs[defaultsKey] = defaults
			}
		}
	case *rpc.CreateRequest:
		dropDerivedInputs(request.Properties)
	case *rpc.UpdateRequest:
		dropDerivedInputs(request.News)
	}
	return func() {}
}

func (t *translator) imitateCheck(r resource, request *rpc.CheckRequest, response *rpc.CheckResponse) (finish func()) {
	if request.News.GetFields() == nil {
		request.News = &structpb.Struct{Fields: map[string]*structpb.Value{}}
	}
	news := request.News.Fields
	dropDerivedInputs(request.News)
	if r.tagged {
		t.mergeDefaultTags(news)
	}
	// A generated name is kept from one update to the next, but a name that the program has dropped is not.
	if explicitlyNamed(request.Olds) {
		delete(request.Olds.Fields, "name")
	}
	prefixed := news["name"] == nil && news["namePrefix"] != nil
	if prefixed {
		// The bridge does not know that the two conflict, and would generate a name.
		news["name"] = structpb.NewNullValue()
	}
	unnamed := news["name"] == nil

	return func() {
		inputs := response.Inputs.GetFields()
		if inputs == nil {
			return
		}
		if prefixed {
			delete(inputs, "name")
		}
		inputs[defaultsKey] = listOf()
		if unnamed && inputs["name"] != nil {
			inputs[defaultsKey] = listOf(structpb.NewStringValue("name"))
		}
		if r.tagged && inputs["tags"] != nil {
			inputs["tagsAll"] = inputs["tags"]
		}
	}
}

func explicitlyNamed(inputs *structpb.Struct) bool {
	fields := inputs.GetFields()
	return fields["name"] != nil && fields[defaultsKey] != nil &&
		!slices.ContainsFunc(fields[defaultsKey].GetListValue().GetValues(), func(key *structpb.Value) bool {
			return key.GetStringValue() == "name"
		})
}

func dropDerivedInputs(inputs *structpb.Struct) {
	delete(inputs.GetFields(), defaultsKey)
	delete(inputs.GetFields(), "tagsAll")
}

func (t *translator) rememberDefaultTags(settings *structpb.Struct) {
	setting := settings.GetFields()["defaultTags"]
	if setting == nil {
		return
	}
	setting = proto.CloneOf(reveal(setting))
	onlyElement.toBridge(setting)
	for _, block := range setting.GetListValue().GetValues() {
		t.defaultTags.Store(reveal(block.GetStructValue().GetFields()["tags"]).GetStructValue())
	}
}

func (t *translator) mergeDefaultTags(inputs map[string]*structpb.Value) {
	own := reveal(inputs["tags"])
	if own.GetStringValue() == unknownValue {
		return
	}
	merged := &structpb.Struct{Fields: map[string]*structpb.Value{}}
	maps.Copy(merged.Fields, t.defaultTags.Load().GetFields())
	maps.Copy(merged.Fields, own.GetStructValue().GetFields())
	switch {
	case len(merged.Fields) == 0:
		delete(inputs, "tags")
	case own == nil:
		inputs["tags"] = structpb.NewStructValue(merged)
	default:
		own.Kind = structpb.NewStructValue(merged).Kind
	}
}
