package kubelet_test

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const secret = "hunter2"

func TestRefusals(t *testing.T) {
	const flags, line3 = "/flags:1", "/c:3"
	swap := func(behavior string) string { return "memorySwap: {swapBehavior: " + behavior + "}\n" }
	for says, test := range map[string]struct {
		setup
		place string
		cured bool // by the remedy's edits
	}{
		"failSwapOn must be true or false": {setup{minor: 30, main: "failSwapOn: \"false\"\n"}, line3, true},
		"cgroupDriver must be a string":    {setup{minor: 30, main: "cgroupDriver: [" + secret + "]\n"}, line3, false},
		"maxPods must be a number":         {setup{minor: 30, main: "maxPods: " + secret + "\n"}, line3, false},
		"each value of kubeReserved":       {setup{minor: 30, main: "kubeReserved: {cpu: 1}\n"}, line3, true},
		"must be a duration":               {setup{minor: 30, main: "syncFrequency: 60\n"}, line3, false},
		"UnlimitedSwap was removed":        {setup{minor: 30, main: swap("UnlimitedSwap")}, line3, true},
		"LimitedSwap needs cgroup v2":      {setup{minor: 30, main: swap("LimitedSwap"), v1: true}, line3, true},
		"NodeSwap is off":                  {setup{minor: 29, main: swap("LimitedSwap")}, line3, true},
		"takes only LimitedSwap or NoSwap": {setup{minor: 30, main: swap("limitedswap")}, line3, true},
		"NodeSwap is locked":               {setup{minor: 34, main: "featureGates:\n  NodeSwap: false\n"}, "/c:4", true},
		"locked to true":                   {setup{minor: 34, main: "featureGates: {NodeSwap: false}\n", flags: "--feature-gates=NodeSwap=true"}, line3, true},
		"cannot be the last":               {setup{minor: 23, flags: "--logtostderr"}, flags, true},
		"FromCRI is locked":                {setup{minor: 34, flags: "--feature-gates=A=true,KubeletCgroupDriverFromCRI=false"}, flags, true},
		"no feature gate NodeSwap":         {setup{minor: 21, flags: "--feature-gates=NodeSwap=true"}, flags, false},
		"Name=true":                        {setup{minor: 30, flags: "--feature-gates=" + secret}, flags, false},
		"1.24 with dockershim":             {setup{minor: 35, flags: "--network-plugin=cni -v 2 --pod-infra-container-image " + secret}, flags, true},
		"docker needs dockershim":          {setup{minor: 24, flags: "--container-runtime=docker"}, flags, false},
		"dockershim, the old default":      {setup{minor: 24}, unitPath + ":4", false},
		"1.27, after dockershim":           {setup{minor: 27, flags: "--container-runtime=remote"}, flags, true},
		"dockershim needs the cgroup":      {setup{minor: 23, main: "cgroupDriver: Systemd\n"}, line3, true},
		"added in 1.31":                    {setup{minor: 30, flags: "--fail-cgroupv1=false"}, flags, true},
		`"false" is an unexpected`:         {setup{minor: 30, flags: "--fail-swap-on false"}, flags, true},
		"neither a flag":                   {setup{minor: 30, flags: "--node-ip=a " + secret}, flags, false},
		"--fail-swap-on must be":           {setup{minor: 30, flags: "--fail-swap-on=no"}, flags, false},
		"lacks its value":                  {setup{minor: 30, flags: "--node-ip"}, flags, true},
		"two dashes":                       {setup{minor: 30, flags: "-cgroup-driver=systemd"}, flags, false},
		"spelled --cgroup-driver":          {setup{minor: 30, flags: "--cgroupDriver=systemd"}, flags, false},
		"cgroupsPerQOS is false":           {setup{minor: 30, main: "cgroupsPerQOS: false\n"}, line3, false},
		"kubeReservedCgroup is not set":    {setup{minor: 30, main: "enforceNodeAllocatable: [kube-reserved]\n"}, line3, false},
		"cgroupRoot is not":                {setup{minor: 30, main: "systemCgroups: /system\n"}, line3, true},
		"cannot go together":               {setup{minor: 30, main: "reservedSystemCPUs: \"0\"\nkubeReservedCgroup: /k\n"}, line3, false},
		"podLogsDir must be":               {setup{minor: 30, main: "podLogsDir: /logs/\n"}, line3, false},
		"memory.available is banana":       {setup{minor: 34, main: "evictionHard: {memory.available: banana}\n"}, line3, false},
		"no such eviction signal":          {setup{minor: 34, flags: "--eviction-hard=memory.free<1Gi"}, flags, false},
		"has no period for it":             {setup{minor: 34, main: "evictionSoft: {memory.available: 1Gi}\n"}, line3, false},
		"1GB, which is not an amount":      {setup{minor: 34, main: "kubeReserved: {memory: 1GB}\n"}, line3, false},
		"must be NAME=VALUE":               {setup{minor: 34, flags: "--kube-reserved=" + secret}, flags, false},
		"--max-pods must be a number":      {setup{minor: 34, flags: "--max-pods=" + secret}, flags, false},
		"whole and fits an int32":          {setup{minor: 34, main: "maxPods: \"58\"\n"}, line3, true},
		"above the most of 100":            {setup{minor: 34, main: "imageGCHighThresholdPercent: 101\n"}, line3, false},
		"must be above imageGCLow":         {setup{minor: 34, main: "imageGCHighThresholdPercent: 80\n"}, line3, false},
		"one of none, static":              {setup{minor: 34, main: "cpuManagerPolicy: None\n"}, line3, false},
		"needs some CPU":                   {setup{minor: 34, main: "cpuManagerPolicy: static\n"}, line3, false},
		"gate CustomCPUCFSQuotaPeriod":     {setup{minor: 30, main: "cpuCFSQuotaPeriod: 50ms\n"}, line3, false},
		"may not be the root cgroup":       {setup{minor: 30, main: "systemCgroups: /\ncgroupRoot: /\n"}, line3, false},
		"may not be false on cgroup v1":    {setup{minor: 34, main: "singleProcessOOMKill: false\n", v1: true}, line3, true},
		"together with kube-reserved":      {setup{minor: 34, main: "enforceNodeAllocatable: [kube-reserved, kube-reserved-compressible]\nkubeReservedCgroup: /k\n"}, line3, false},
		"no longer has the feature gate":   {setup{minor: 34, flags: "--feature-gates=TTLAfterFinished=true"}, flags, false},
		"it is spelled NodeSwap":           {setup{minor: 34, flags: "--feature-gates=nodeswap=true"}, flags, false},
		"with an amount of 0":              {setup{minor: 34, main: "reservedMemory: [{limits: {memory: 0}}]\n"}, line3, false},
		"neither memory nor huge pages":    {setup{minor: 34, flags: "--reserved-memory=0:cpu=1"}, flags, false},
		"NUMA node 0, twice":               {setup{minor: 34, flags: "--reserved-memory=0:memory=1Mi;0:memory=2Mi"}, flags, false},
		"is repeated":                      {setup{minor: 30, dropIns: []string{"a: 1\na: 2\n"}}, "/d/1.conf:4", false},
		"/gone does not exist":             {setup{minor: 30, flags: "--config-dir=/gone"}, flags, false},
		"DROPIN_DIR_ALPHA":                 {setup{minor: 29, dropIns: []string{""}, files: tree{unitPath: unit + "Environment=\n"}}, flags, false},
	} {
		t.Run(says, func(t *testing.T) {
			files := test.write(t)
			config := test.resolveIn(t, files)
			if len(config.Problems) != 1 || strings.Contains(fmt.Sprintf("%+v", config.Problems), secret) {
				t.Fatalf("got %+v", config.Problems)
			}
			got := config.Problems[0]
			if got.Kind != node.Refused || got.Place.String() != test.place || !strings.Contains(got.Message, says) || got.Remedy.Advice == "" {
				t.Errorf("got %v (kind %d), advice %q", got, got.Kind, got.Remedy.Advice)
			}
			if len(got.Remedy.Edits) == 0 && got.Remedy.File == "" {
				t.Errorf("%+v names no file", got.Remedy)
			}
			after, _ := apply(t, files, got.Remedy)
			if left := test.resolveIn(t, after).Problems; test.cured != (len(left) == 0) {
				t.Errorf("after %+v, the problems are %v", got.Remedy, left)
			}
		})
	}
}

func TestAFileThatCannotBeUsedGivesNoDefault(t *testing.T) {
	bomb := header + "a0: &a0 {x: y}\n"
	for i := 1; i < 40; i++ {
		bomb += fmt.Sprintf("a%d: &a%d {l: *a%d, r: *a%[3]d, <<: [*a%[3]d, *a%[3]d]}\n", i, i, i-1)
	}
	for name, test := range map[string]struct {
		content string
		kind    node.ProblemKind
		line    int
	}{
		"missing":        {header, node.Absent, 0},
		"link out":       {"-> /nowhere", node.Unreadable, 0},
		"too large":      {header + strings.Repeat("#", host.MaxConfigBytes), node.Unreadable, 0},
		"alias bomb":     {bomb, node.Unreadable, 0},
		"long aliases":   {header + "a: &a [" + strings.Repeat("b,", 9000) + "]\n" + strings.Repeat("enforceNodeAllocatable: *a\n", 9000), node.Unreadable, 0},
		"alias loop":     {header + "a: &a {b: *a}\n", node.Unreadable, 0},
		"deep":           {"{" + jsonHeader + strings.Repeat(`, "a": {"b": 1`, 5000) + strings.Repeat("}", 5001), node.Unreadable, 0},
		"empty":          {"", node.Refused, 0},
		"tab":            {header + "a:\n\tb: " + secret + "\n", node.Refused, 4},
		"indentation":    {header + "a: b\n  c: " + secret + "\n", node.Refused, 4},
		"half indented":  {header + "a:\n  b: 1\n  c: 2\n d: 3\ne: 4\n", node.Refused, 6},
		"unknown anchor": {header + "a: *" + secret + "\n", node.Refused, 3},
		"trailing comma": {"{\n" + jsonHeader + ",\n}\n", node.Refused, 3},
		"no apiVersion":  {"kind: KubeletConfiguration\n", node.Refused, 0},
		"another kind":   {strings.Replace(header, "KubeletConfiguration", secret, 1), node.Refused, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := setup{minor: 32, flags: "--fail-swap-on=false", files: tree{"/c": test.content}}
			files := s.write(t)
			if test.kind == node.Absent {
				located, err := files.Locate("/c")
				if err = errors.Join(err, os.Remove(located)); err != nil {
					t.Fatal(err)
				}
			}
			config := s.resolveIn(t, files)
			if len(config.Problems) != 1 || config.Problems[0].Kind != test.kind || config.Problems[0].Place != (node.Place{Path: "/c", Line: test.line}) {
				t.Errorf("got %v", config.Problems)
			}
			for key, got := range settings(config) {
				if (got == "unknown") == (key == "failSwap" || key == "shim") {
					t.Errorf("%s is %s", key, got)
				}
			}
			if strings.Contains(fmt.Sprintf("%#v", config), secret) {
				t.Errorf("the secret is in %+v", config)
			}
		})
	}
}

func TestANodeThatHasNotJoinedIsNotRefused(t *testing.T) {
	for _, s := range []setup{{minor: 25, flags: "--config=/gone"}, {minor: 32, flags: "--config=/gone --config-dir=/gone.d"}} {
		if problems := s.resolve(t).Problems; len(problems) != 1 || problems[0].Kind != node.Absent {
			t.Errorf("1.%d: got %v", s.minor, problems)
		}
	}
}

func TestABrokenDropInHidesOnlyWhatNoLaterOneSets(t *testing.T) {
	got := settings(setup{minor: 32, main: "failSwapOn: false\n", dropIns: []string{"[", systemd}}.resolve(t))
	if got["driver"] != "systemd file /d/2.conf:3" || got["failSwap"] != "unknown" {
		t.Errorf("got %v", got)
	}
}

func TestASwallowedSecretIsNotShown(t *testing.T) {
	config := setup{minor: 30, main: "cgroupDriver: systemd\n  " + secret + "\n", flags: "--cgroup-driver --token=" + secret}.resolve(t)
	if shown := fmt.Sprintf("%#v %v", config.Driver, config.SetDriver[node.Systemd].Advice); len(config.Driver.Ignored) != 2 || strings.Contains(shown, secret) {
		t.Errorf("got %s", shown)
	}
}
