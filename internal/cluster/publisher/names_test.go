package publisher

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
)

func readDeployed(t *testing.T, name string) []byte {
	t.Helper()
	content, err := os.ReadFile("../../../deploy/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return content
}

func TestConditionsAreThoseOfNodeProblemDetector(t *testing.T) {
	var plugin struct {
		Conditions []struct{ Type, Reason string }
		Rules      []struct {
			Reason string
			Args   []string
		}
	}
	if err := json.Unmarshal(readDeployed(t, "node-problem-detector/cgdoctor.json"), &plugin); err != nil {
		t.Fatal(err)
	}
	if len(plugin.Conditions) != len(areas) {
		t.Fatalf("it has the conditions %v", plugin.Conditions)
	}
	for i, a := range areas {
		condition, rule := plugin.Conditions[i], plugin.Rules[i]
		if condition.Type != string(a.condition) || condition.Reason != a.healthyReason || rule.Reason != a.faultReason || rule.Args[len(rule.Args)-1] != a.name {
			t.Errorf("%+v differs from %+v and %+v", a, condition, rule)
		}
	}
}

func TestAdmissionPolicyListsTheConditions(t *testing.T) {
	list := "['" + strings.Join(conditionTypes(), "', '") + "']"
	if !strings.Contains(string(readDeployed(t, "helm/cgdoctor/templates/publisher-policy.yaml")), list) {
		t.Errorf("the policy lacks %s", list)
	}
}
