package kubelet_test

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/node"
)

func differing(config node.KubeletConfig) []node.Expected {
	return slices.DeleteFunc(slices.Clone(config.Expected), func(e node.Expected) bool { return !e.Differs })
}

func TestEachDifferenceIsCuredByItsEdits(t *testing.T) {
	const wanted = `maxPods: 58
kubeReserved: {cpu: 1, memory: 1024Mi}
evictionHard: {memory.available: 200Mi}
clusterDNS: [10.0.0.2]
authentication: {webhook: {cacheTTL: 60s}}
featureGates: {MemoryQoS: true}
syncFrequency: 0s
`
	x, err := kubelet.ParseExpectation("/wanted", []byte(wanted))
	if err != nil {
		t.Fatal(err)
	}
	for name, test := range map[string]struct {
		setup
		differences int
	}{
		"nothing written": {setup{}, 7},
		"block":           {setup{main: "maxPods: 17\nkubeReserved:\n  memory: 1Gi\nclusterDNS:\n- a\n- b\nauthentication:\n  anonymous:\n    enabled: false\nsyncFrequency: 9s\n"}, 7},
		"flow":            {setup{main: "kubeReserved: {}\nclusterDNS: [a] # old\nfeatureGates:\nevictionHard: {pid.available: 9%}\n"}, 7},
		"JSON":            {setup{files: tree{"/c": "{\n" + jsonHeader + ",\n\"kubeReserved\": {\n  \"cpu\": \"1000m\"\n}\n}\n"}}, 6},
		"flags":           {setup{flags: "--max-pods=17 --kube-reserved=memory=2Gi --eviction-hard=memory.available<1Gi --cluster-dns=a"}, 7},
		"drop-in":         {setup{main: "maxPods: 58\n", dropIns: []string{"maxPods: 9\n"}}, 7},
	} {
		t.Run(name, func(t *testing.T) {
			test.minor, test.expect = 34, x
			files := test.write(t)
			before := test.resolveIn(t, files).Settings["evictionHard.nodefs.available"].String()
			for left := test.differences; ; left-- {
				config := test.resolveIn(t, files)
				found := differing(config)
				if len(found) != left || len(config.Problems) > 0 {
					t.Fatalf("want %d differences, got %+v and %v", left, found, config.Problems)
				}
				if left == 0 {
					if after := config.Settings["evictionHard.nodefs.available"].String(); after != before {
						t.Errorf("another threshold went from %q to %q", before, after)
					}
					return
				}
				files, _ = apply(t, files, found[0].Remedy)
			}
		})
	}
}

func TestASecretIsComparedButNotShown(t *testing.T) {
	x, _ := kubelet.ParseExpectation("/wanted", []byte("staticPodURL: "+secret+"\n"))
	for url, want := range map[string]int{secret: 0, secret + "2": 1} {
		found := differing(setup{minor: 34, main: "staticPodURL: " + url + "\n", expect: x}.resolve(t))
		if len(found) != want {
			t.Fatalf("got %+v", found)
		}
		for _, e := range found {
			if e.Value != node.Hidden || len(e.Remedy.Edits) > 0 || e.Remedy.File != "/c" || strings.Contains(e.Remedy.Advice, secret) {
				t.Errorf("got %+v", e)
			}
		}
	}
}

func TestAValueThatIsNotReadDoesNotDiffer(t *testing.T) {
	x, _ := kubelet.ParseExpectation("/wanted", []byte("staticPodURLHeader: {Accept: [a]}\n"))
	got := setup{minor: 34, flags: "--manifest-url-header=Accept:a", expect: x}.resolve(t).Expected
	if len(got) != 1 || got[0].Differs || got[0].Actual.Known() {
		t.Errorf("got %+v", got)
	}
}

func TestABadExpectationIsRefused(t *testing.T) {
	for content, says := range map[string]string{
		"":                          "/wanted: the file is empty",
		"maxPods: [":                "not valid YAML",
		"maxPod: 5":                 "/wanted:1: the kubelet has no such key: it is spelled maxPods",
		"port: 1\nnodeGroups: [a]":  "/wanted:2: KubeletConfiguration has no key nodeGroups",
		"extra: {kubeReserved: {}}": "/wanted:1: it is indented under another key",
		"kind: ClusterConfig":       "holds no setting of the kubelet",
		userData():                  "no part of it has spec.kubelet.config",
		userData("["):               "/wanted:12: this part is not valid YAML",
		strings.TrimSuffix(userData("{maxPods: 5}"), "--//--\n"): "check its boundary lines",
		"maxPods: many":                       "maxPods must be a number",
		"port: 1\n---\nmaxPods: 5":            "/wanted:3: these settings differ from those at line 1",
		"maxPods:":                            "/wanted:1: maxPods has no value",
		"evictionHard:\nnodefs.available: 5%": "/wanted:2: the kubelet reads it only as nodefs.available, indented under evictionHard",
		"kind: KubeletConfiguration":          "holds no setting",
	} {
		if _, err := kubelet.ParseExpectation("/wanted", []byte(content)); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("%q: got %v, want %s", content, err, says)
		}
	}
}

// userData has a script, and then a NodeConfig for each of the kubelet's configs.
func userData(configs ...string) string {
	text := "MIME-Version: 1.0\nContent-Type: multipart/mixed; boundary=\"//\"\n\n--//\nContent-Type: text/x-shellscript\n\n#!/bin/sh\necho a: b: c\n"
	for _, config := range configs {
		text += "--//\nContent-Type: application/node.eks.aws\n\n---\nspec: {kubelet: {config: " + config + "}}\n"
	}
	return text + "--//--\n"
}

func TestNodeConfigsOfUserDataAreMerged(t *testing.T) {
	x, err := kubelet.ParseExpectation("/wanted", []byte(userData(
		"{kubeReserved: {cpu: 1m, memory: 1Mi}, clusterDNS: [a, b]}", "{kubeReserved: {cpu: 2m}, clusterDNS: [c]}")))
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for _, e := range (setup{minor: 34, expect: x}).resolve(t).Expected {
		got[e.Key] += e.Value
	}
	if want := (map[string]string{"kubeReserved.cpu": "2m", "kubeReserved.memory": "1Mi", "clusterDNS": "[c]"}); !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheKubeletsPartOfAnotherToolsFile(t *testing.T) {
	for name, test := range map[string]struct {
		content string
		line    int
	}{
		"configz":   {`{"kubeletconfig": {"maxPods": 58, "tlsCertFile": "/var/lib/kubelet/pki/kubelet.crt", "clusterDNS": null}}`, 1},
		"kubeadm":   {"kind: InitConfiguration\n---\nkind: KubeletConfiguration\nmaxPods: 58\n---\nkind: KubeProxyConfiguration\n", 4},
		"ConfigMap": {"kind: ConfigMap\ndata:\n  kubelet: |\n    kind: KubeletConfiguration\n    maxPods: 58\n", 5},
		"eksctl":    {"kind: ClusterConfig\nnodeGroups:\n- name: a\n- kubeletExtraConfig: {maxPods: 58}\n- kubeletExtraConfig: {maxPods: 58}\n", 4},
		"nodeadm":   {"---\nkind: NodeConfig\nspec:\n  kubelet:\n    config:\n      maxPods: 58\n", 6},
		"eksctl with nodeadm": {"kind: ClusterConfig\nmanagedNodeGroups:\n- overrideBootstrapCommand: |\n    #!/bin/sh\n    true\n" +
			"- overrideBootstrapCommand: |\n    spec:\n      kubelet: {config: {maxPods: 58}}\n", 8},
		"user data":              {userData("{maxPods: 9, logging: {format: text}}", "{maxPods: 58, logging: {verbosity: 0}}"), 18},
		"user data from Windows": {strings.ReplaceAll(userData("{maxPods: 58}"), "\n", "\r\n"), 13},
		"OpenShift's Template":   {"kind: Template\nobjects:\n- spec:\n    kubeletConfig: {maxPods: 58}\n", 4},
		"OpenShift":              {"kind: KubeletConfig\nspec:\n  kubeletConfig:\n    maxPods: 58\n", 4},
	} {
		x, err := kubelet.ParseExpectation("/wanted", []byte(test.content))
		if err != nil {
			t.Errorf("%s: %v", name, err)
			continue
		}
		stock := setup{minor: 34, expect: x}
		if found := differing(stock.resolveIn(t, stock.write(t))); len(found) != 1 || found[0].Key != "maxPods" || found[0].Place.Line != test.line {
			t.Errorf("%s: want maxPods at line %d alone, got %+v", name, test.line, found)
		}
	}
}
