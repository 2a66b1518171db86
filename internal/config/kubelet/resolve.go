// Package kubelet works out what a kubelet of a given version makes of its
// command line and files: each setting, where it comes from, what it overrides,
// and whether the kubelet would start at all.
package kubelet

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/cgdoctor/cgdoctor/internal/config/argv"
	"github.com/cgdoctor/cgdoctor/internal/config/kubelet/table"
	"github.com/cgdoctor/cgdoctor/internal/node"
	"github.com/cgdoctor/cgdoctor/internal/source/host"
)

const (
	oldestMinor = 18
	newestMinor = 37
)

// Newest is the latest kubelet whose rules are known. A newer one is treated as it.
var Newest = node.Version{Major: 1, Minor: newestMinor}

// resolver holds what is shared while the settings of one launch are resolved.
type resolver struct {
	files    *host.Files
	launch   node.Launch
	platform node.Platform
	// version is for messages, and minor for the rules.
	version node.Version
	minor   int

	// fields holds the table's settings by key, and the next three lead into it.
	fields              map[string]field
	groups              map[string]table.Span
	lowerKeys, flagKeys map[string]string

	line   argv.Line
	unused []unusedLine

	sources         []source
	hasMain         bool // there is a --config flag
	unjoined        bool // the --config file does not exist yet
	hasDropInFolder bool
	walked, guesses int

	outcomes map[string]outcome
	harmless map[string]bool
	problems []node.Problem
}

type unusedLine struct {
	line argv.Line
	why  string
}

func minorOf(version node.Version) int {
	if version.AtLeast(1, newestMinor) {
		return newestMinor
	}
	return max(version.Minor, oldestMinor)
}

func newResolver(version node.Version) *resolver {
	r := &resolver{
		version: version, minor: minorOf(version), outcomes: map[string]outcome{}, harmless: map[string]bool{},
		lowerKeys: map[string]string{}, flagKeys: map[string]string{},
	}
	r.fields = fieldsOf(r.minor)
	r.groups = groupsOf(r.fields)
	for key, f := range r.fields {
		r.lowerKeys[strings.ToLower(key)] = key
		if f.Flag != "" {
			r.flagKeys[f.Flag] = key
		}
	}
	return r
}

// Resolve returns the configuration that a kubelet gets from a launch, whose
// Args[0] is the program. A nil launch.Env means that the environment is not
// known. Flags among unused are listed as ignored, and change no value.
func Resolve(
	files *host.Files, launch node.Launch, version node.Version, platform node.Platform, unused ...argv.Unused,
) node.KubeletConfig {
	var none *Expectation
	return none.Resolve(files, launch, version, platform, unused...)
}

// Resolve is the function Resolve, which also holds the settings against x, unless that is nil.
func (x *Expectation) Resolve(
	files *host.Files, launch node.Launch, version node.Version, platform node.Platform, unused ...argv.Unused,
) node.KubeletConfig {
	r := newResolver(version)
	r.files, r.launch, r.platform = files, launch, platform
	r.line = argv.Scan(launch.Args[min(1, len(launch.Args)):], flagSyntax)
	for _, u := range unused {
		r.unused = append(r.unused, unusedLine{argv.Scan(u.Words, flagSyntax), u.Why})
	}
	r.checkFlags()
	r.line = withCurrentNames(r.line)
	r.checkFlagValues()
	r.rereadFlags()
	r.loadSources()
	r.checkTypes()
	r.checkGateNames()

	config := node.KubeletConfig{UnknownKeys: r.foreignKeys()}
	config.Endpoint, config.Dockershim = r.resolveRuntime()
	config.AsksRuntime = r.resolveGate(driverFromRuntime)
	r.resolveDriver(&config)
	r.resolveCgroups(&config)
	r.checkValues(!config.Dockershim.Is(false))

	failSwap := r.setting("failSwapOn")
	if config.FailSwapOn = settingOf[bool](failSwap); config.FailSwapOn.Is(true) {
		config.TolerateSwap = r.change(failSwap, false)
	}
	config.SwapBehavior, config.SwapPolicy = r.resolveSwap()
	r.resolvePaths(&config)
	config.NameOverride = r.resolveNameOverride()
	config.Excesses = r.checkMachine()

	config.Settings, config.Expected = r.allSettings(), r.compare(x)
	config.Harmless = slices.Sorted(maps.Keys(r.harmless))
	config.Problems = node.WithFiles(r.problems)
	return config
}

// resolvePaths starts at the kubelet's own folder what is still relative.
func (r *resolver) resolvePaths(config *node.KubeletConfig) {
	config.PodLogsDir = settingOf[string](r.setting("podLogsDir"))
	if name, known := config.PodLogsDir.Get(); known && name != r.absolute(name) {
		r.refuse(config.PodLogsDir.Place, "podLogsDir must be an absolute path in its shortest form").
			Remedy.Advice = "correct podLogsDir" + at(config.PodLogsDir.Place)
		config.PodLogsDir = config.PodLogsDir.With(r.absolute(name))
	}
	config.StaticPodPath = settingOf[string](r.setting("staticPodPath"))
	if name := config.StaticPodPath.Or(""); name != "" {
		config.StaticPodPath = config.StaticPodPath.With(r.absolute(name))
	}
	config.RootDir = node.Default(node.DefaultRootDir)
	if flag, ok := r.line.Last("root-dir"); ok && flag.Value != "" {
		config.RootDir = node.NewSetting(r.absolute(flag.Single()), node.FromFlag, flag.Place)
	}
}

// refuse records a reason for the kubelet to exit, or a doubt if it is newer than
// the known ones. The result is valid until the next problem is recorded.
func (r *resolver) refuse(place node.Place, format string, args ...any) *node.Problem {
	problem := node.Problem{Kind: node.Refused, Place: place, Message: fmt.Sprintf(format, args...)}
	if r.version.AtLeast(1, newestMinor+1) {
		problem.Kind = node.Unreadable
		problem.Message = fmt.Sprintf("the rules of %s are not known, and by those of 1.%d: %s", r.name(), newestMinor, problem.Message)
	}
	r.problems = append(r.problems, problem)
	return &r.problems[len(r.problems)-1]
}

func (r *resolver) name() string {
	return fmt.Sprintf("kubelet %d.%d", r.version.Major, r.version.Minor)
}

func (r *resolver) program() node.Word {
	if len(r.launch.Args) == 0 {
		return node.Word{}
	}
	return r.launch.Args[0]
}
