//go:build lab && labfull

package lab

import (
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/cgdoctor/cgdoctor/internal/config/kubelet"
	"github.com/cgdoctor/cgdoctor/internal/config/kubelet/table"
	model "github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
	"github.com/cgdoctor/cgdoctor/internal/source/host/hosttest"
	"github.com/cgdoctor/cgdoctor/lab/internal/artifact"
	"github.com/cgdoctor/cgdoctor/lab/internal/kubelettable"
	"github.com/cgdoctor/cgdoctor/lab/internal/node"
)

// startsEach gives a little over 10,000 values for three kubelets.
const startsEach = 15

// configzOwn are filled in by the kubelet after it has read its settings.
var configzOwn = []string{"tlsCertFile", "tlsPrivateKeyFile"}

// oddSetups are main files, or flags, on the edge of what a kubelet accepts. They take turns among the versions.
var oddSetups = []string{
	"evictionHard: {memory.available: banana}", "evictionHard: {memory.availible: 1Gi}", `evictionHard: {pid.available: "0"}`,
	"evictionSoft: {memory.available: 1Gi}", "evictionMinimumReclaim: {nodefs.available: 0%}", "kubeReserved: {memory: 1GB}",
	"systemReserved: {disk: 1Gi}", "kubeReserved: {memory: Mi, cpu: .5}", "qosReserved: {memory: 1Gi}", "maxPods: 1.5",
	"maxPods: 1e2", "maxPods: 3000000000", "imageGCHighThresholdPercent: 80", "cpuManagerPolicy: None",
	"cpuManagerPolicy: static", "memoryManagerPolicy: none", "cpuCFSQuotaPeriod: 50ms", "syncFrequency:",
	"containerLogMaxSize: 10MB", "containerLogMaxFiles: 1", "shutdownGracePeriodCriticalPods: 10s", "tlsMinVersion: TLS12",
	"reservedSystemCPUs: one", "featureGates: {nodeswap: true}", "featureGates: {TTLAfterFinished: true}",
	"--address=localhost", "maxParallelImagePulls: 3", "maxParallelImagePulls: 3\nserializeImagePulls: true",
	"systemReservedCgroup: /a\nenforceNodeAllocatable: [system-reserved, system-reserved-compressible]",
	"featureGates: {KubeletCrashLoopBackOffMax: true, KubeletEnsureSecretPulledImages: true}",
	"mergeDefaultEvictionSettings: true\nevictionHard: {memory.available: 1Mi}", "logging: [text]",
	"--max-pods=many", "--kube-reserved=memory", "--eviction-hard=memory.available=1Gi", "--register-with-taints=a=b",
	"--event-qps=0", "--feature-gates=AllBeta=false",
}

type configzSetup struct {
	node.KubeletStart
	version model.Version
	folder  string
}

// TestDifferentialConfigz compares every setting that package kubelet resolves
// from generated files, drop-ins and flags with the real kubelet's /configz.
func TestDifferentialConfigz(t *testing.T) {
	files, programs := map[string]string{}, map[string]string{}
	var setups []*configzSetup
	releases := []string{artifact.Kubelet123, artifact.Kubelet130, artifact.Kubelet134}
	for turn, release := range releases {
		version, _ := model.ParseVersion(release)
		program := "/opt/kubelet-" + release
		programs[program] = artifact.Kubelet(t, release)
		help := artifact.Run(t, nil, programs[program], "--help")
		generator := kubelettable.Generator{Random: rand.New(rand.NewPCG(12, uint64(turn))), Minor: version.Minor} //nolint:gosec // repeatable on purpose
		add := func() *configzSetup {
			setups = append(setups, newConfigzSetup(program, version, len(setups)))
			return setups[len(setups)-1]
		}
		for range startsEach {
			add().generate(generator, help, files)
		}
		for i, odd := range oddSetups {
			if needsNewest := strings.Contains(odd, "compressible") || strings.Contains(odd, "BackOff"); needsNewest {
				i = len(releases) - 1
			}
			if i%len(releases) == turn {
				add().withOdd(odd, files)
			}
		}
	}
	askOnce(t, programs, files, setups)

	onHost, tally := hosttest.Files(t, files), map[string]int{}
	for _, setup := range setups {
		launch := model.Launch{Args: model.Words(setup.Args...)}
		config := kubelet.Resolve(onHost, launch, setup.version, model.Platform{CgroupV2: true, Systemd: true})
		if faults := append(setup.compare(config, tally), setup.expectOwn(onHost)...); len(faults) > 0 {
			t.Errorf("%s %s\n%s", setup.version, setup.folder, strings.Join(faults, "\n"))
			t.Logf("%q\n%s", setup.Args, filesNamed(files, setup.folder))
		}
	}
	t.Logf("%d starts: %v", len(setups), tally)
	if tally["values"] < 10_000 {
		t.Errorf("only %d values were compared", tally["values"])
	}
}

func newConfigzSetup(program string, version model.Version, number int) *configzSetup {
	s := &configzSetup{version: version, folder: fmt.Sprintf("/opt/setups/%03d", number)}
	s.Port, s.Args = "10250", []string{
		program, "--container-runtime-endpoint=unix://" + node.ContainerdSocket,
		"--anonymous-auth", "--authentication-token-webhook=false", "--authorization-mode=AlwaysAllow",
	}
	if !version.AtLeast(1, 24) {
		s.Args = append(s.Args, "--container-runtime=remote")
	}
	return s
}

func (s *configzSetup) generate(g kubelettable.Generator, help string, files map[string]string) {
	if g.Random.IntN(8) > 0 {
		files[s.folder+"/config"] = g.File(0.2+0.7*g.Random.Float64(), false)
		s.Args = append(s.Args, "--config="+s.folder+"/config")
	}
	for i := range g.Random.IntN(4) {
		if s.version.AtLeast(1, 30) {
			files[fmt.Sprintf("%s/conf.d/%d.conf", s.folder, i)] = g.File(0.4, true)
			s.Args = append(s.Args, "--config-dir="+s.folder+"/conf.d")
		}
	}
	hasFlag := func(name string) bool { return name != "" && strings.Contains(help, " --"+name+" ") }
	s.Args = append(s.Args, g.Flags(0.5*g.Random.Float64(), hasFlag)...)
}

func (s *configzSetup) withOdd(odd string, files map[string]string) {
	if strings.HasPrefix(odd, "--") {
		s.Args = append(s.Args, odd)
		return
	}
	files[s.folder+"/config"] = kubeletHeader + odd + "\n"
	s.Args = append(s.Args, "--config="+s.folder+"/config")
}

// askOnce keeps the kubelets' answers, which depend on the setups alone. So a
// change of the resolver is judged again without a guest.
func askOnce(t *testing.T, programs, files map[string]string, setups []*configzSetup) {
	starts := make([]*node.KubeletStart, len(setups))
	recipe := []string{fmt.Sprint(programs, files)}
	for i, setup := range setups {
		starts[i], recipe = &setup.KubeletStart, append(recipe, fmt.Sprint(setup.Args))
	}
	dir := artifact.Cached(t, "kubelet-configz", recipe, func(dir string) {
		archive := archiveOf(t, files)
		ran := t.Run("guest", func(t *testing.T) {
			n := node.Boot(t, node.Spec{})
			for inGuest, onHost := range programs {
				n.CopyIn(t, onHost, inGuest)
			}
			n.CopyIn(t, archive, "/run/setups.tar")
			n.Run(t, "tar -xf /run/setups.tar -C /")
			n.StartContainerd(t, node.Systemd)
			n.AskKubelets(t, starts)
		})
		answers, err := json.Marshal(starts)
		if !ran || err != nil {
			t.Fatal("the kubelets were not all asked", err)
		}
		writeText(t, filepath.Join(dir, "answers"), string(answers))
	})
	answers, err := os.ReadFile(filepath.Join(dir, "answers"))
	if err == nil {
		err = json.Unmarshal(answers, &starts)
	}
	if err != nil {
		t.Fatal(err)
	}
}

var servedGate = regexp.MustCompile(`name="(\w+)",stage="\w*"\} (\d)`)

func (s *configzSetup) compare(config model.KubeletConfig, tally map[string]int) (faults []string) {
	if refused := s.Result.ExitCode != 0; refused != (len(config.Problems) > 0) {
		return []string{fmt.Sprintf("predicted %v, and the kubelet says %q", config.Problems, refusalIn(s.Result.Stderr))}
	} else if refused {
		tally["refusals"]++
		return nil
	}
	served, err := servedSettings(s.Result.Stdout)
	if err != nil {
		return []string{err.Error()}
	}
	keys := slices.Concat(config.Settings.Keys(), slices.Collect(maps.Keys(served)))
	for _, key := range slices.Compact(slices.Sorted(slices.Values(keys))) {
		setting, entry, _ := table.Find(key)
		onlyAFlag := !setting.Span.Has(s.version.Minor) && setting.Key != ""
		if slices.Contains(configzOwn, key) || onlyAFlag || setting.HasEntries() && entry == "" {
			continue
		}
		predicted, got := config.Settings.Get(key), served[key]
		if setting.Key == "featureGates" && predicted.From == model.FromDefault {
			predicted = model.Default("") // /configz lists only the gates that are written
		}
		switch tally["values"]++; {
		case setting.Key == "featureGates":
			tally["of them gates"]++
		case predicted.From == model.FromDefault:
			tally["of them defaults"]++
		}
		leftOut := got == "" && slices.Contains([]string{"0", "false", "[]"}, predicted.String())
		if !predicted.Is(got) && !leftOut {
			faults = append(faults, fmt.Sprintf("%s: predicted %q (%s), served %q", key, predicted, predicted.Source(), got))
		}
	}
	for _, match := range servedGate.FindAllStringSubmatch(s.Result.Stdout, -1) {
		tally["gates in /metrics"]++
		if gate := kubelet.Gate(config.Settings, match[1], s.version); !gate.Is(fmt.Sprint(match[2] == "1")) {
			faults = append(faults, fmt.Sprintf("gate %s: predicted %s, served %s", match[1], gate, match[2]))
		}
	}
	return faults
}

// expectOwn holds a kubelet that has started against its own /configz, as --expect does.
func (s *configzSetup) expectOwn(files *host.Files) (faults []string) {
	var served json.RawMessage
	if json.NewDecoder(strings.NewReader(s.Result.Stdout)).Decode(&served) != nil {
		return nil // compare reports that, unless the kubelet has refused to start
	}
	expectation, err := kubelet.ParseExpectation("configz", served)
	if err != nil {
		return []string{err.Error()}
	}
	launch := model.Launch{Args: model.Words(append(slices.Clone(s.Args), "--cert-dir=/opt/pki")...)} // as AskKubelets adds
	config := expectation.Resolve(files, launch, s.version, model.Platform{CgroupV2: true, Systemd: true})
	for _, expected := range config.Expected {
		if expected.Differs {
			faults = append(faults, fmt.Sprintf("--expect: %s is %q, and its /configz has %q", expected.Key, expected.Actual, expected.Value))
		}
	}
	return faults
}

// servedSettings spells /configz as cgdoctor spells settings.
func servedSettings(output string) (map[string]string, error) {
	var answer struct{ Kubeletconfig map[string]any }
	decoder := json.NewDecoder(strings.NewReader(output))
	decoder.UseNumber()
	if err := decoder.Decode(&answer); err != nil {
		return nil, fmt.Errorf("%w in %q", err, output)
	}
	served := map[string]string{}
	if answer.Kubeletconfig["staticPodURLHeader"] != nil {
		answer.Kubeletconfig["staticPodURLHeader"] = model.Hidden
	}
	if answer.Kubeletconfig["staticPodURL"] != nil {
		answer.Kubeletconfig["staticPodURL"] = model.Hidden
	}
	flattenServed(served, "", answer.Kubeletconfig)
	if count, err := json.Number(served["logging.flushFrequency"]).Int64(); err == nil {
		served["logging.flushFrequency"] = time.Duration(count).String()
	}
	return served, nil
}

func flattenServed(into map[string]string, prefix string, object map[string]any) {
	for key, value := range object {
		switch value := value.(type) {
		case nil:
		case map[string]any:
			flattenServed(into, prefix+key+".", value)
		case []any:
			for i, item := range value {
				if fields, isObject := item.(map[string]any); isObject {
					pairs := map[string]string{}
					flattenServed(pairs, "", fields)
					value[i] = "{" + strings.NewReplacer("map[", "", "]", "", ":", "=", " ", ",").Replace(fmt.Sprint(pairs)) + "}"
				}
			}
			into[prefix+key] = fmt.Sprint(value)
		default:
			into[prefix+key] = fmt.Sprint(value)
		}
	}
}
