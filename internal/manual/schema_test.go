package manual_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/collector/report"
	"github.com/cgdoctor/cgdoctor/internal/manual"
)

const (
	schemaFile = "docs/report.schema.json"
	module     = "github.com/cgdoctor/cgdoctor/"
)

// object is a schema, or any other JSON object.
type object = map[string]any

// The schema's fields and enumerations are generated from the Go types. Its
// descriptions and other constraints are written by hand, and are kept.
func TestManualSchemaMatchesTheReport(t *testing.T) {
	var root object
	if err := json.Unmarshal([]byte(manual.Read(t, schemaFile)), &root); err != nil {
		t.Fatal(err)
	}
	schemaUpdater{t: t, definitions: child(root, "$defs")}.update(root, reflect.TypeFor[report.Overview]())
	text, err := json.MarshalIndent(root, "", "  ")
	if err != nil {
		t.Fatal(err)
	}
	manual.ExpectFile(t, schemaFile, string(text)+"\n")
}

// child returns the object under a key, and adds it if there is none.
func child(parent object, key string) object {
	if parent[key] == nil {
		parent[key] = object{}
	}
	return parent[key].(object)
}

type schemaUpdater struct {
	t           *testing.T
	definitions object
}

// update makes a schema describe a Go type.
func (u schemaUpdater) update(schema object, goType reflect.Type) {
	if reference, isShared := schema["$ref"].(string); isShared {
		schema = child(u.definitions, strings.TrimPrefix(reference, "#/$defs/"))
	}
	if goType.Kind() == reflect.Pointer {
		goType = goType.Elem()
	}
	switch kind := goType.Kind(); {
	case goType == reflect.TypeFor[time.Time]():
		u.setType(schema, "string")
		schema["format"] = "date-time"
	case goType.Implements(reflect.TypeFor[json.Marshaler]()):
		u.t.Errorf("%s writes its own JSON, and needs a case here", goType)
	case kind == reflect.Struct:
		u.setType(schema, "object")
		u.updateFields(schema, goType)
	case kind == reflect.Slice:
		u.setType(schema, "array")
		u.update(child(schema, "items"), goType.Elem())
	case kind == reflect.String:
		u.setType(schema, "string")
		// Each release adds findings, so their ids are not enumerated.
		directory, isOurs := strings.CutPrefix(goType.PkgPath(), module)
		if isOurs && goType != reflect.TypeFor[report.FindingID]() {
			schema["enum"] = constants(u.t, directory, goType.Name())
		}
	case kind == reflect.Bool:
		u.setType(schema, "boolean")
	case reflect.Int <= kind && kind <= reflect.Uint64:
		u.setType(schema, "integer")
	default:
		u.t.Errorf("%s needs a case here", goType)
	}
}

// setType keeps a type that was written by hand to allow null too.
func (schemaUpdater) setType(schema object, name string) {
	if types, _ := schema["type"].([]any); !slices.Contains(types, any(name)) {
		schema["type"] = name
	}
}

func (u schemaUpdater) updateFields(schema object, goType reflect.Type) {
	old := child(schema, "properties")
	properties := object{}
	for _, field := range reflect.VisibleFields(goType) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name == "" || name == "-" {
			continue
		}
		property := child(old, name)
		u.update(property, field.Type)
		if values := u.valuesOfPlainString(goType, name); values != nil {
			property["enum"] = values
		}
		properties[name] = property
	}
	schema["properties"] = properties
}

// valuesOfPlainString enumerates the fields whose Go type, string, does not show their values.
func (u schemaUpdater) valuesOfPlainString(owner reflect.Type, field string) []string {
	switch {
	case field == "area", field == "only":
		return constants(u.t, "internal/node", "Area")
	case field == "name" && owner == reflect.TypeFor[report.Program]():
		return constants(u.t, "internal/node", "RuntimeName")
	}
	return nil
}
